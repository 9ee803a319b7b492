"""Recognise code that chooses between old and new JAX, and narrow values by `isinstance`."""

from __future__ import annotations

import ast
import re
from typing import Any

from jaxcompat.lint.analysis import expressions, imports, knowledge, sites, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Atom, Kind, Value

_VERSION = re.compile(
    r"version|(?:old|new|legacy|modern)_?jax|jax_?(?:is_)?(?:old|new|legacy|\d|[gl][te]_)", re.I
)
_FORGIVEN = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}


def names_version(identifier: str) -> bool:
    return _VERSION.search(identifier) is not None


def forgives_missing_names(statement: Any) -> bool:
    def forgives(handler: ast.ExceptHandler) -> bool:
        caught = (
            {node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)}
            if handler.type
            else None
        )
        reraises = isinstance(handler.body[-1], ast.Raise)
        return not reraises and (caught is None or bool(caught & _FORGIVEN))

    return any(map(forgives, statement.handlers))


def narrow(frame: Frame, test: ast.expr, holds: bool) -> None:
    """Sharpens variables by what is known if `test` came out as `holds`."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        narrow(frame, test.operand, not holds)
    elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
        for part in test.values:
            narrow(frame, part, holds)
    elif isinstance(test, ast.Call) and getattr(test.func, "id", "") == "isinstance" and len(test.args) == 2:
        name = expressions.dotted_name(test.args[0])
        if name:
            before, types = (expressions.evaluate(frame, argument) for argument in test.args)
            frame.set_variable(name, instances(before, types) if holds else _others(before, types))


def instances(before: Value, types: Value) -> Value:
    allowed = instance_of(types)
    if values.has(allowed, Kind.UNKNOWN):
        return before
    kinds = {atom.kind for atom in allowed}
    kept = {atom._replace(sure=True) for atom in before if atom.kind in kinds and atom.data != values.TREE}
    if Kind.JAX in kinds:
        kept |= {
            Atom(Kind.JAX, mark=atom.mark)
            for atom in before
            if atom.data == values.TREE and atom.kind is Kind.JAX
        }
    open_ended = any(atom.kind is Kind.UNKNOWN or atom.data == values.TREE for atom in before)
    return frozenset(kept) | (allowed if open_ended or not kept else values.NOTHING)


def _others(before: Value, types: Value) -> Value:
    excluded = {atom.kind for atom in instance_of(types)} & {Kind.JAX, Kind.NUMPY}
    return frozenset(atom for atom in before if atom.kind not in excluded)


def instance_of(types: Value) -> Value:
    """The instances of a class, of a tuple of classes, or of what an annotation names."""
    parts = []
    for atom in values.leaves(types):
        name = atom.data if atom.kind is Kind.NAME else ""
        flavor = knowledge.CONTAINER_TYPES.get(name.rpartition(".")[2].lower())
        if atom.kind is Kind.CLASS:
            parts.append(values.one(Kind.INSTANCE, atom.data))
        elif knowledge.JAX_TYPE.fullmatch(name):
            parts.append(values.one(Kind.JAX, sure=atom.sure))
        elif name in knowledge.NUMPY_TYPES:
            parts.append(values.NUMPY)
        elif flavor:
            parts.append(values.container(flavor, values.UNKNOWN))
        elif name.partition(".")[0] in knowledge.HOST_LIBRARIES:
            parts.append(values.one(Kind.HOST, name.partition(".")[0]))
        elif name.startswith("builtins.") and name != "builtins.object":
            parts.append(values.SCALAR)
        else:
            parts.append(sites.NONE if atom in sites.NONE else values.UNKNOWN)
    return values.join(parts)


def annotated(frame: Frame, node: Any) -> Value:
    """The value that an annotation promises."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        guarded, frame.guarded = frame.guarded, True  # positions inside a string are no place for findings
        try:
            inner = ast.parse(node.value.strip(), mode="eval").body
            return values.UNKNOWN if isinstance(inner, ast.Call) else annotated(frame, inner)
        except (SyntaxError, ValueError):
            return values.UNKNOWN
        finally:
            frame.guarded = guarded
    if isinstance(node, ast.BinOp):
        return annotated(frame, node.left) | annotated(frame, node.right)
    if not isinstance(node, ast.Subscript):
        named = expressions.evaluate(frame, node) if isinstance(node, _SIMPLE) else values.UNKNOWN
        project = frame.module.project
        return instance_of(imports.undefer(project, named) if project.follows_calls else named)
    generic = expressions.evaluate(frame, node.value)
    name = "".join(values.names(generic)[:1])
    parts = [annotated(frame, part) for part in getattr(node.slice, "elts", [node.slice])] or [values.UNKNOWN]
    last = name.rpartition(".")[2]
    if last in ("Optional", "Union"):
        return values.join(parts)
    if last in ("Annotated", "Final", "ClassVar") or name.startswith("jaxtyping."):
        return parts[0]
    flavor = knowledge.CONTAINER_TYPES.get(last.lower())
    if flavor == "tuple" and not any(
        getattr(part, "value", 0) is ... for part in getattr(node.slice, "elts", [])
    ):
        return values.pair(*parts)
    return values.container(flavor, parts[-1 if flavor == "dict" else 0]) if flavor else instance_of(generic)


_SIMPLE = (ast.Name, ast.Attribute, ast.Constant)
