"""Read the generated tables. Their lines are sorted, so a look-up parses only the lines that it finds."""

from __future__ import annotations

import functools
import os

_FOLDER = os.path.join(os.path.dirname(__file__), "generated")


def path(table: str) -> str:
    return os.path.join(_FOLDER, f"{table}.tsv")


@functools.cache
def _text(table: str) -> str:
    with open(path(table), encoding="utf-8") as file:
        file.readline()
        return file.read()


def _first_line_from(text: str, bound: str) -> int:
    """Where the first line that does not sort before `bound` starts. Splitting the text would cost more."""
    low, high = 0, len(text)
    while low < high:
        start = text.rfind("\n", 0, (low + high) // 2) + 1
        end = text.index("\n", start)
        low, high = (end + 1, high) if text[start:end] < bound else (low, start)
    return low


def rows(table: str, prefix: str = "") -> list[list[str]]:
    """The fields of each line that starts with `prefix`. Empty fields at its end are left out."""
    text = _text(table)
    start, end = (_first_line_from(text, bound) for bound in (prefix, prefix + "\x7f"))
    return [line.split("\t") for line in text[start:end].splitlines()]
