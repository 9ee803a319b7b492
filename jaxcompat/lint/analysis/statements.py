"""Run statements. Each handler returns True if control leaves the block."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import Any

from jaxcompat.lint.analysis import (
    assignments,
    definitions,
    expressions,
    guards,
    imports,
    patterns,
    protocols,
    sites,
    values,
)
from jaxcompat.lint.analysis.scopes import Budget, Frame
from jaxcompat.lint.rules import removed


def run(frame: Frame, block: list[ast.stmt]) -> bool:
    guarded = frame.guarded
    try:
        for position, statement in enumerate(block):
            if frame.function is None and frame.module.studied_lines:
                frame.budget = Budget()  # a script's statements each stand for a run of their own
            if type(statement) is ast.If:
                removed.note_alternative(frame, statement, block[position + 1 : position + 3])
            handler: Callable[[Frame, Any], Any] = _HANDLERS.get(type(statement), _other)
            if handler(frame, statement):
                return True
        return False
    finally:
        frame.guarded = guarded


def _other(frame: Frame, node: Any) -> bool:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            expressions.evaluate(frame, child)
    return isinstance(node, ast.Raise)


def _expression(frame: Frame, node: ast.Expr) -> None:
    frame.discarded = node.value
    expressions.evaluate(frame, node.value)


def _return(frame: Frame, node: ast.Return) -> bool:
    definitions.give_back(frame, expressions.evaluate(frame, node.value) if node.value else sites.NONE, node)
    return True


def _if(frame: Frame, node: Any) -> bool:
    is_guard = expressions.is_guard(frame, node.test)
    guarded, frame.guarded = frame.guarded, frame.guarded or is_guard
    left = []

    def path(holds: bool) -> bool:
        guards.narrow(frame, node.test, holds)
        left.append(run(frame, node.body if holds else node.orelse))
        return left[-1]

    leaves = frame.scope.branch([lambda: path(True), lambda: path(False)])
    # After `if new: return ...`, the rest of the block is the other side of the guard.
    returns = any(isinstance(block[-1], ast.Return) for block in (node.body, node.orelse) if block)
    frame.guarded = guarded or (is_guard and any(left) and returns)
    return leaves


def _assert(frame: Frame, node: ast.Assert) -> None:
    test = node.test
    # To assert that something is not NumPy is not to count on NumPy.
    denies_type = (
        isinstance(test, ast.UnaryOp)
        and getattr(getattr(test.operand, "func", None), "id", "") == "isinstance"
    )
    _other(frame, test.operand if isinstance(test, ast.UnaryOp) and denies_type else node)
    guards.narrow(frame, node.test, True)


def _loop(frame: Frame, node: Any) -> None:
    def body() -> None:
        if isinstance(node, ast.While):
            expressions.evaluate(frame, node.test)
        else:
            assignments.assign(frame, node.target, element, node)
        # `break` and `continue` are ignored, so the state at the body's end stands for them too.
        run(frame, node.body)

    if not isinstance(node, ast.While):
        element = protocols.elements(frame, expressions.evaluate(frame, node.iter), node.iter)
    frame.loops += 1
    # A second pass carries values from the end of the body to its start.
    for _ in range(2 if frame.loops <= 2 and frame.depth <= 1 else 1):
        frame.scope.branch([body, lambda: False])
    frame.loops -= 1
    run(frame, node.orelse)


def _with(frame: Frame, node: Any) -> bool:
    for item in node.items:
        value = expressions.evaluate(frame, item.context_expr)
        if isinstance(item.context_expr, ast.Call) and "suppress" in (
            expressions.dotted_name(item.context_expr.func) or ""
        ):
            frame.guarded, guarded = True, frame.guarded
            run(frame, node.body)
            frame.guarded = guarded
            return False
        if item.optional_vars:
            assignments.assign(
                frame, item.optional_vars, protocols.entered(frame, value, item.context_expr), node
            )
    return run(frame, node.body)


def _try(frame: Frame, node: Any) -> bool:
    guarded, frame.guarded = frame.guarded, frame.guarded or guards.forgives_missing_names(node)

    def handle(handler: ast.ExceptHandler) -> bool:
        if handler.type:
            expressions.evaluate(frame, handler.type)
        if handler.name:
            frame.scope.set(handler.name, values.UNKNOWN)
        return run(frame, handler.body)

    def succeed() -> bool:
        return run(frame, node.body) or run(frame, node.orelse)

    leaves = frame.scope.branch([succeed, *(functools.partial(handle, handler) for handler in node.handlers)])
    frame.guarded = guarded
    return run(frame, node.finalbody) or leaves


def _match(frame: Frame, node: Any) -> None:
    def attempt(case: Any) -> bool:
        patterns.match(frame, case.pattern, subject, node.subject)
        if case.guard:
            expressions.evaluate(frame, case.guard)
            guards.narrow(frame, case.guard, True)
        return run(frame, case.body)

    subject = expressions.evaluate(frame, node.subject)
    frame.scope.branch([*(functools.partial(attempt, case) for case in node.cases), lambda: False])


def _global(frame: Frame, node: Any) -> None:
    frame.outer_names.update(node.names)
    for name in node.names if isinstance(node, ast.Global) else ():
        if frame.scope.get(name) is None:  # so that an assignment finds the module's scope
            frame.module.scope.variables[name] = values.UNKNOWN


_BY_NAME: dict[str, Callable[[Frame, Any], Any]] = {
    "Expr": _expression,
    "Return": _return,
    "If": _if,
    "Assert": _assert,
    "Match": _match,
    **dict.fromkeys(("For", "AsyncFor", "While"), _loop),
    **dict.fromkeys(("With", "AsyncWith"), _with),
    **dict.fromkeys(("Try", "TryStar"), _try),
    **dict.fromkeys(("Global", "Nonlocal"), _global),
    # Through lambdas, because these modules and this one import each other.
    "Assign": lambda frame, node: assignments.run_assign(frame, node),
    "AnnAssign": lambda frame, node: assignments.run_annotated(frame, node),
    "AugAssign": lambda frame, node: assignments.run_augmented(frame, node),
    "Import": lambda frame, node: imports.run_import(frame, node),
    "ImportFrom": lambda frame, node: imports.run_import_from(frame, node),
    "ClassDef": lambda frame, node: definitions.define_class(frame, node),
    **dict.fromkeys(
        ("FunctionDef", "AsyncFunctionDef"), lambda frame, node: definitions.run_def(frame, node)
    ),
}
_HANDLERS: dict[type, Callable[[Frame, Any], Any]] = {
    getattr(ast, name): handler for name, handler in _BY_NAME.items() if hasattr(ast, name)
}
