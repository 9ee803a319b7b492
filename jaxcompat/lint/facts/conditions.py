"""What is known to be true when a node runs, and what is sure to run after it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from jaxcompat.lint.facts.syntax import (
    COMPREHENSIONS,
    FUNCTIONS,
    ancestry,
    block_of,
    in_annotation,
    last_name,
    parent,
    statement_of,
)

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_SKIPS = ("skip", "skipTest", "exit")


class Condition(NamedTuple):
    test: ast.expr
    outcome: bool
    # True for an assertion, or an `if` whose other branch raises. Such a test offers no alternative.
    is_demand: bool = False


def conditions(node: ast.AST) -> Iterator[Condition]:
    """The tests that decide whether a node runs, innermost first."""
    for child, holder in ancestry(node):
        if isinstance(child, ast.stmt):
            for earlier in _before(child):
                if isinstance(earlier, ast.Assert):
                    yield Condition(earlier.test, True, is_demand=True)
                elif isinstance(earlier, ast.If):
                    for branch, outcome in ((earlier.body, False), (earlier.orelse, True)):
                        if leaves(branch):
                            yield Condition(earlier.test, outcome, isinstance(branch[-1], ast.Raise))
        if isinstance(holder, (ast.If, ast.While)) and isinstance(child, ast.stmt):
            yield Condition(holder.test, child in holder.body)
        elif isinstance(holder, ast.IfExp) and child is not holder.test:
            yield Condition(holder.test, child is holder.body)
        elif isinstance(holder, ast.BoolOp) and isinstance(child, ast.expr):
            for operand in holder.values[: holder.values.index(child)]:
                yield Condition(operand, isinstance(holder.op, ast.And))
        elif isinstance(holder, COMPREHENSIONS) and isinstance(child, ast.expr):
            yield from (Condition(test, True) for each in holder.generators for test in each.ifs)
        elif isinstance(holder, (ast.FunctionDef, ast.ClassDef)) and isinstance(child, ast.stmt):
            for marker in holder.decorator_list:
                if isinstance(marker, ast.Call) and marker.args:
                    name = last_name(marker.func).lower()
                    if name in ("skipif", "skipunless"):
                        yield Condition(marker.args[0], name == "skipunless")


def simple_tests(test: ast.expr, outcome: bool) -> Iterator[tuple[ast.expr, bool]]:
    """The parts of a test whose own outcome follows from that of the whole."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from simple_tests(test.operand, not outcome)
    elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == outcome:
        for operand in test.values:
            yield from simple_tests(operand, outcome)
    else:
        yield test, outcome


def otherwise(test: ast.expr) -> list[ast.AST] | None:
    """The code that runs in place of the rest when a test is False. None if the test decides nothing."""
    holder = parent(test)
    if isinstance(holder, ast.BoolOp):
        others = holder.values[holder.values.index(test) + 1 :] if isinstance(holder.op, ast.Or) else []
        return [*others] or otherwise(holder)
    if isinstance(holder, ast.UnaryOp) and isinstance(holder.op, ast.Not):
        choice = parent(holder)
        return [choice] if isinstance(choice, (ast.If, ast.IfExp, ast.BoolOp, ast.Assert)) else None
    if isinstance(holder, ast.IfExp) and holder.test is test:
        return [holder.orelse]
    if isinstance(holder, ast.If):
        block = block_of(holder)
        return [*(holder.orelse or (block[block.index(holder) + 1 :] if leaves(holder.body) else []))]
    return None


def leaves(block: list[ast.stmt]) -> bool:
    """Whether a block ends by jumping away."""
    last = block[-1] if block else None
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return last_name(last.value.func) in _SKIPS
    return isinstance(last, _JUMPS)


def caught_by(handler: ast.ExceptHandler) -> set[str]:
    """The names of the errors that a handler catches."""
    return _error_names([handler.type]) if handler.type else {"BaseException"}


def caught_around(node: ast.AST) -> set[str]:
    """The names of the errors that an enclosing handler would catch and not raise again."""
    caught: set[str] = set()
    for child, holder in ancestry(node):
        if isinstance(holder, FUNCTIONS) and not in_annotation(node):
            break
        if isinstance(holder, ast.Try) and child in holder.body:
            caught.update(
                *(caught_by(each) for each in holder.handlers if not isinstance(each.body[-1], ast.Raise))
            )
        for item in holder.items if isinstance(holder, ast.With) and child in holder.body else ():
            call = item.context_expr
            if isinstance(call, ast.Call) and last_name(call.func).startswith(
                ("suppress", "raises", "assertRaises")
            ):
                caught |= _error_names(call.args)
    return caught


def _error_names(nodes: list[ast.expr]) -> set[str]:
    return {last_name(part) for node in nodes for part in getattr(node, "elts", [node])}


def _before(statement: ast.stmt) -> list[ast.stmt]:
    block = block_of(statement)
    return block[: block.index(statement)]


def has_run_before(statement: ast.stmt, node: ast.AST) -> bool:
    """Whether a statement stands earlier in a block that holds the node."""
    return any(
        isinstance(child, ast.stmt) and parent(child) is parent(statement) and statement in _before(child)
        for child, _ in ancestry(node)
    )


def is_sure_to_follow(first: ast.expr, second: ast.AST) -> bool:
    """Whether `second` runs whenever `first` has, with nothing around it that could catch its error."""
    start, end = statement_of(first), statement_of(second)
    for child, holder in ancestry(second):
        is_within = not isinstance(child, ast.stmt)
        if is_within and isinstance(holder, (ast.IfExp, ast.BoolOp, ast.Lambda, *COMPREHENSIONS)):
            return False
        if isinstance(holder, FUNCTIONS):
            break
        if isinstance(holder, (ast.With, ast.AsyncWith)) or getattr(holder, "handlers", None):
            return False
    block = block_of(start)
    if end not in block or block.index(end) < block.index(start):
        return False
    between = block[block.index(start) : block.index(end)]
    return not any(
        isinstance(node, (*_JUMPS, ast.Yield, ast.YieldFrom)) for each in between for node in ast.walk(each)
    )
