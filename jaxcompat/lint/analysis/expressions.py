"""Evaluate expressions."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from typing import Any

from jaxcompat.lint.analysis import (
    assignments,
    calls,
    definitions,
    guards,
    imports,
    knowledge,
    protocols,
    sites,
    values,
)
from jaxcompat.lint.analysis.scopes import Frame, Scope
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Atom, Kind, Value
from jaxcompat.lint.rules import removed

_ARRAYS = (Kind.JAX, Kind.NUMPY, Kind.UNKNOWN)


def evaluate(frame: Frame, node: ast.expr) -> Value:
    return _HANDLERS.get(type(node), _other)(frame, node)


def dotted_name(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        base = dotted_name(node.value)
        return base and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _other(frame: Frame, node: Any) -> Value:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            evaluate(frame, child)
    return values.SCALAR if isinstance(node, (ast.JoinedStr, ast.Slice)) else values.UNKNOWN


def _constant(frame: Frame, node: ast.Constant) -> Value:
    if node.value is None:
        return sites.NONE
    return values.one(Kind.CONSTANT, node.value) if isinstance(node.value, (str, int)) else values.SCALAR


def _name(frame: Frame, node: ast.Name) -> Value:
    value = frame.scope.get(node.id)
    if value is None:
        if node.id in knowledge.BUILTINS:
            return values.one(Kind.NAME, f"builtins.{node.id}")
        if hasattr(builtins, node.id):
            return values.UNKNOWN
        value = imports.from_stars(frame.module, node.id) or imports.unseen(frame.module, node.id)
    return imports.resolve(frame.module.project, value)


def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    owner = evaluate(frame, node.value)
    removed.check_member(frame, owner, node, None)
    return attribute(frame, owner, node)


def attribute(frame: Frame, owner: Value, node: ast.Attribute) -> Value:
    dotted = dotted_name(node) if frame.dotted else None
    if dotted and dotted in frame.dotted.get(dotted.partition(".")[0], ()):
        known = frame.scope.get(dotted)
        if known is not None:
            return known
    if node.attr.startswith("__version") or node.attr == "jaxlib_version":
        return values.VERSION
    return values.join([_attribute_of(frame, atom, node) for atom in owner])


def _attribute_of(frame: Frame, atom: Atom, node: ast.Attribute) -> Value:
    kind, name, value = atom.kind, node.attr, frozenset((atom,))
    if kind is Kind.NAME:
        return values.one(
            Kind.NAME, removed.check_name(frame, node, f"{atom.data}.{name}", atom.sure), atom.sure
        )
    if kind is Kind.MODULE:
        return imports.member(frame.module.project, atom.data[0], name)
    if kind is Kind.DEFERRED and frame.module.project.follows_calls:
        return attribute(frame, imports.undefer(frame.module.project, value), node)
    if kind in (Kind.CLASS, Kind.INSTANCE):
        return definitions.attribute(frame, atom, name)
    if kind in (Kind.HOST, Kind.VERSION):
        return value
    if kind is Kind.CONTAINER and atom.data.flavor == "record":
        return values.item(value, name) if name in dict(atom.data.items) else values.UNKNOWN
    if kind not in _ARRAYS:
        return values.UNKNOWN
    if name in knowledge.DEVICE_ATTRIBUTES:
        sites.use_on_device(value)
        if name == "addressable_shards":
            return values.container("list", values.record((), [], {"data": values.ARRAY}))
        return values.one(Kind.NAME, "jax.numpy.at") if name == "at" else values.UNKNOWN
    if name in knowledge.NUMPY_ONLY_MEMBERS and (kind is not Kind.UNKNOWN or name not in ("data", "base")):
        frame.use(value, Effect.BREAKS, f"is asked for .{name}, which only NumPy arrays have", node)
        return value if name == "flat" else values.UNKNOWN
    if name in knowledge.VIEW_MEMBERS:
        return value
    if name in knowledge.SCALAR_MEMBERS:
        return values.SCALAR
    if name not in knowledge.COMPUTING_METHODS | knowledge.IN_PLACE_METHODS and name != "tolist":
        sites.use_as_container(value)
        return value if atom.data == values.TREE else values.UNKNOWN
    return values.UNKNOWN


def look_up(frame: Frame, holder: Value, key: Value, node: Any) -> None:
    """Notes what using `key` on `holder` says about each."""
    if isinstance(values.constant(key), str):
        sites.use_as_container(holder)
    if any(atom.kind is Kind.CONTAINER and atom.data.flavor in ("dict", "set") for atom in holder):
        hashed(frame, key, node)


def hashed(frame: Frame, value: Value, node: Any) -> None:
    frame.use(values.leaves(value), Effect.BREAKS, "has its elements hashed, and JAX's are unhashable", node)


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    holder, key = evaluate(frame, node.value), evaluate(frame, node.slice)
    look_up(frame, holder, key, node)
    if values.has(holder, Kind.NAME):
        if {"typing.Union", "typing.Optional"}.intersection(values.names(holder)):
            # An alias means what `A | B` does. One that also takes NumPy only says "like an array".
            return values.leaves(key) if knowledge.NUMPY_TYPES.isdisjoint(values.names(key)) else holder
        return holder  # x.at[i], jnp.r_[...] or a generic type
    flattening: Any = getattr(node.value, "func", None)
    if getattr(flattening, "attr", "") in ("ravel", "flatten") and type(values.constant(key)) is int:
        scalar = calls.made_by(holder, flattening.value)
        frame.use(scalar, Effect.HOST, "is made only to take a NumPy scalar from it", node)
    if isinstance(node.slice, ast.Slice):
        return values.join(
            values.container(atom.data.flavor, atom.data.element)
            if atom.kind is Kind.CONTAINER
            else frozenset((atom,))
            for atom in holder
        )
    if any(
        atom.kind in (Kind.JAX, Kind.NUMPY) or (atom.kind is Kind.CONTAINER and atom.data.flavor == "list")
        for atom in key
    ):
        # Indexing by an array makes a new one.
        holder = frozenset(
            values.derived(atom, fresh=True) if atom.kind in _ARRAYS else atom for atom in holder
        )
    return protocols.item(frame, holder, key, node)


def combine(frame: Frame, left: Value, right: Value, node: Any) -> Value:
    """Arithmetic or comparison."""
    both = left | right
    if values.has(both, Kind.VERSION):
        return values.VERSION
    for one, other in ((left, right), (right, left)):
        if any(atom.kind is Kind.JAX and atom.mark is None for atom in other):
            # Under old JAX too this gave a device array.
            sites.use_on_device(one)
            return values.one(Kind.JAX, sure=all(atom.kind is Kind.JAX and atom.sure for atom in other))
        if values.one(Kind.NUMPY, values.FLOAT64) == other and isinstance(node, ast.BinOp):
            calls.widened(frame, one, node)
    marked = [values.derived(atom, fresh=True) for atom in both if atom.mark and atom.kind in _ARRAYS]
    if marked:
        return frozenset(marked)
    for kind in (Kind.CONTAINER, Kind.UNKNOWN, Kind.NUMPY):
        if values.has(both, kind):
            return values.join([frozenset(atom for atom in both if atom.kind is kind)])
    return values.SCALAR if all(atom.kind is Kind.CONSTANT for atom in both) else values.UNKNOWN


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    chain = [node]  # a long sum leans left, and would otherwise recurse once for each term
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = evaluate(frame, chain[-1].left)
    for step in reversed(chain):
        right = evaluate(frame, step.right)
        is_union = isinstance(step.op, ast.BitOr) and values.has(value, Kind.NAME)
        if is_union:
            value |= right
        else:
            value = protocols.operated(frame, value, right, step) or combine(frame, value, right, step)
    return value


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    operand = evaluate(frame, node.operand)
    if isinstance(node.op, ast.Not):
        return values.VERSION if values.has(operand, Kind.VERSION) else values.SCALAR
    if isinstance(node.op, ast.USub) and type(values.constant(operand)) is int:
        return values.one(Kind.CONSTANT, -values.constant(operand))
    return combine(frame, operand, values.SCALAR, node)


def _compare(frame: Frame, node: ast.Compare) -> Value:
    left, right = (
        evaluate(frame, node.left),
        values.join([evaluate(frame, part) for part in node.comparators]),
    )
    removed.check_comparison(frame, left, node)
    operands = (node.left, *node.comparators)
    if any(guards.names_version(dotted_name(getattr(part, "func", part)) or "") for part in operands):
        return values.VERSION
    if isinstance(node.left, ast.Call) and dotted_name(node.left.func) == "type" and len(node.left.args) == 1:
        calls.check_type(frame, evaluate(frame, node.left.args[0]), right, node)
    if isinstance(node.ops[0], (ast.In, ast.NotIn)):
        look_up(frame, right, left, node)
    elif not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
        result = combine(frame, left, right, node)
        return values.SCALAR if values.has(result, Kind.CONTAINER) else result
    return values.VERSION if values.has(left | right, Kind.VERSION) else values.SCALAR


def _boolean(frame: Frame, node: ast.BoolOp) -> Value:
    removed.note_alternative(frame, node, [])
    parts, guarded = [], frame.guarded
    for part in node.values:
        parts.append(evaluate(frame, part))
        frame.guarded |= values.has(parts[-1], Kind.VERSION)
    frame.guarded = guarded
    return values.join(parts)


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    removed.note_alternative(frame, node, [])
    guarded, parts = frame.guarded, []
    frame.guarded |= is_guard(frame, node.test)

    def path(holds: bool) -> bool:
        guards.narrow(frame, node.test, holds)
        parts.append(evaluate(frame, node.body if holds else node.orelse))
        return True  # so that the narrowing is dropped

    frame.scope.branch([lambda: path(True), lambda: path(False)])
    frame.guarded = guarded
    return values.join(parts)


def is_guard(frame: Frame, test: ast.expr) -> bool:
    flag = test.operand if isinstance(test, ast.UnaryOp) else test
    named = guards.names_version(dotted_name(getattr(flag, "func", flag)) or "")
    return values.has(evaluate(frame, test), Kind.VERSION) or named


def _sequence(frame: Frame, node: Any) -> Value:
    flavor = type(node).__name__.lower()
    parts = [evaluate(frame, part) for part in node.elts]
    if flavor == "set":
        hashed(frame, values.join(parts), node)
    if flavor == "set" or any(isinstance(part, ast.Starred) for part in node.elts):
        return values.container(flavor, values.join(parts))
    return values.literal(flavor, enumerate(parts))


def _dict(frame: Frame, node: ast.Dict) -> Value:
    items = []
    for key_node, value_node in zip(node.keys, node.values):
        key, value = evaluate(frame, key_node) if key_node else values.UNKNOWN, evaluate(frame, value_node)
        hashed(frame, key, node)
        if key_node is None:
            sites.use_as_container(value)
        items.append((values.constant(key), value if key_node else values.item(value)))
    if any(key is None for key, _ in items):
        return values.container("dict", values.join(value for _, value in items))
    return values.literal("dict", items)


def _comprehension(frame: Frame, node: Any) -> Value:
    outer, frame.scope = frame.scope, Scope(frame.scope)
    try:
        for generator in node.generators:
            element = protocols.elements(frame, evaluate(frame, generator.iter), generator.iter)
            assignments.assign(frame, generator.target, element, generator)
            for test in generator.ifs:
                evaluate(frame, test)
                guards.narrow(frame, test, True)
        if isinstance(node, ast.DictComp):
            hashed(frame, evaluate(frame, node.key), node)
            return values.container("dict", evaluate(frame, node.value))
        element = evaluate(frame, node.elt)
        if isinstance(node, ast.SetComp):
            hashed(frame, element, node)
        return values.container("set" if isinstance(node, ast.SetComp) else "list", element)
    finally:
        frame.scope = outer


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    assignments.assign(frame, node.target, value, node)
    return value


def _yield(frame: Frame, node: Any) -> Value:
    value = evaluate(frame, node.value) if node.value else sites.NONE
    element = protocols.elements(frame, value, node) if isinstance(node, ast.YieldFrom) else value
    definitions.give_back(frame, element, node, yielded=True)
    return values.UNKNOWN


_HANDLERS: dict[type, Callable[[Frame, Any], Value]] = {
    ast.Constant: _constant,
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.Compare: _compare,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.Dict: _dict,
    ast.NamedExpr: _named,
    ast.Call: lambda frame, node: calls.evaluate_call(frame, node),
    ast.Lambda: lambda frame, node: definitions.define(frame, node).value(),
    ast.Await: lambda frame, node: evaluate(frame, node.value),
    ast.Starred: lambda frame, node: protocols.elements(frame, evaluate(frame, node.value), node),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
}
