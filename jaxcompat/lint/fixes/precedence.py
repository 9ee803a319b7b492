"""Whether an expression needs brackets in the place where a fix puts it."""

from __future__ import annotations

import ast

_LAMBDA, _CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(1, 12)
_OPERATORS: dict[type, float] = {
    ast.Or: _OR,
    ast.And: _AND,
    ast.Not: _NOT,
    ast.Pow: _POWER,
    ast.BitOr: 6.2,
    ast.BitXor: 6.4,
    ast.BitAnd: 6.6,
    ast.LShift: 6.8,
    ast.RShift: 6.8,
    **dict.fromkeys((ast.Add, ast.Sub), _SUM),
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult), _PRODUCT),
    **dict.fromkeys((ast.UAdd, ast.USub, ast.Invert), _SIGN),
}
_OTHERS: dict[type, float] = {
    **dict.fromkeys((ast.Yield, ast.YieldFrom, ast.NamedExpr), 0),
    ast.Lambda: _LAMBDA,
    ast.IfExp: _CONDITIONAL,
    ast.Compare: _COMPARISON,
    ast.Await: _POWER,
}


def _binding(node: ast.AST) -> float:
    if isinstance(node, (ast.BoolOp, ast.BinOp, ast.UnaryOp)):
        return _OPERATORS[type(node.op)]
    return _OTHERS.get(type(node), _ATOM)


def needs_brackets(new: ast.expr, place: ast.AST, holder: ast.AST) -> bool:
    """Whether `new` needs brackets to stand where `place` stands in `holder`."""
    binding = _binding(new)
    if isinstance(holder, ast.Attribute) and isinstance(getattr(new, "value", None), (int, float)):
        return True  # as in 1.real
    if isinstance(holder, (ast.Attribute, ast.Await)) or place is getattr(holder, "func", None):
        return binding < _ATOM
    if isinstance(holder, ast.Subscript) and place is holder.value:
        return binding < _ATOM
    if isinstance(holder, ast.BoolOp):
        return binding < _binding(holder)
    if isinstance(holder, ast.BinOp) and place is holder.left and not isinstance(holder.op, ast.Pow):
        return binding < _binding(holder)
    if isinstance(holder, (ast.BinOp, ast.UnaryOp, ast.Compare)):
        return binding <= _binding(holder)
    if isinstance(holder, ast.Starred):
        return binding <= _COMPARISON
    is_tight = isinstance(holder, (ast.IfExp, ast.comprehension, ast.FormattedValue))
    return binding <= _CONDITIONAL if is_tight else binding < _LAMBDA
