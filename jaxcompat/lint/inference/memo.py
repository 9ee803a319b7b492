"""A cache for evaluations that may depend on each other in cycles, with a budget for each query."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

_T = TypeVar("_T")
_MAX_DEPTH = 60
# How many expressions one query from a rule may evaluate.
SMALL_BUDGET, LARGE_BUDGET = 100, 600


class Memo:
    """An answer that met a cycle or a limit lasts for one query, so queries cannot affect each other."""

    def __init__(self) -> None:
        self._settled: dict[Hashable, object] = {}
        self._provisional: dict[Hashable, object] = {}
        # What the questions in a cycle gave on the first round.
        self._guesses: dict[Hashable, object] = {}
        self._open: set[Hashable] = set()
        self._incomplete = self._cycles = self._steps = 0
        self._budget, self.has_met_a_limit = LARGE_BUDGET, False

    def start_query(self, budget: int) -> None:
        self._provisional.clear()
        self._steps, self._budget, self.has_met_a_limit = 0, budget, False

    def mark_incomplete(self) -> None:
        """Notes that the answers now being worked out were cut short."""
        self._incomplete += 1

    def get(self, question: Hashable, work_out: Callable[[], _T], nothing: _T, unknown: _T) -> _T:
        """The answer. It is `nothing` at first inside a cycle, and `unknown` beyond the limits."""
        if question in self._settled:
            return cast(_T, self._settled[question])
        if question in self._provisional:
            self.mark_incomplete()
            return cast(_T, self._provisional[question])
        if question in self._open:
            self.mark_incomplete()
            self._cycles += 1
            return cast(_T, self._guesses.get(question, nothing))
        if len(self._open) > _MAX_DEPTH or self._steps > self._budget:
            self.mark_incomplete()
            self.has_met_a_limit = True
            return unknown
        if self._open:
            return self._work_out(question, work_out)
        cycles, known, steps = self._cycles, len(self._provisional), self._steps
        answer = self._work_out(question, work_out)
        if self._cycles > cycles and self._steps <= self._budget:
            self._guesses = dict(self._provisional.popitem() for _ in range(len(self._provisional) - known))
            self._steps = steps
            answer = self._work_out(question, work_out)
            self._guesses = {}
        return answer

    def _work_out(self, question: Hashable, work_out: Callable[[], _T]) -> _T:
        incomplete = self._incomplete
        self._steps += 1
        self._open.add(question)
        try:
            answer = work_out()
        finally:
            self._open.remove(question)
        (self._settled if self._incomplete == incomplete else self._provisional)[question] = answer
        return answer
