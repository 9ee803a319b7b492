"""Calls of builtins, `collections` and `functools.partial`."""

from __future__ import annotations

from jaxcompat.lint.analysis import (
    calls,
    definitions,
    expressions,
    knowledge,
    protocols,
    sites,
    transforms,
    values,
)
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Kind, Value
from jaxcompat.lint.rules import removed

_MAX_FIELDS = 16
_ITERATING = frozenset(("sorted", "reversed", "iter", "next", "sum", "min", "max", "abs"))


def call(frame: Frame, name: str, arguments: calls.Arguments) -> Value:
    first, node = arguments.at(0), arguments.node
    if any(values.has(value, Kind.VERSION) for value in arguments.positional):
        return values.VERSION
    flavor = knowledge.CONTAINER_TYPES.get(name.lower())
    element = protocols.elements(frame, first, node) if flavor or name in _ITERATING else values.NOTHING
    if name in ("set", "frozenset", "Counter", "hash", "fromkeys"):
        expressions.hashed(frame, first, node)
    if flavor == "dict":
        sites.use_as_container(first if name != "Counter" else values.NOTHING)
        if name == "defaultdict":
            return values.container("dict", calls.call(frame, first, calls.Arguments([], {}, node)))
        if not first:
            return values.literal("dict", arguments.keywords.items())
        copied = frozenset(
            atom for atom in first if atom.kind is Kind.CONTAINER and atom.data.flavor == "dict"
        )
        return copied or values.container("dict", values.item(element, 1))
    if flavor or name in ("sorted", "reversed", "iter"):
        return values.container(flavor or "list", element)
    if name in ("zip", "enumerate"):
        sources = arguments.positional if name == "zip" else [values.SCALAR, first]
        rows = values.pair(*(protocols.elements(frame, source, node) for source in sources))
        return values.container("list", rows if arguments.complete else values.UNKNOWN)
    if name in ("map", "filter"):
        items = [protocols.elements(frame, source, node) for source in arguments.positional[1:]]
        mapped = calls.call(frame, first, calls.Arguments(items, {}, node))
        return values.container("list", mapped if name == "map" else values.join(items))
    if name in ("next", "sum", "min", "max", "abs"):
        return element if name == "next" else expressions.combine(frame, element, values.SCALAR, node)
    if name == "isinstance":
        calls.check_type(frame, first, arguments.at(1), node)
    elif name == "memoryview":
        frame.use(first, Effect.HOST, "is used as a buffer", node)
        return first
    elif name == "namedtuple":
        fields = values.constant(arguments.at(1, "field_names"))
        listed = [values.constant(values.item(arguments.at(1), position)) for position in range(_MAX_FIELDS)]
        names = fields.replace(",", " ").split() if isinstance(fields, str) else filter(None, listed)
        return values.one(Kind.RECORD_TYPE, tuple(names))
    elif name in ("hasattr", "getattr"):
        result = removed.check_probe(frame, name, arguments)
        return _attribute(frame, arguments) if name == "getattr" and result == values.UNKNOWN else result
    elif name == "partial":
        return _partial(first, arguments)
    elif name == "super" and frame.function and frame.function.owner:
        return (
            values.join(values.one(Kind.INSTANCE, base) for base in frame.function.owner.bases)
            or values.UNKNOWN
        )
    elif name == "vars":
        return values.container("dict", values.UNKNOWN)
    return values.SCALAR if name in knowledge.BUILTINS - {"type", "super", "object"} else values.UNKNOWN


def _attribute(frame: Frame, arguments: calls.Arguments) -> Value:
    """`getattr` with a literal name, on one of the project's objects."""
    name = values.constant(arguments.at(1))
    return values.join(
        definitions.attribute(frame, atom, name) | arguments.at(2)
        if atom.kind is Kind.INSTANCE and isinstance(name, str)
        else values.UNKNOWN
        for atom in arguments.at(0)
    )


def _partial(function: Value, arguments: calls.Arguments) -> Value:
    rest = arguments._replace(positional=arguments.positional[1:])
    parts = []
    for atom in function:
        if calls.is_transform(atom) and atom.kind is not Kind.TRANSFORM:
            parts.append(transforms.make(calls.short_name(atom), rest))
        elif atom.kind is Kind.FUNCTION and len(atom.data[1]) < 8:
            inner, bound, keywords = atom.data
            merged = {**dict(keywords), **rest.keywords}
            parts.append(
                values.one(Kind.FUNCTION, (inner, (*bound, *rest.positional), tuple(merged.items())))
            )
        else:
            parts.append(frozenset((atom,)))
    return values.join(parts)
