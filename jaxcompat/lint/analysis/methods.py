"""Calls of methods on arrays, containers and unknown objects."""

from __future__ import annotations

import ast

from jaxcompat.lint.analysis import assignments, calls, expressions, knowledge, libraries, sites, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Kind, Value


def call(frame: Frame, receiver: Value, method: ast.Attribute, arguments: calls.Arguments) -> Value:
    if method.attr == "copy" and not arguments.positional and arguments.keywords.keys() <= {"order"}:
        return _copy(frame, receiver, method, arguments)
    parts = []
    for kind in {atom.kind for atom in receiver}:
        some = frozenset(atom for atom in receiver if atom.kind is kind)
        if kind is Kind.CONTAINER:
            parts.append(_container_method(frame, receiver, some, method, arguments))
        elif kind in (Kind.JAX, Kind.NUMPY, Kind.UNKNOWN):
            parts.append(_array_method(frame, some, method, arguments))
        elif kind is Kind.HOST:
            parts += [libraries.call_host(frame, atom.data, arguments) for atom in some]
        else:
            parts.append(
                {Kind.CONSTANT: values.SCALAR, Kind.VERSION: values.VERSION}.get(kind, values.UNKNOWN)
            )
    return values.join(parts)


def _copy(frame: Frame, receiver: Value, method: ast.Attribute, arguments: calls.Arguments) -> Value:
    again = calls.made_by(receiver, method.value)
    frame.use(again, Effect.HOST, sites.COPIED_AGAIN, arguments.node)
    # A copy of an earlier copy was NumPy's own, and writable, so the earlier one is the site.
    earlier = frozenset(atom for atom in receiver if atom.mark and atom.kind in (Kind.JAX, Kind.UNKNOWN))
    copies = frozenset(values.derived(atom, fresh=True) for atom in earlier)
    return (
        copies | frame.site(sites.METHOD, arguments.node).mark(receiver - earlier)
        if receiver - earlier
        else copies
    )


def _array_method(frame: Frame, receiver: Value, method: ast.Attribute, arguments: calls.Arguments) -> Value:
    name, node = method.attr, arguments.node
    is_known = not values.has(receiver, Kind.UNKNOWN)
    if name in knowledge.IN_PLACE_METHODS:
        # JAX's own sort() returns the sorted array, so only a dropped result shows a sort in place.
        if name != "sort" or node is frame.discarded:
            frame.use(receiver, Effect.WRITE, f"is changed in place by .{name}()", node)
        elif is_known:
            sites.use_on_device(receiver)
            return frozenset(atom._replace(mark=None) for atom in receiver)
    elif name == "tobytes":
        frame.use(receiver, Effect.HOST, "is turned into bytes", node)
        return values.SCALAR
    elif name == "tolist":
        return values.container("list", values.SCALAR)
    elif name in ("__array__", "to_py"):
        return libraries.view(frame, receiver, f".{name}", arguments)
    elif name in knowledge.DEVICE_ATTRIBUTES:
        sites.use_on_device(receiver)
        if name == "delete":
            frame.module.donated.add(ast.unparse(method.value))
        return {"block_until_ready": receiver, "addressable_data": values.ARRAY}.get(name, values.UNKNOWN)
    elif name in knowledge.COMPUTING_METHODS or name in knowledge.VIEW_MEMBERS:
        if calls.is_wide(
            arguments.at(0, "dtype") if name == "astype" else arguments.keywords.get("dtype", values.NOTHING)
        ):
            calls.widened(frame, receiver, node)
        return frozenset(values.derived(atom, name not in knowledge.VIEW_MEMBERS) for atom in receiver)
    elif name in knowledge.CONTAINER_METHODS:
        sites.use_as_container(receiver)
        trees = frozenset(atom for atom in receiver if atom.data == values.TREE)
        if trees and name in ("get", "pop", "values", "items"):
            return _read_container(name, trees, trees)
        if name == "add" and not is_known:
            return values.UNKNOWN
    result = expressions.attribute(frame, receiver, method)
    if name == "shuffle" or not is_known:
        calls.call_unknown(frame, arguments)
    return result


def _read_container(name: str, element: Value, found: Value) -> Value:
    if name in ("values", "items"):
        return values.container("list", element if name == "values" else values.pair(values.SCALAR, element))
    return found


def _container_method(
    frame: Frame, receiver: Value, boxes: Value, method: ast.Attribute, arguments: calls.Arguments
) -> Value:
    name, first = method.attr, arguments.at(0)
    if name in ("add", "get", "setdefault", "discard"):
        expressions.look_up(frame, boxes, first, arguments.node)
    if name in ("append", "appendleft", "add", "insert", "setdefault", "put", "put_nowait"):
        added = arguments.at(1 if name in ("insert", "setdefault") else 0)
        assignments.store(frame, method.value, receiver, added)
        return values.item(boxes) | added if name == "setdefault" else sites.NONE
    if name in ("extend", "update"):
        if any(atom.data.flavor == "set" for atom in boxes):
            expressions.hashed(frame, first, arguments.node)
        assignments.store(
            frame, method.value, receiver, values.join([values.item(first), *arguments.keywords.values()])
        )
        return sites.NONE
    if name in ("values", "items", "get", "pop", "popleft", "get_nowait", "result"):
        return _read_container(name, values.item(boxes), values.item(boxes, values.constant(first)))
    return boxes if name == "copy" else values.UNKNOWN
