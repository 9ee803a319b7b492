"""JC304: a JAX array compared with a tuple, list, dict or set, which gave False and now raises."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat._base.trace_file import Event
from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts import conditions, memo, syntax
from jaxcompat.lint.facts.evaluator import Evaluator
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.facts.values import Array, Certainty, Kind
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules.subjects import Comparison

_LITERALS = (ast.Tuple, ast.List, ast.Dict, ast.Set)
_MESSAGE = (
    "A JAX array is compared with a tuple, list, dict or set, which gave False and now raises. "
    "Test its type with isinstance first."
)


def check(
    module: Module, evaluator: Evaluator, guards: Guards, events: dict[int, list[Event]]
) -> Iterator[Finding]:
    candidates = [
        node
        for node in module.comparisons
        if len(node.ops) == 1 and isinstance(node.ops[0], (ast.Eq, ast.NotEq, ast.In, ast.NotIn))
        if not any(isinstance(side, ast.Constant) for side in (node.left, node.comparators[0]))
    ]
    for node in candidates:
        array, other = node.left, node.comparators[0]
        is_equality = isinstance(node.ops[0], (ast.Eq, ast.NotEq))
        if is_equality and isinstance(array, _LITERALS):
            array, other = other, array
        container = other if is_equality and isinstance(other, _LITERALS) else None
        if any(event.name == "==" for event in events.get(node.lineno, ())):
            is_alone = sum(each.lineno == node.lineno for each in candidates) == 1
            confidence: Confidence | None = Confidence.CERTAIN if is_alone else Confidence.LIKELY
        else:
            confidence = _is_array(array, evaluator) if container else None
        if confidence and not _is_type_tested(node, array) and not guards.protect(node, "TypeError"):
            subject = Comparison(node, array, container, confidence is Confidence.CERTAIN)
            yield finding_at(
                node, "JC304", confidence, _MESSAGE, subject if container or not is_equality else None
            )


def _is_array(node: ast.expr, evaluator: Evaluator) -> Confidence | None:
    if syntax.last_name(node) == "shape" or not evaluator.project.reaches_jax(syntax.module_of(node)):
        return None
    evaluator.memo.new_topic(memo.GLANCE)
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
