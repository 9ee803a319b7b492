"""The comments that silence findings."""

from __future__ import annotations

import re
import tokenize

from jaxcompat.lint.sources.source import Source

_CODES = r"noqa\b(?:\s*:\s*([A-Z]+\d+(?:[\s,]+[A-Z]+\d+)*))?"
ON_LINE = re.compile(rf"#\s*{_CODES}", re.IGNORECASE)
_ON_FILE = re.compile(rf"#\s*(jaxcompat|flake8|ruff)\s*:\s*{_CODES}", re.IGNORECASE)


class Noqa:
    def __init__(self, source: Source) -> None:
        self._source = source
        # Finding the comments is slow, and only this word can make one count.
        self._comments = source.comments if "noqa" in source.code.lower() else {}
        matches = [match for comment in self._comments.values() if (match := _ON_FILE.match(comment))]
        # Another tool's blanket comment is about that tool's rules.
        self._on_file = [match[2] for match in matches if match[2] or match[1].lower() == "jaxcompat"]

    def silences(self, code: str, lines: range) -> bool:
        if self._comments:
            # A line that ends inside a string or with a backslash has its comment further down.
            ends = (
                each.start[0] for each in self._source.tokens if each.type in (tokenize.NEWLINE, tokenize.NL)
            )
            lines = range(lines.start, next((end for end in ends if end >= lines[-1]), lines[-1]) + 1)
        on_lines = [match[1] for line in lines for match in ON_LINE.finditer(self._comments.get(line, ""))]
        return any(
            not listed or code.startswith(tuple(re.findall(r"\w+", listed.upper())))
            for listed in self._on_file + on_lines
        )
