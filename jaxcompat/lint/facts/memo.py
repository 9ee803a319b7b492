"""Remember the answers to questions that depend on each other, in circles and within a budget."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

_T = TypeVar("_T")
_MAX_DEPTH = 60
# How many questions a topic may open.
GLANCE, STUDY = 100, 600


class Memo:
    """An answer that met a circle or a limit is kept only for its topic, so topics are independent."""

    def __init__(self) -> None:
        self._settled: dict[Hashable, object] = {}
        self._provisional: dict[Hashable, object] = {}
        # What the questions in a circle gave the first time round.
        self._guesses: dict[Hashable, object] = {}
        self._open: set[Hashable] = set()
        self._doubts = self._circles = self._steps = 0
        self._budget, self.has_met_a_limit = STUDY, False

    def new_topic(self, budget: int) -> None:
        self._provisional.clear()
        self._steps, self._budget, self.has_met_a_limit = 0, budget, False

    def doubt(self) -> None:
        """Notes that the answers now being worked out were cut short."""
        self._doubts += 1

    def get(self, question: Hashable, work_out: Callable[[], _T], nothing: _T, unknown: _T) -> _T:
        """The answer. It is `nothing` at first inside a circle, and `unknown` beyond the limits."""
        if question in self._settled:
            return cast(_T, self._settled[question])
        if question in self._provisional:
            self.doubt()
            return cast(_T, self._provisional[question])
        if question in self._open:
            self.doubt()
            self._circles += 1
            return cast(_T, self._guesses.get(question, nothing))
        if len(self._open) > _MAX_DEPTH or self._steps > self._budget:
            self.doubt()
            self.has_met_a_limit = True
            return unknown
        if self._open:
            return self._work_out(question, work_out)
        circles, known, steps = self._circles, len(self._provisional), self._steps
        answer = self._work_out(question, work_out)
        if self._circles > circles and self._steps <= self._budget:
            self._guesses = dict(self._provisional.popitem() for _ in range(len(self._provisional) - known))
            self._steps = steps
            answer = self._work_out(question, work_out)
            self._guesses = {}
        return answer

    def _work_out(self, question: Hashable, work_out: Callable[[], _T]) -> _T:
        doubts = self._doubts
        self._steps += 1
        self._open.add(question)
        try:
            answer = work_out()
        finally:
            self._open.remove(question)
        (self._settled if self._doubts == doubts else self._provisional)[question] = answer
        return answer
