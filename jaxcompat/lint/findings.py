"""What the linter reports, and what a fix does to the text."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts.syntax import module_of
from jaxcompat.lint.sources.source import Location, Placed, Source, Span


class Edit(NamedTuple):
    span: Span
    text: str


@dataclasses.dataclass(frozen=True, eq=False)
class Fix:
    """Several findings may share one, as the names of an import statement do."""

    edits: tuple[Edit, ...]
    is_safe: bool
    # Each import statement that the edits need, and the line that needs it.
    imports: tuple[tuple[str, int], ...] = ()
    # It is made only together with these, as an import goes only with its last use.
    after: tuple[Fix, ...] = ()


@dataclasses.dataclass
class Finding:
    code: str
    confidence: Confidence
    message: str
    source: Source
    location: Location
    # The lines, in the module's own count, on which a noqa comment applies.
    lines: range
    # What the rule found, as one of the classes in rules/subjects.py. The fix is made from this alone.
    subject: object = None
    use: Location | None = None
    fix: Fix | None = None


def locate(node: Placed) -> Location:
    source = module_of(node).source
    return source.locate(source.span(node))


def finding_at(
    node: Placed, code: str, confidence: Confidence, message: str, subject: object = None
) -> Finding:
    lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return Finding(code, confidence, message, module_of(node).source, locate(node), lines, subject)
