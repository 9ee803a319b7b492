"""Match the events of a trace to the lines of a source."""

from __future__ import annotations

import collections
import os
from collections.abc import Iterable

from jaxcompat._base.trace_file import Event
from jaxcompat.lint.files.source import Source


class Evidence:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._by_file: dict[str, list[Event]] = collections.defaultdict(list)
        for event in events:
            self._by_file[os.path.basename(event.path)].append(event)

    def lines(self, source: Source) -> dict[int, list[Event]]:
        """The trace may come from another copy of the code, or from before lines were added to it."""
        if not self._by_file:
            return {}
        path = os.path.realpath(source.path)
        stem = path.removesuffix(".py").removesuffix(os.sep + "__init__")
        found: dict[int, list[Event]] = collections.defaultdict(list)
        for event in self._by_file.get(os.path.basename(path), ()):
            is_module = event.module == "__main__" or stem.endswith(
                os.sep + event.module.replace(".", os.sep)
            )
            if is_module or os.path.realpath(event.path) == path:
                alike = [
                    number for number, text in enumerate(source.lines, 1) if text.strip() == event.source
                ]
                near = [number for number in alike if abs(number - event.line) <= 20] or alike[
                    : len(alike) == 1
                ]
                if near:
                    found[min(near, key=lambda number: abs(number - event.line))].append(event)
        return found
