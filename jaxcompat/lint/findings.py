"""What the linter reports, and what a fix does to the text."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, Optional

from jaxcompat.lint.confidence import Confidence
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
    # The import statements that the edits need, each with the line that needs it.
    imports: tuple[tuple[str, int], ...] = ()
    # Likewise for code that goes below the imports, such as a helper function.
    definitions: tuple[tuple[str, int], ...] = ()
    # It is made only together with these. For example, an import is deleted only with its last use.
    after: tuple[Fix, ...] = ()
    # The private names of JAX that it writes. The user is told of each.
    private_names: tuple[str, ...] = ()


MakeFix = Callable[[], Optional[Fix]]


@dataclasses.dataclass(eq=False)
class Finding:
    confidence: Confidence
    message: str
    source: Source
    location: Location
    # The lines on which a noqa comment silences it. In a notebook they count through all cells.
    lines: range
    # Called only if the finding is reported, to fill in `fix`.
    make_fix: MakeFix | None = None
    fix: Fix | None = None
    # Filled in from the rule that gave the finding.
    code: str = ""
    use: Location | None = None
    # True if it holds only for old code, and the code's age is unknown. It is then counted and not shown.
    depends_on_age: bool = False
    # Findings with the same group are shown as one, and are all fixed.
    group: str | None = None


def locate(node: Placed) -> Location:
    source = module_of(node).source
    return source.locate(source.span(node))


def lines_of(node: Placed) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def finding_at(node: Placed, confidence: Confidence, message: str, fix: MakeFix | None = None) -> Finding:
    return Finding(confidence, message, module_of(node).source, locate(node), lines_of(node), fix)
