"""Which functions a call runs, and which calls run a function."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.syntax import Scope, module_of, scope_of
from jaxcompat.lint.inference import attributes, calls, definitions, flow, values
from jaxcompat.lint.inference.calls import Target
from jaxcompat.lint.inference.queries import Queries
from jaxcompat.lint.inference.values import (
    Class,
    Frame,
    Function,
    Instance,
    Value,
    Wrapped,
)

_MAX_ENTRIES = 12


def targets(evaluator: Queries, call: ast.Call, frame: Frame | None = None) -> list[Target]:
    """What a call runs directly."""

    def work_out() -> list[Target]:
        callee, arguments = _callee(evaluator, call.func, frame), evaluator.arguments(call, frame)
        found = list(calls.unwrap(callee, arguments))
        if len({each.callee.scope for each in found if isinstance(each.callee, Function)}) > 1:
            found = list(calls.unwrap(callee, calls.for_one_backend(arguments)))
        return [
            inner
            for each in found
            for inner in (
                calls.unwrap(
                    attributes.member(evaluator, each.callee, "__call__"), each.arguments, each.wrappers
                )
                if isinstance(each.callee, Instance)
                else [each]
            )
        ]

    return evaluator.memo.get((call, frame, "targets"), work_out, [], [])


def _callee(evaluator: Queries, node: ast.expr, frame: Frame | None) -> Value:
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
        receiver = definitions.receiver_of(scope_of(node).running())
        if receiver and syntax.last_name(node.value.func) == "super":
            return attributes.of_class(evaluator, receiver, node.attr, skip=1)
    return evaluator.value(node, frame)


def invocations(evaluator: Queries, call: ast.Call) -> list[Target]:
    """What a call runs, with the functions that it is handed and the `__init__` of a class."""
    found = []
    for target in evaluator.targets(call):
        found += [target, *calls.callbacks(target)]
        if isinstance(target.callee, Class):
            found += calls.unwrap(
                attributes.member(evaluator, Instance(target.callee.scope), "__init__"), target.arguments
            )
    return found


def callers(evaluator: Queries, function: Scope) -> list[tuple[ast.Call, Target]]:
    """The calls in the checked code that run a function."""
    node = function.node
    is_entry = syntax.bound_name(node) in ("__init__", "__call__")
    named = function.outer.node if is_entry and function.outer else node

    def holds(value: Value) -> bool:
        return any(
            holds(atom.function)
            if isinstance(atom, Wrapped)
            else isinstance(atom, (Function, Class, Instance)) and atom.scope.node in (node, named)
            for atom in values.leaves(value)
        )

    def work_out() -> list[tuple[ast.Call, Target]]:
        start: list[ast.expr] = (
            [node] if isinstance(node, ast.Lambda) else list(flow.reads_of(evaluator.project, named))
        )
        if is_entry and function.outer:
            start += module_of(node).attributes.get(syntax.bound_name(node), [])[:_MAX_ENTRIES]
        is_constructor = syntax.bound_name(node) == "__init__"
        places = start if is_constructor else flow.follow(evaluator, start, holds)
        candidates = dict.fromkeys(syntax.call_of(place) or syntax.call_taking(place) for place in places)
        return [
            (call, target)
            for call in candidates
            if call is not None
            for target in evaluator.invocations(call)
            if isinstance(target.callee, Function) and target.callee.scope is function
        ]

    return evaluator.memo.get((function, "callers"), work_out, [], []) if function.outer else []
