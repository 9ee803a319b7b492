"""The strings that an expression can be, where the source spells them all out."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.project import Project

# Each string, with the literal that it comes from.
Strings = list[tuple[str, ast.expr]]


def strings(project: Project, node: ast.expr) -> Strings:
    """For a literal, a variable that loops over a literal list, and either with a fixed prefix or suffix."""
    if (text := syntax.text_of(node)) is not None:
        return [(text, node)]
    if isinstance(node, ast.Name):
        return [found for each in project.variables.bindings(node) for found in _looped_over(project, each)]
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
    parts = [node.left, node.right] if isinstance(node, ast.BinOp) and is_sum else []
    if isinstance(node, ast.JoinedStr):
        parts = [each.value if isinstance(each, ast.FormattedValue) else each for each in node.values]
    variables = [each for each in parts if syntax.text_of(each) is None]
    return [
        ("".join(text if each is variables[0] else syntax.text_of(each) or "" for each in parts), literal)
        for text, literal in (strings(project, variables[0]) if len(variables) == 1 else ())
    ]


def _looped_over(project: Project, target: ast.AST) -> Strings:
    holder = syntax.parent(target)
    column = holder.elts.index(target) if isinstance(holder, ast.Tuple) and target in holder.elts else None
    loop = holder if column is None else syntax.parent(holder)
    if not isinstance(loop, (ast.For, ast.comprehension)):
        return []
    listed, method = _without_method(loop.iter)
    if isinstance(listed, ast.Name) and len(bindings := project.variables.bindings(listed)) == 1:
        listed, inner = _without_method(syntax.assigned_value(bindings[0]) or listed)
        method = method or inner
    if method == "split":
        return [(word, listed) for word in (syntax.text_of(listed) or "").split()]
    items: list[ast.expr | None] = list(getattr(listed, "elts", ()))
    if isinstance(listed, ast.Dict):
        items = [*listed.values] if method == "values" or column == 1 else listed.keys
    elif column is not None:
        items = [each for row in items for each in getattr(row, "elts", [])[column : column + 1]]
    return [(text, each) for each in items if each and (text := syntax.text_of(each))]


def _without_method(node: ast.expr) -> tuple[ast.expr, str]:
    """`table` and "items" for `table.items()`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not node.args:
        return node.func.value, node.func.attr
    return node, ""
