"""A Jupyter notebook, read as one module so that names carry across its cells."""

from __future__ import annotations

import bisect
import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxcompat.lint.files.source import LINE_END, MAX_BYTES, Source, parse, read_bytes, split_lines, too_deep
from jaxcompat.lint.findings import Location, Unreadable

# Outputs make notebooks large.
MAX_NOTEBOOK_BYTES = 256 << 20
_PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun", "debug")
_MAGIC = re.compile(
    r"\s*(?:[%!?]|[\w.]+\?+\s*$|(?:pip|conda|cd|ls|cat|pwd|mkdir|rm|env|run|load_ext|matplotlib)\s)"
)
_CAPTURED_MAGIC = re.compile(r"(\s*[\w., ]+=\s*)[%!]")
_TIMED = re.compile(r"(\s*)(%time(?:it)? +)(?!-)")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def load(path: str, data: bytes | None = None) -> Source:
    """A Python file or a notebook, by its name."""
    if path.endswith(".ipynb"):
        return Notebook(path, read_bytes(path, MAX_NOTEBOOK_BYTES) if data is None else data)
    return Source(path, read_bytes(path, MAX_BYTES) if data is None else data)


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
        code: list[str] = []
        for number, text in self._code_cells():
            self._cells.append(_Cell(number, len(self.lines) + 1, text))
            lines = split_lines(text if text.endswith(("\n", "\r")) else text + "\n")
            self.lines += lines
            code += self._as_python(number, [LINE_END.sub("\n", line) for line in lines])
        self._starts = [cell.first_line for cell in self._cells]
        self.text, self.code = "".join(self.lines), "".join(code)

    def _code_cells(self) -> list[tuple[int, str]]:
        try:
            self._json = self.data.decode(self.encoding)
            document = json.loads(self._json)
            metadata = document.get("metadata", {})
            language = metadata.get("kernelspec", {}).get("language", "python")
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

    def _as_python(self, number: int, lines: list[str]) -> list[str]:
        """The cell with its magics masked, line for line."""
        blank = ["\n"] * len(lines)
        magic = re.match(r"\s*%%(\w+)", "".join(lines))
        if magic and magic[1] not in _PYTHON_CELL_MAGICS:
            return blank
        # Only a line that Python stumbles over is a magic: "% total" may well continue an expression.
        while True:
            try:
                parse("".join(lines))
                return lines
            except SyntaxError as error:
                line = min(error.lineno or 1, len(lines))
                # A quote or a bracket in a shell command makes Python stumble further down.
                masked = any(_mask(lines, index) for index in range(line - 1, -1, -1))
                if not masked:
                    self.problems.append(f"{self.path}:cell {number}:{line}: cannot be parsed: {error.msg}")
                    return blank
            except (ValueError, RecursionError, MemoryError):
                self.problems.append(f"{self.path}:cell {number}: cannot be parsed, or is nested too deeply")
                return blank

    def locate(self, node: Any) -> Location:
        location = super().locate(node)
        cell = self._cells[bisect.bisect_right(self._starts, location.line) - 1]
        return location._replace(cell=cell.number, line=location.line - cell.first_line + 1)

    def shown(self) -> dict[str, str]:
        return {f"{self.path}:cell {cell.number}": cell.text + "\n" for cell in self._cells}

    def with_lines(self, lines: list[str]) -> Source:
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


def _mask(lines: list[str], index: int) -> bool:
    line = lines[index]
    timed, captured = _TIMED.match(line), _CAPTURED_MAGIC.match(line)
    if timed:
        # The same width, so that columns hold.
        lines[index] = timed[1] + "if 1:".ljust(len(timed[2])) + line[timed.end() :]
        return True
    if not captured and not _MAGIC.match(line):
        return False
    lines[index] = f"{captured[1]}None\n" if captured else line[: len(line) - len(line.lstrip())] + "pass\n"
    while line.endswith("\\\n") and index + 1 < len(lines):
        index += 1
        line, lines[index] = lines[index], "\n"
    return True


def _members(raw: str, start: int) -> Iterator[tuple[Any, int, int]]:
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
