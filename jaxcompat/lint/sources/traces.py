"""Match the events of a trace to the lines of a source, also after fixes have moved or changed them."""

from __future__ import annotations

import collections
import functools
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxcompat._base.trace_file import Event
from jaxcompat.lint.sources.notebook import Notebook
from jaxcompat.lint.sources.source import LINE_END, Source

# How far from its recorded number a line is looked for, and how alike an edited line must be.
_NEARBY_LINES, _SIMILARITY = 80, 0.75
# The file names that IPython and Jupyter give to cells.
_CELL = re.compile(r"<ipython-input-|ipykernel_\d+")


class Occurrence(NamedTuple):
    """An event, and where its line is now."""

    event: Event
    lines: range
    # Whether the line differs from the traced one, so that the event may no longer happen.
    is_changed: bool = False


class Trace:
    def __init__(self, events: Iterable[Event] = (), is_given: bool = False) -> None:
        self.events = list(dict.fromkeys(events))
        self.is_given = is_given or bool(self.events)
        self._by_file: dict[str, list[Event]] = collections.defaultdict(list)
        for event in self.events:
            self._by_file[os.path.basename(event.path)].append(event)
        self.occurrences = functools.cache(self._occurrences)

    def _occurrences(self, source: Source) -> list[Occurrence]:
        if source.origin:
            previous, lines = source.origin
            return list(_follow_edits(self.occurrences(previous), previous, lines))
        if isinstance(source, Notebook):
            return [
                found
                for event in self.events
                if _CELL.search(event.path)
                for found in _in_cells(event, source)
            ]
        events = self._by_file.get(os.path.basename(source.path), ())
        return [found for event in events if _is_from(event, source) if (found := _find(event, source))]


def _in_cells(event: Event, source: Source) -> Iterator[Occurrence]:
    """A cell runs under a made-up file name and counts its own lines, so only the text can match."""
    for number, line in enumerate(source.lines, 1):
        if line.strip() == event.source != "":
            yield Occurrence(event, range(number, number + 1))


def _is_from(event: Event, source: Source) -> bool:
    """The trace may come from another copy of the code, such as an installed one."""
    path = os.path.realpath(source.path)
    stem = path.removesuffix(".py").removesuffix(os.sep + "__init__")
    if event.module == "__main__" or stem.endswith(os.sep + event.module.replace(".", os.sep)):
        return True
    return os.path.realpath(event.path) == path


def _find(event: Event, source: Source) -> Occurrence | None:
    def distance(number: int) -> int:
        return abs(number - event.line)

    texts = {number: line.strip() for number, line in enumerate(source.lines, 1)}
    same = sorted((number for number in texts if texts[number] == event.source != ""), key=distance)
    if same and (len(same) == 1 or distance(same[0]) <= _NEARBY_LINES):
        return Occurrence(event, range(same[0], same[0] + 1))
    nearby = sorted((number for number in texts if distance(number) <= _NEARBY_LINES), key=distance)
    nearest = max(nearby, key=lambda number: similarity(event.source, texts[number]), default=0)
    if event.kind == "removed" and nearest and similarity(event.source, texts[nearest]) >= _SIMILARITY:
        return Occurrence(event, range(nearest, nearest + 1), is_changed=True)
    return None


def similarity(old: str, new: str) -> float:
    import difflib  # slow to import, and only edited lines need it

    return difflib.SequenceMatcher(None, old, new).ratio() if old else 0.0


def _follow_edits(found: list[Occurrence], old: Source, lines: list[str]) -> Iterator[Occurrence]:
    """`lines` holds what became of each line of `old`."""
    places, number, is_open = [], 1, False
    for text in lines if found else ():
        breaks = len(LINE_END.findall(text))
        is_open = not text.endswith(("\n", "\r")) if text else is_open
        places.append(range(number, number + breaks + is_open))  # empty for a deleted line
        number += breaks
    for event, before, is_changed in found:
        now = [line for each in before for line in places[each - 1]]
        is_kept = all(old.lines[each - 1] in lines[each - 1] for each in before)
        if now:
            yield Occurrence(event, range(now[0], now[-1] + 1), is_changed or not is_kept)
