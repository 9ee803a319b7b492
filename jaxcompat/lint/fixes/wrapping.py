"""Break the lines that fixes made too long, at brackets and commas, as black would."""

from __future__ import annotations

import ast
import re
import tokenize
from collections.abc import Iterator

from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.fixes import style
from jaxcompat.lint.sources.source import Source

_FROM_IMPORT = re.compile(r"(\s*from [\w.]+ import )([\w, ]+)")


def wrap(original: Source, fixed: Module) -> Source:
    source, limit, old = fixed.source, style.line_length(original), set(original.lines)
    long = {n for n, line in enumerate(source.lines, 1) if len(line.rstrip()) > limit and line not in old}
    if not long or type(source) is not Source:  # a notebook's lines are not all Python
        return source
    lines, unit = list(source.lines), style.indent(fixed)
    for number, line in _lines(source, long):
        text = lines[number - 1].rstrip("\r\n")
        comment = source.comments.get(number, "")
        code = text.removesuffix(comment).rstrip()
        parts = list(line.split(code, len(style.margin(code)), len(code), style.margin(code), unit, limit))
        if (names := _FROM_IMPORT.fullmatch(code)) and len(code) > limit:
            inner = [f"{style.margin(code)}{unit}{name.strip()}," for name in names[2].split(",")]
            parts = [f"{names[1]}(", *inner, f"{style.margin(code)})"]
        lines[number - 1] = source.newline(number).join(parts) + lines[number - 1][len(code) :]
    wrapped = source.with_lines(lines)
    return wrapped if ast.dump(wrapped.parse()) == ast.dump(fixed.tree) else source


class _Line:
    """Where one line can be broken."""

    def __init__(self, depth: int) -> None:
        self.is_in_brackets = depth > 0
        # The columns of each pair of brackets that opens and closes on the line.
        self.pairs: list[tuple[int, int]] = []
        self.commas: list[int] = []
        self.operators: list[int] = []

    def split(self, text: str, start: int, end: int, margin: str, unit: str, limit: int) -> Iterator[str]:
        """The lines for `text[start:end]`."""
        inside = [pair for pair in self.pairs if start <= pair[0] and pair[1] < end]

        def is_outermost(column: int) -> bool:
            return start < column < end and not any(first < column < last for first, last in inside)

        def line(first: int, last: int, indent: str = margin) -> Iterator[str]:
            return self.split(text, first, last, indent, unit, limit)

        whole = margin + text[start:end].strip()
        cuts = [column for column in self.commas if is_outermost(column)]
        cuts = cuts or [column for column in self.operators if is_outermost(column) and column > start + 1]
        pairs = [
            pair for pair in inside if pair[1] > pair[0] + 1 and not any(a < pair[0] < b for a, b in inside)
        ]
        if len(whole) <= limit:
            yield whole
        elif cuts and (self.is_in_brackets or any(a < start and end <= b for a, b in self.pairs)):
            for first, last in zip([start, *cuts], [*cuts, end]):
                yield from line(first, last)
        elif pairs:
            first, last = max(pairs, key=lambda pair: pair[1] - pair[0])
            yield from line(start, first + 1)
            yield from line(first + 1, last, margin + unit)
            yield from line(last, end)
        else:
            yield whole


def _lines(source: Source, wanted: set[int]) -> Iterator[tuple[int, _Line]]:
    found: dict[int, _Line] = {}
    opened: list[tuple[int, int]] = []
    strings = 0
    for token in source.tokens:
        kind, (number, column) = tokenize.tok_name[token.type], token.start
        # Since Python 3.12 an f-string has tokens of its own, and it must stay on one line.
        strings += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        if token.end[0] != number:
            wanted = wanted - set(range(number, token.end[0] + 1))
        if strings or kind not in ("OP", "NAME"):
            continue
        line = found.setdefault(number, _Line(len(opened)))
        if token.string in "([{":
            opened.append(token.start)
        elif token.string in ")]}":
            first = opened.pop()
            line.pairs += [(first[1], column)] * (first[0] == number)
            line.is_in_brackets &= bool(opened) or not token.line[column + 1 :].strip(" :\n")
        elif token.string == ",":
            line.commas.append(column + 1)
        elif token.string in ("and", "or", "if", "else", "for"):
            line.operators.append(column)
    yield from ((number, found[number]) for number in sorted(wanted & found.keys()))
