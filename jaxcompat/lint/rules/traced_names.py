"""JC310: a removed name that only a trace shows."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from jaxcompat._history import catalogue, changes
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import releases, syntax, traced
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule
from jaxcompat.lint.sources.traces import Occurrence

_ERRORS = ("AttributeError", "ImportError", "TypeError")


@rule(
    "JC310",
    "A traced run used something removed that the source does not show",
    """
    The name, keyword or option is computed, comes from `**options`, or is taken from a module that is passed
    around as a value. The line ran only because the compatibility layer restored it. There is no fix.
    """,
    """
     verb = "map"
    -mapped = getattr(jax, f"tree_{verb}")(abs, [x])
    +mapped = getattr(jax.tree, verb)(abs, [x])
    """,
)
def check(file: File) -> Iterator[Finding]:
    reported = {line for each in file.findings if each.code.startswith("JC3") for line in each.lines}
    for occurrence in file.traced:
        event = occurrence.event
        if event.kind != "removed" or event.name in changes.BEHAVIOURS or occurrence in file.explained:
            continue
        if reported.isdisjoint(occurrence.lines) and (node := _hidden_use(file, occurrence)):
            reported.update(occurrence.lines)
            yield finding_at(
                node, Confidence.CERTAIN, f"A traced run needed this. {_describe(file, event.name)}"
            )


def _hidden_use(file: File, occurrence: Occurrence) -> ast.expr | ast.stmt | None:
    """Where the name is used, unless the other rules can see it there, and have fixed or excused it."""
    event, candidates = occurrence.event, traced.expressions_on(file.module, occurrence.lines)
    word, old = re.findall(r"\w+", event.name)[-1], traced.recorded(occurrence)
    if old is None:  # a statement, such as a class whose definition failed
        is_open = candidates and not occurrence.is_changed and word not in event.source and event.source
        found: list[ast.expr] = candidates[:1] if is_open and "(" not in event.name else []
    elif re.search(rf"\b{word}\b", event.expression):
        found = [
            node
            for node in candidates
            if (isinstance(node, ast.Attribute) and node.attr == word and _is_unresolved(file, node))
            or (word in [each.arg for each in getattr(node, "keywords", ())] and _is_unresolved(file, node))
        ]
    else:
        found = traced.exact(occurrence, candidates, file.module)
    for node in found:
        # These two cannot raise. JC303 decides whether what they now answer matters.
        is_probe = isinstance(node, ast.Call) and (
            syntax.last_name(node.func) == "hasattr"
            or (syntax.last_name(node.func) == "getattr" and node.args[2:])
        )
        if not is_probe and not file.guards.protect_name(event.name, node, *_ERRORS):
            return node
    return None


def _is_unresolved(file: File, node: ast.expr) -> bool:
    """Whether the source does not show one thing that an attribute, or the callee of a call, stands for."""
    return len(file.project.dotted_names(getattr(node, "func", node))) != 1


def _describe(file: File, name: str) -> str:
    function, _, keyword = name.removesuffix("=)").partition("(")
    entry = releases.keywords(function).get(keyword) if keyword else releases.entries(name)[-1]
    entry = entry or catalogue.option(name)
    return _wording.removal(entry, file.release) if entry else f"Today's JAX or Python refuses this ({name})."
