"""Match the events of a trace to the lines of a source."""

from __future__ import annotations

import collections
import os
from collections.abc import Iterable

from jaxcompat._base.trace_file import Event
from jaxcompat.lint.sources.source import Source

_NEARBY_LINES = 20


class Trace:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._by_file: dict[str, list[Event]] = collections.defaultdict(list)
        for event in events:
            self._by_file[os.path.basename(event.path)].append(event)

    def events_by_line(self, source: Source) -> dict[int, list[Event]]:
        """What happened on each line. The trace may come from another copy of the code, or an older one."""
        if not self._by_file:
            return {}
        path = os.path.realpath(source.path)
        stem = path.removesuffix(".py").removesuffix(os.sep + "__init__")
        found: dict[int, list[Event]] = {}
        for event in self._by_file.get(os.path.basename(path), ()):
            is_module = event.module == "__main__" or stem.endswith(
                os.sep + event.module.replace(".", os.sep)
            )
            if not is_module and os.path.realpath(event.path) != path:
                continue
            alike = [number for number, text in enumerate(source.lines, 1) if text.strip() == event.source]
            nearest = min(alike, key=lambda number: abs(number - event.line), default=0)
            if len(alike) == 1 or (alike and abs(nearest - event.line) <= _NEARBY_LINES):
                found.setdefault(nearest, []).append(event)
        return found
