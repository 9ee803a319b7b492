"""Print rows in aligned columns."""

from __future__ import annotations

from collections.abc import Sequence

# One long cell must not pad every other row.
_WIDEST = 100


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
