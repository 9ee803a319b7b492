"""What the linter reports."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Optional

if TYPE_CHECKING:
    from jaxcompat.lint.fixes.editor import Edit, Editor

RULES = {
    "JC101": "The result of .copy() on a JAX array is used as a NumPy array",
    "JC102": "The result of copy.copy or copy.deepcopy on a JAX array is used as a NumPy array",
    "JC103": "An unpickled JAX array is used as a NumPy array",
    "JC201": "A read-only host view of a JAX array is written to",
    "JC202": "A torch tensor shares the memory of a JAX array",
    "JC301": "A name that JAX has removed",
    "JC302": "An array method or attribute that JAX has removed",
    "JC303": "A hasattr probe for something that JAX has removed",
    "JC304": "A JAX array is compared with a container, which JAX no longer allows",
}


class Confidence(IntEnum):
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3

    def __str__(self) -> str:
        return self.name.lower()


class Location(NamedTuple):
    """`line` and `column` count from 1. In a notebook, `line` counts within the cell, and cells from 1."""

    path: str
    cell: int | None
    line: int
    column: int
    text: str

    def __str__(self) -> str:
        cell = "" if self.cell is None else f":cell {self.cell}"
        return f"{self.path}{cell}:{self.line}:{self.column}"


# Makes a fix's edits, or None if the text is not as the fix expects.
Fix = Callable[["Editor"], Optional["list[Edit]"]]


class Finding(NamedTuple):
    location: Location
    code: str
    confidence: Confidence
    message: str
    # The lines, in the module's own count, on which a noqa comment applies.
    lines: range
    use: Location | None = None
    fix: Fix | None = None
    # Whether the fix is proven, so that --fix applies it.
    safe: bool = False


def lines_of(node: Any) -> range:
    return range(node.lineno, node.end_lineno + 1)


class Unreadable(Exception):
    """A file that could not be checked or fixed. The message names it and the cause."""
