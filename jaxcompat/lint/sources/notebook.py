"""A Jupyter notebook, read as one module so that names carry across its cells."""

from __future__ import annotations

import bisect
import codecs
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxcompat.lint.sources import magics
from jaxcompat.lint.sources.source import (
    LINE_END,
    Location,
    Source,
    Span,
    Unreadable,
    count_characters,
    split_lines,
    too_deep,
)

# Outputs make notebooks large.
MAX_NOTEBOOK_BYTES = 256 << 20
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Cell(NamedTuple):
    number: int
    first_line: int
    text: str


class Notebook(Source):
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data, self.problems = path, data, []
        self.encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        self._cells: list[_Cell] = []
        self.lines: list[str] = []
        self._python: list[magics.Line] = []
        for number, text in self._code_cells():
            self._cells.append(_Cell(number, len(self.lines) + 1, text))
            lines = split_lines(text if text.endswith(("\n", "\r")) else text + "\n")
            self.lines += lines
            self._python += self._as_python(number, [LINE_END.sub("\n", line) for line in lines])
        self._starts = [cell.first_line for cell in self._cells]
        self.text, self.code = "".join(self.lines), "".join(line.code for line in self._python)

    def _code_cells(self) -> list[tuple[int, str]]:
        try:
            self._json = self.data.decode(self.encoding)
            document = json.loads(self._json)
            kernel = (document.get("metadata") or {}).get("kernelspec") or {}
            language = kernel.get("language") or "python"
            cells = enumerate(document["cells"], 1)
            found = [
                (number, "".join(cell["source"])) for number, cell in cells if cell["cell_type"] == "code"
            ]
        except RecursionError:
            raise too_deep(self.path) from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise Unreadable(f"{self.path}: is not a notebook of format 4 ({cause})") from None
        return found if str(language).lower().startswith(("python", "ipython")) else []

    def _as_python(self, number: int, lines: list[str]) -> list[magics.Line]:
        try:
            return magics.to_python(lines)
        except SyntaxError as error:
            line = min(error.lineno or 1, len(lines))
            self.problems.append(f"{self.path}:cell {number}:{line}: cannot be parsed: {error.msg}")
        except (ValueError, RecursionError, MemoryError):
            self.problems.append(f"{self.path}:cell {number}: cannot be parsed, or is nested too deeply")
        return [magics.Line("\n")] * len(lines)

    def _column(self, line: int, byte_column: int) -> int:
        code, shift = self._python[line - 1]
        return shift + count_characters(code, byte_column)

    def locate(self, span: Span) -> Location:
        location = super().locate(span)
        cell = self._cells[bisect.bisect_right(self._starts, location.line) - 1]
        above = cell.first_line - 1
        return location._replace(
            cell=cell.number, line=location.line - above, end_line=location.end_line - above
        )

    def texts_by_title(self) -> dict[str, str]:
        return {f"{self.path}:cell {cell.number}": cell.text + "\n" for cell in self._cells}

    def _joined(self, lines: list[str]) -> Source:
        """Rewrites only the JSON strings that change."""
        raw = self._json
        cells = next(start for key, start, _ in _members(raw, raw.index("{")) if key == "cells")
        starts = [start for _, start, _ in _members(raw, cells)]
        for cell, end in reversed(list(zip(self._cells, [*self._starts[1:], len(lines) + 1]))):
            text = "".join(lines[cell.first_line - 1 : end - 1])
            if not cell.text.endswith(("\n", "\r")):
                text = text.removesuffix("\n")
            if text != cell.text:
                span = next(span for key, *span in _members(raw, starts[cell.number - 1]) if key == "source")
                raw = raw[: span[0]] + _respell(raw[span[0] : span[1]], text) + raw[span[1] :]
        return Notebook(self.path, raw.encode(self.encoding))


def _members(raw: str, start: int) -> Iterator[tuple[str | None, int, int]]:
    """(key, start, end) of each value in the JSON object or array that opens at `start`."""

    def skip(position: int) -> int:
        match = _BETWEEN.match(raw, position)
        return match.end() if match else position

    position = skip(start + 1)
    while raw[position] not in "]}":
        key = None
        if raw[start] == "{":
            key, position = _DECODER.raw_decode(raw, position)
            position = skip(position)
        end = _DECODER.raw_decode(raw, position)[1]
        yield key, position, end
        position = skip(end)


def _respell(old: str, text: str) -> str:
    """The JSON for a cell's new text, in the style of its old JSON."""

    def spell(part: str) -> str:
        return json.dumps(part, ensure_ascii=old.isascii())

    if not old.startswith("["):
        return spell(text)
    spans = [(start, end) for _, start, end in _members(old, 0)]
    known = {json.loads(old[start:end]): old[start:end] for start, end in spans}
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + (opening[1:] or " ")
    return opening + separator.join(known.get(line) or spell(line) for line in split_lines(text)) + closing
