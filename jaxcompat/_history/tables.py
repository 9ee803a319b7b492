"""Read the generated tables. Their lines are sorted, so a look-up parses only the lines that it finds."""

from __future__ import annotations

import bisect
import functools
import os

_FOLDER = os.path.join(os.path.dirname(__file__), "generated")


@functools.cache
def _lines(table: str) -> list[str]:
    with open(os.path.join(_FOLDER, f"{table}.tsv"), encoding="utf-8") as file:
        return file.read().splitlines()[1:]


def rows(table: str, prefix: str = "") -> list[list[str]]:
    """The fields of each line that starts with `prefix`. Empty fields at its end are left out."""
    lines = _lines(table)
    start, end = (bisect.bisect_left(lines, bound) for bound in (prefix, prefix + "\x7f"))
    return [line.split("\t") for line in lines[start:end]]
