"""Edits to a source's text, and the imports that they need."""

from __future__ import annotations

import ast
import bisect
import itertools
import re
from typing import Any, NamedTuple

from jaxcompat.lint.files.source import LINE_END, Source
from jaxcompat.lint.fixes.bindings import Bindings


class Edit(NamedTuple):
    """Offsets into `Source.text`."""

    start: int
    end: int
    text: str


class Editor:
    def __init__(self, source: Source) -> None:
        self.source, self.text = source, source.text
        self._starts: list[int] = [0, *itertools.accumulate(map(len, source.lines))]
        self.bindings = Bindings(source.tree)
        self._edits: list[Edit] = []
        # The first line that needs each new import: of the fix in the making, and of those accepted.
        self._wanted: dict[str, int] = {}
        self._imports: dict[str, int] = {}

    def start(self, node: Any) -> int:
        return self.line_start(node.lineno) + self.source.column(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self.line_start(node.end_lineno) + self.source.column(node.end_lineno, node.end_col_offset)

    def line_start(self, line: int) -> int:
        return self._starts[line - 1]

    def newline(self, line: int) -> str:
        match = LINE_END.search(self.source.lines[line - 1]) or LINE_END.search(self.text)
        return match[0] if match else "\n"

    def of(self, node: Any) -> str:
        return self.text[self.start(node) : self.end(node)]

    def is_placed(self, node: ast.expr) -> bool:
        """Before Python 3.12, nodes inside an f-string may have wrong positions."""
        try:
            return ast.dump(ast.parse(f"({self.of(node)})", mode="eval").body) == ast.dump(node)
        except (SyntaxError, ValueError, IndexError):
            return False

    def put(self, start: int, end: int, text: str) -> Edit:
        # As in `return(a + b).copy()`.
        touches = start and re.fullmatch(r"\w\w", self.text[start - 1] + text[:1])
        return Edit(start, end, f" {text}" if touches else text)

    def name(self, dotted: str, node: Any) -> str:
        """How to spell a name from JAX, NumPy or typing at `node`. An import is added if one is needed."""
        spelling, statement = self.bindings.spell(dotted, node.lineno)
        if statement:
            self._wanted[statement] = node.lineno
        return spelling

    def accept(self, edits: list[Edit] | None) -> bool:
        """Takes one fix's edits, unless they touch another's. Then the next pass will get to them."""
        wanted, self._wanted = self._wanted, {}
        if not edits:
            return False
        for edit in edits:
            position = bisect.bisect(self._edits, edit)
            for other in self._edits[max(position - 1, 0) : position + 1]:
                if other.start <= edit.end and edit.start <= other.end:
                    return False
        for edit in edits:
            bisect.insort(self._edits, edit)
        for statement, line in wanted.items():
            self._imports[statement] = min(line, self._imports.get(statement, line))
        return True

    def result(self) -> Source:
        # An entry for each old line, so that a notebook can tell its cells apart.
        lines = [""] * len(self.source.lines)
        position = 0
        for edit in [*self._edits, Edit(len(self.text), 0, "")]:
            while position < edit.start:
                index = bisect.bisect(self._starts, position) - 1
                stop = min(edit.start, self._starts[index + 1])
                lines[index] += self.text[position:stop]
                position = stop
            lines[min(bisect.bisect(self._starts, edit.start), len(lines)) - 1] += edit.text
            position = max(position, edit.end)
        for statement, needed_at in sorted(self._imports.items()):
            line, after = self.bindings.import_place(needed_at)
            # A cell magic must stay first.
            after = after or self.source.lines[line - 1].startswith("%%")
            added = statement + self.newline(line)
            lines[line - 1] = lines[line - 1] + added if after else added + lines[line - 1]
        return self.source.with_lines(lines)
