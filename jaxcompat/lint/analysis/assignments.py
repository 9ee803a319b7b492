"""Bind names, attributes and items, and notice writes into arrays."""

from __future__ import annotations

import ast
import re
from typing import Any

from jaxcompat.lint.analysis import calls, expressions, guards, knowledge, sites, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.sites import Effect
from jaxcompat.lint.analysis.values import Kind, Value


def run_assign(frame: Frame, node: ast.Assign) -> None:
    value = expressions.evaluate(frame, node.value)
    for target in node.targets:
        name = getattr(target, "id", None) or getattr(target, "attr", "")
        if (
            isinstance(node.value, ast.Call)
            and values.has(value, Kind.JAX)
            and knowledge.HOST_VALUE_NAME.search(name)
        ):
            frame.use(
                calls.made_by(value, node.value), Effect.HOST, f"is named {name}, as a host value", node
            )
        assign(frame, target, value, node)


def run_annotated(frame: Frame, node: ast.AnnAssign) -> None:
    promised = guards.annotated(frame, node.annotation)
    if node.value is not None:
        assign(
            frame,
            node.target,
            reconcile(frame, expressions.evaluate(frame, node.value), promised, node),
            node,
        )


def reconcile(frame: Frame, value: Value, promised: Value, node: Any) -> Value:
    """A value that meets an annotation. What was seen counts for more than what was promised."""
    kinds = {atom.kind for atom in values.leaves(promised)}
    if Kind.JAX in kinds:
        sites.use_on_device(value)
    elif Kind.NUMPY in kinds and Kind.UNKNOWN not in kinds:
        frame.use(values.leaves(value), Effect.HOST, "is declared to be a NumPy array", node)
    vague = (values.UNKNOWN, values.ARRAY_TREE, values.NOTHING)
    return promised if value in vague and promised != values.UNKNOWN else value


def assign(frame: Frame, target: ast.expr, value: Value, statement: Any) -> None:
    if isinstance(target, ast.Name):
        _note_alias(frame, target.id, statement)
        _forget_attributes(frame, target.id)
        bind(frame, target.id, value, replace=target.id not in frame.outer_names)
    elif isinstance(target, (ast.Tuple, ast.List)):
        starred = any(isinstance(part, ast.Starred) for part in target.elts)
        for position, part in enumerate(target.elts):
            element = values.item(value, None if starred else position, iterating=True)
            if isinstance(part, ast.Starred):
                part, element = part.value, values.container("list", element)
            assign(frame, part, element, statement)
    elif isinstance(target, ast.Attribute):
        _assign_attribute(frame, target, value)
    elif isinstance(target, ast.Subscript):
        _assign_item(frame, target, value, statement)


def bind(frame: Frame, name: str, value: Value, replace: bool) -> None:
    owner = frame.scope if replace else frame.scope.owner(name)
    if owner is not frame.scope:
        # The function may or may not run, so the outer variable keeps its other values too.
        owner.variables[name] = values.join((owner.variables[name], value))
    else:
        owner.set(name, value)
    if (owner is not frame.scope or frame.function is None) and any(
        atom.mark for atom in values.leaves(value)
    ):
        frame.module.holders.add(name)
        frame.module.has_stored_marks |= owner is not frame.scope


def _forget_attributes(frame: Frame, name: str) -> None:
    if name in frame.scope.variables:
        for dotted in frame.dotted.pop(name, ()):
            frame.scope.set(dotted, None)


def _note_alias(frame: Frame, name: str, statement: Any) -> None:
    source = getattr(statement, "value", None)
    frame.aliases.pop(name, None)
    frame.elements.discard(name)
    if isinstance(source, ast.Subscript) and not any(
        isinstance(part, ast.Slice) for part in ast.walk(source.slice)
    ):
        frame.elements.add(name)
    if isinstance(source, ast.Name):
        frame.aliases[name], frame.aliases[source.id] = source.id, name
    elif isinstance(source, (ast.List, ast.Tuple, ast.Dict)):
        parts = source.values if isinstance(source, ast.Dict) else source.elts
        frame.aliases.update({part.id: name for part in parts if isinstance(part, ast.Name)})
    elif isinstance(source, (ast.Attribute, ast.Subscript)) or isinstance(statement, ast.For):
        origin = source or statement.iter
        roots = [node.id for node in ast.walk(origin) if isinstance(node, ast.Name)]
        frame.aliases[name] = "|".join(roots)


def _assign_attribute(frame: Frame, target: ast.Attribute, value: Value) -> None:
    owner = expressions.evaluate(frame, target.value)
    if target.attr in ("shape", "dtype", "strides", "flat", "real", "imag"):
        effect = Effect.BREAKS if target.attr in ("shape", "dtype", "strides") else Effect.WRITE
        frame.use(owner, effect, f"has its .{target.attr} assigned", target)
    elif isinstance(target.value, ast.Attribute) and target.value.attr == "flags":
        frame.use(expressions.evaluate(frame, target.value.value), Effect.WRITE, "has its flags set", target)
    else:
        sites.use_as_container(owner)
    if not values.has(owner, Kind.INSTANCE):
        frame.use(values.leaves(value), Effect.ESCAPE, "is stored on an object", target)
    _store_attribute(frame, target, owner, value)


def _store_attribute(frame: Frame, target: ast.Attribute, owner: Value, value: Value) -> None:
    dotted = expressions.dotted_name(target)
    if dotted:
        frame.set_variable(dotted, value)
    for atom in owner:
        if atom.kind is Kind.INSTANCE and atom.mark is None:
            if dotted and frame.function is not None:
                frame.assigned[dotted] = (atom.data, target.attr)
            else:
                atom.data.add_field(target.attr, value)


def _assign_item(frame: Frame, target: ast.Subscript, value: Value, statement: Any) -> None:
    holder, key = expressions.evaluate(frame, target.value), expressions.evaluate(frame, target.slice)
    expressions.look_up(frame, holder, key, target)
    if not isinstance(values.constant(key), str):
        frame.use(holder, Effect.WRITE, "is written to", statement)
    if values.has(holder, Kind.HOST):
        frame.use(value, Effect.HOST, "is stored in an object of a host library", target)
    store(frame, target.value, holder, value, values.constant(key))


def store(frame: Frame, node: ast.expr, holder: Value, value: Value, key: Any = None) -> None:
    """Puts `value` into the container that the expression `node` gave as `holder`."""
    if not values.has(holder, Kind.CONTAINER):
        if values.has(holder, Kind.UNKNOWN):
            frame.use(values.leaves(value), Effect.ESCAPE, "is stored in a container", node)
        return
    parts = []
    for atom in holder:
        if atom.kind is not Kind.CONTAINER:
            parts.append(frozenset((atom,)))
            continue
        box = atom.data
        if key is not None and (box.items or not box.element):
            parts.append(values.literal(box.flavor, {**dict(box.items), key: value}.items()))
        else:
            parts.append(values.container(box.flavor, values.join((box.element, value))))
    updated = values.join(parts)
    if isinstance(node, ast.Name):
        bind(frame, node.id, updated, replace=False)
    elif isinstance(node, ast.Attribute):
        _store_attribute(frame, node, expressions.evaluate(frame, node.value), updated)
    elif isinstance(node, ast.Subscript):
        outer_key = values.constant(expressions.evaluate(frame, node.slice))
        store(frame, node.value, expressions.evaluate(frame, node.value), updated, outer_key)


def run_augmented(frame: Frame, node: ast.AugAssign) -> None:
    target = node.target
    before, operand = expressions.evaluate(frame, target), expressions.evaluate(frame, node.value)
    if isinstance(target, ast.Subscript):
        holder = expressions.evaluate(frame, target.value)
        if not isinstance(getattr(target.slice, "value", None), str):
            frame.use(holder, Effect.WRITE, "is written to", node)
    is_element = getattr(target, "id", "") in frame.elements and not any(
        mark.nested for mark in sites.marks(before)
    )
    views = frozenset(atom for atom in before if atom.kind is Kind.NUMPY)
    frame.use(values.NOTHING if is_element else views, Effect.WRITE, "is updated in place", node)
    if isinstance(target, ast.Name) and target.id in frame.aliases and sites.marks(before) and not is_element:
        effect = Effect.WRITE if _is_seen_through_alias(frame, target.id, node) else Effect.HINT
        frame.use(before, effect, "is updated in place, which now only rebinds the name", node)
    # Either in place or rebound, it still holds what came from the copy.
    after = before if sites.marks(before) else expressions.combine(frame, before, operand, node)
    if isinstance(target, ast.Name):
        bind(frame, target.id, after, replace=False)
    elif isinstance(target, ast.Attribute):
        _store_attribute(frame, target, expressions.evaluate(frame, target.value), after)


def _is_seen_through_alias(frame: Frame, name: str, node: Any) -> bool:
    """Whether an in-place update was meant for another holder: that one is read later, or this one is not."""
    end = frame.function.node.end_lineno if frame.function else node.end_lineno + 200
    later = "".join(frame.module.source.lines[node.end_lineno : end])
    other = frame.aliases[name]
    return not re.search(rf"\b{name}\b", later) or bool(other and re.search(rf"\b(?:{other})\b", later))
