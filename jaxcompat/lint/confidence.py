"""How sure the linter is of a finding."""

from __future__ import annotations

from enum import IntEnum


class Confidence(IntEnum):
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3

    def __str__(self) -> str:
        return self.name.lower()
