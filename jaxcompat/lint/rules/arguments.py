"""JC305 and JC306: keywords and options that JAX no longer takes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat._history import catalogue, changes
from jaxcompat._history.versions import Version
from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.references import References
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules import wording
from jaxcompat.lint.rules.subjects import RemovedKeyword, SettledOption


def check_keywords(references: References, guards: Guards, release: Version) -> Iterator[Finding]:
    for node, function in dict(references.keywords).items():
        entry = releases.keywords(function).get(node.arg or "")
        if entry and entry.removed_by(release) and not guards.protect(node, "TypeError"):
            subject = RemovedKeyword(node, function, entry)
            finding = finding_at(node, "JC305", Confidence.CERTAIN, wording.removal(entry, release), subject)
            call = syntax.parent(node)
            assert isinstance(call, ast.Call)
            finding.lines = range(call.lineno, (call.end_lineno or call.lineno) + 1)
            yield finding


def check_options(references: References, guards: Guards, release: Version) -> Iterator[Finding]:
    for call, name in dict(references.options).items():
        entry = catalogue.option(name)
        if entry is None or not entry.removed_by(release) or guards.protect(call, "AttributeError"):
            continue
        settled, holder = changes.SETTLED_OPTIONS.get(name), syntax.parent(call)
        value = getattr(call.args[-1], "value", ...)
        is_needless = settled is not None and (settled.value == value or not settled.changes_results)
        if isinstance(holder, ast.Expr) and len(call.args) == 2 and is_needless:
            message, subject = wording.removal(entry, release, "no setting"), SettledOption(holder, entry)
            yield finding_at(call, "JC306", Confidence.CERTAIN, message, subject)
        else:
            yield finding_at(call, "JC306", Confidence.CERTAIN, wording.removal(entry, release))
