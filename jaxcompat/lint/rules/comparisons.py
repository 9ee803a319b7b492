"""JC304: a JAX array compared with a tuple, list, dict or set, which gave False and now raises."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import arguments, conditions, syntax, traced
from jaxcompat.lint.findings import Finding, Fix, finding_at, lines_of
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.inference import memo
from jaxcompat.lint.inference.evaluator import Evaluator
from jaxcompat.lint.inference.values import Array, Certainty, Kind
from jaxcompat.lint.rules.base import File, rule

_CHANGE = "arrays.compare_with_containers"
_LITERALS = (ast.Tuple, ast.List, ast.Dict, ast.Set)
_MESSAGE = (
    "A JAX array is compared with a tuple, list, dict or set, which gave False and now raises. "
    "Test its type with isinstance first."
)


@rule(
    "JC304",
    "A JAX array is compared with a container, which JAX no longer allows",
    """
    `x == ()` gave False, and now raises. The source shows this where a known array meets a literal. A trace
    finds the rest, such as `x in [()]`.
    """,
    """
    -is_empty = x == ()
    +is_empty = isinstance(x, tuple) and x == ()
    """,
)
def check(file: File) -> Iterator[Finding]:
    candidates = [
        node
        for node in file.module.comparisons
        if len(node.ops) == 1 and isinstance(node.ops[0], (ast.Eq, ast.NotEq, ast.In, ast.NotIn))
        if not isinstance(node.left, ast.Constant) and not isinstance(node.comparators[0], ast.Constant)
    ]
    for node in candidates:
        array, other = node.left, node.comparators[0]
        is_equality = isinstance(node.ops[0], (ast.Eq, ast.NotEq))
        if is_equality and isinstance(array, _LITERALS):
            array, other = other, array
        container = other if is_equality and isinstance(other, _LITERALS) else None
        confidence = _was_seen(file, node, candidates) if file.traced else None
        confidence = confidence or (_is_array(array, file.evaluator) if container else None)
        if confidence and not _is_type_tested(node, array) and not file.guards.protect(node, "TypeError"):
            fix = functools.partial(_fix, file, node, array, container, confidence is Confidence.CERTAIN)
            yield finding_at(node, confidence, _MESSAGE, fix if container or not is_equality else None)


def _was_seen(file: File, node: ast.Compare, candidates: list[ast.Compare]) -> Confidence | None:
    for occurrence in file.traced_as(_CHANGE, lines_of(node)):
        on_line: list[ast.expr] = [each for each in candidates if set(lines_of(each)) & set(occurrence.lines)]
        possible = traced.exact(occurrence, on_line, file.module) or on_line
        if node in possible:
            file.explained.add(occurrence)
            return Confidence.LIKELY if possible[1:] else Confidence.CERTAIN
    return None


def _is_array(node: ast.expr, evaluator: Evaluator) -> Confidence | None:
    if syntax.last_name(node) == "shape" or not evaluator.project.reaches_jax(syntax.module_of(node)):
        return None
    evaluator.memo.start_query(memo.SMALL_BUDGET)
    value = evaluator.value(node)
    known = [each for each in value if isinstance(each, Array) and each.kind is Kind.JAX and not each.mark]
    if not known or len(known) < len(value):
        return None
    weakest = min(each.certainty for each in known)
    return {Certainty.PROVEN: Confidence.CERTAIN, Certainty.ONE_BACKEND: None}.get(weakest, Confidence.LIKELY)


def _is_type_tested(node: ast.Compare, array: ast.expr) -> bool:
    return any(
        isinstance(test, ast.Call)
        and syntax.last_name(test.func) == "isinstance"
        and ast.dump(test.args[0]) == ast.dump(array)
        for condition in conditions.conditions(node)
        for test, _ in conditions.simple_tests(condition.test, condition.outcome)
    )


def _fix(
    file: File, node: ast.Compare, array: ast.expr, container: ast.expr | None, is_sure: bool
) -> Fix | None:
    if arguments.has_effects(file.project, array):
        return None
    is_empty = container is not None and ast.unparse(container) in ("()", "[]", "{}")
    draft = Draft(file.context, node, is_sure and is_empty)
    kind = draft.name(f"builtins.{type(container).__name__.lower()}" if container else "jax.Array")
    is_negated = isinstance(node.ops[0], (ast.NotEq, ast.NotIn))
    negation, joint = "not " if is_negated == (container is not None) else "", "or" if is_negated else "and"
    opening, closing = draft.brackets(node, f"a {joint} b")
    draft.wrap(node, f"{opening}{negation}isinstance({draft.text(array)}, {kind}) {joint} ", closing)
    return draft.finish()
