"""What a call gives back."""

from __future__ import annotations

import ast
import dataclasses
import functools

from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.facts.syntax import module_of
from jaxcompat.lint.inference import calls, libraries, type_hints, values
from jaxcompat.lint.inference.calls import Target
from jaxcompat.lint.inference.queries import Queries
from jaxcompat.lint.inference.values import (
    UNKNOWN,
    Arguments,
    Array,
    Atom,
    Certainty,
    Class,
    Constant,
    Container,
    Frame,
    Function,
    Instance,
    Kind,
    Relation,
    Value,
)

_MAX_CALL_DEPTH = 6


def of_call(evaluator: Queries, call: ast.Call, frame: Frame | None) -> Value:
    if isinstance(call.func, ast.Attribute):
        name, owners = call.func.attr, evaluator.value(call.func.value, frame)
        if all(isinstance(owner, (Array, Container, Constant)) for owner in owners) and not _is_super(
            call.func.value
        ):
            arguments = evaluator.arguments(call, frame)
            return values.join(_method_result(owner, name, arguments) for owner in owners)
    found = [_result(evaluator, target, frame) for target in evaluator.targets(call, frame)]
    if isinstance(call.func, ast.Attribute) and call.func.attr == "copy":
        arrays = tuple(values.arrays(evaluator.value(call.func.value, frame)))
        found += [libraries.copied(arrays, call)] if arrays else []
    return values.join_alternatives(found) if len(found) > 1 else values.join(found)


def _result(evaluator: Queries, target: Target, frame: Frame | None) -> Value:
    callee, arguments = target.callee, target.arguments
    if target.wrappers:
        inner = functools.partial(_result, evaluator, target._replace(wrappers=target.wrappers[1:]), frame)
        return libraries.transformed(target.wrappers[0], arguments, inner)
    if isinstance(callee, Function):
        return returned(evaluator, callee, arguments, frame)
    if isinstance(callee, Class):
        return (
            Instance(callee.scope, evaluator.kept_arguments.setdefault((arguments.node, frame), arguments)),
        )
    if target.name in vocabulary.TREE_MAPS or target.name == "builtins.map":
        leaf = values.join(_result(evaluator, each, frame) for each in calls.callbacks(target))
        if target.name == "builtins.map":
            return values.container("list", leaf)
        return values.map_leaves(
            arguments.get(1, "tree"),
            lambda atom: leaf if values.is_known_array(atom) else values.container("tree", leaf),
        )
    if target.name in vocabulary.UNPICKLERS:
        return libraries.copied(unpickled(evaluator, arguments), arguments.node, is_deep=True)
    if target.name:
        return libraries.result(target.name, arguments)
    return libraries.record(arguments) if _is_class_name(arguments.node) else UNKNOWN


def returned(evaluator: Queries, function: Function, arguments: Arguments, caller: Frame | None) -> Value:
    scope, depth = function.scope, caller.depth + 1 if caller else 1
    declared = type_hints.declared(evaluator.project, getattr(scope.node, "returns", None))
    if depth > _MAX_CALL_DEPTH:
        return declared
    key = (arguments.node, caller, function)
    if key not in evaluator.frames:
        evaluator.frames[key] = Frame(scope, calls.bind(function, arguments), function.enclosing, depth)
    frame = evaluator.frames[key]
    if scope.yielded:
        parts = [(each, evaluator.value(each.value, frame)) for each in scope.yielded if each.value]
        items = (values.iterated(part) if isinstance(each, ast.YieldFrom) else part for each, part in parts)
        return values.container("list", values.join(items))
    found = values.join_alternatives(evaluator.value(node, frame) for node in scope.returned)
    return declared if found == UNKNOWN or not scope.returned else found


def unpickled(evaluator: Queries, arguments: Arguments) -> Value:
    """What a call of `pickle.load` or `loads` is given."""
    known = [
        atom.element for atom in arguments.get(0) if isinstance(atom, Container) and atom.flavor == "pickle"
    ]
    if known:
        return values.join(known)
    # A file most likely holds what the same module writes to one.
    dumps = [
        call
        for node, name in evaluator.project.outside_names(module_of(arguments.node))
        if name.replace(".dump", ".load") in vocabulary.UNPICKLERS and ".dump" in name
        if (call := syntax.call_of(node)) and call.args
    ]
    found = values.join_alternatives(evaluator.value(call.args[0]) for call in dumps)
    return values.capped(found, Certainty.PRESUMED) or UNKNOWN


def _method_result(owner: Atom, name: str, arguments: Arguments) -> Value:
    if isinstance(owner, Container):
        return libraries.container_method(owner, name, arguments)
    if not isinstance(owner, Array):
        return () if owner == Constant(None) else values.SCALAR
    if name == "to_py":
        return libraries.viewed((dataclasses.replace(owner, kind=Kind.JAX),), arguments.node)
    if name != "copy":
        return libraries.array_member(owner, name)
    if libraries.is_second_copy(arguments.node) and owner.mark:
        return (values.derived(owner, Relation.COMPUTED),)
    return libraries.copied((owner,), arguments.node)


def _is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and syntax.last_name(node.func) == "super"


def _is_class_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(node.keywords) and syntax.last_name(node.func)[:1].isupper()
