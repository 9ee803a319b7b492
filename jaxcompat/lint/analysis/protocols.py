"""Syntax that calls a special method of one of the project's classes: `with`, `for`, `x[i]` and `a + b`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from jaxcompat.lint.analysis import calls, definitions, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Kind, Value

_OPERATORS = {ast.Mult: "mul", ast.MatMult: "matmul", ast.Div: "truediv", ast.BitAnd: "and", ast.BitOr: "or"}


def _dispatch(
    frame: Frame, value: Value, names: tuple[str, ...], arguments: calls.Arguments
) -> tuple[Value, Value]:
    """Calls the first of `names` that each instance has. Returns the results, and the other atoms."""
    results, rest = [], set(value)
    for atom in value:
        lineage = atom.data.lineage() if atom.kind is Kind.INSTANCE else ()
        name = next((name for name in names for owner in lineage if name in owner.members), None)
        if name is not None:
            rest.remove(atom)
            results.append(calls.call(frame, definitions.attribute(frame, atom, name), arguments))
    return values.join(results), frozenset(rest)


def _or_else(
    frame: Frame,
    value: Value,
    names: tuple[str, ...],
    arguments: calls.Arguments,
    otherwise: Callable[[Value], Value],
) -> Value:
    results, rest = _dispatch(frame, value, names, arguments)
    return values.join((results, otherwise(rest))) if rest else results


def entered(frame: Frame, manager: Value, node: Any) -> Value:
    """What `with manager as ...` binds. One that is not the project's own is taken to give itself."""
    return _or_else(frame, manager, ("__enter__", "__aenter__"), calls.Arguments([], {}, node), lambda x: x)


def elements(frame: Frame, iterable: Value, node: Any) -> Value:
    if not values.has(iterable, Kind.INSTANCE):
        return values.item(iterable, iterating=True)
    nothing = calls.Arguments([], {}, node)
    iterator = _or_else(frame, iterable, ("__iter__", "__aiter__"), nothing, lambda x: x)
    following, rest = _dispatch(frame, iterator, ("__next__", "__anext__"), nothing)
    indexed, rest = _dispatch(frame, rest, ("__getitem__",), calls.Arguments([values.SCALAR], {}, node))
    return values.join((following, indexed, values.item(rest, iterating=True)))


def item(frame: Frame, holder: Value, key: Value, node: Any) -> Value:
    literal = values.constant(key)
    if not values.has(holder, Kind.INSTANCE):
        return values.item(holder, literal)
    arguments = calls.Arguments([key], {}, node)
    return _or_else(frame, holder, ("__getitem__",), arguments, lambda rest: values.item(rest, literal))


def operated(frame: Frame, left: Value, right: Value, node: ast.BinOp) -> Value:
    """Empty unless an operand is an instance with a method for this operator."""
    name = _OPERATORS.get(type(node.op), type(node.op).__name__.lower())
    for value, other, method in ((left, right, f"__{name}__"), (right, left, f"__r{name}__")):
        if values.has(value, Kind.INSTANCE):
            results, rest = _dispatch(frame, value, (method,), calls.Arguments([other], {}, node))
            if results:
                return results | values.UNKNOWN if rest else results
    return values.NOTHING
