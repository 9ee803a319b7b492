"""A Python file: its lines, its syntax tree, and the way back to its bytes."""

from __future__ import annotations

import ast
import bisect
import functools
import io
import itertools
import os
import re
import stat
import sys
import tokenize
import warnings
from typing import NamedTuple, Union

from jaxcompat._base.atomic import replacing

MAX_BYTES = 32 << 20
# Only these end a line of Python. `str.splitlines` would also cut at a form feed.
LINE_END = re.compile(r"\r\n|\r|\n")

# The nodes that have a position on every supported Python.
Placed = Union[ast.expr, ast.stmt, ast.keyword]


class Unreadable(Exception):
    """A file that could not be checked or fixed. The message names it and the cause."""


class Span(NamedTuple):
    """Offsets into `Source.text`."""

    start: int
    end: int

    def holds(self, other: Span) -> bool:
        return self.start <= other.start and other.end <= self.end


class Location(NamedTuple):
    """Everything counts from 1, and the end is exclusive. In a notebook, lines count within the cell."""

    path: str
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    # The whole of the first line.
    text: str

    def __str__(self) -> str:
        cell = "" if self.cell is None else f":cell {self.cell}"
        return f"{self.path}{cell}:{self.line}:{self.column}"


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as invalid escapes, which are for other linters to report
        return ast.parse(code)


def read_bytes(path: str, limit: int) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(f"{path}: is not a regular file")
        if status.st_size > limit:
            raise Unreadable(f"{path}: is larger than the limit of {limit >> 20} MiB")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Unreadable(f"{path}: cannot be read: {error.strerror}") from None


def too_deep(path: str) -> Unreadable:
    return Unreadable(f"{path}: is nested deeper than the limit of about 200 brackets or 1,000 operators")


class Source:
    """`text` is what the user wrote. `code` is what is parsed: the same lines, each ending in LF."""

    # For an edited source: the source that it came from, and what became of each of that one's lines.
    origin: tuple[Source, list[str]] | None = None

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        # Parts of the file that could not be checked, while the rest could.
        self.problems: list[str] = []
        try:
            # Python allows a coding comment to be in its own encoding, and tokenize does not.
            head = data[:2000].decode("utf-8", "replace").encode().splitlines(keepends=True)
            self.encoding, _ = tokenize.detect_encoding(iter(head).__next__)
            self.text = data.decode(self.encoding)
        except (SyntaxError, UnicodeDecodeError, LookupError) as error:
            raise Unreadable(f"{path}: cannot be decoded: {error}. Save it as UTF-8.") from None
        self.code = LINE_END.sub("\n", self.text) if "\r" in self.text else self.text

    @functools.cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @functools.cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and then that of the end."""
        return [0, *itertools.accumulate(map(len, self.lines))]

    def parse(self) -> ast.Module:
        try:
            return parse(self.code)
        except SyntaxError as error:
            if "too many" in error.msg:
                raise too_deep(self.path) from None
            python = "{}.{}".format(*sys.version_info)
            where = f"{self.path}:{error.lineno or 1}:{error.offset or 1}"
            raise Unreadable(f"{where}: cannot be parsed as Python {python}: {error.msg}") from None
        except ValueError as error:
            raise Unreadable(f"{self.path}: cannot be parsed: {error}") from None
        except (RecursionError, MemoryError):
            raise too_deep(self.path) from None

    @functools.cached_property
    def tokens(self) -> list[tokenize.TokenInfo]:
        try:
            return list(tokenize.generate_tokens(io.StringIO(self.code).readline))
        except (tokenize.TokenError, SyntaxError) as error:
            raise Unreadable(f"{self.path}: cannot be split into tokens: {error.args[0]}") from None

    @functools.cached_property
    def comments(self) -> dict[int, str]:
        """By line."""
        return {token.start[0]: token.string for token in self.tokens if token.type == tokenize.COMMENT}

    def span(self, node: Placed) -> Span:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return Span(self._offset(node.lineno, node.col_offset), end)

    def _offset(self, line: int, byte_column: int) -> int:
        line = min(line, len(self.lines))
        return self.line_starts[line - 1] + self._column(line, byte_column)

    def _column(self, line: int, byte_column: int) -> int:
        return count_characters(self.lines[line - 1], byte_column)

    def line_at(self, offset: int) -> int:
        return min(bisect.bisect(self.line_starts, offset), len(self.lines))

    def newline(self, line: int) -> str:
        match = LINE_END.search(self.lines[line - 1]) or LINE_END.search(self.text)
        return match[0] if match else "\n"

    def locate(self, span: Span) -> Location:
        first, last = map(self.line_at, span)
        column, end_column = span.start - self.line_starts[first - 1], span.end - self.line_starts[last - 1]
        text = self.lines[first - 1].rstrip("\r\n")
        return Location(self.path, None, first, column + 1, last, end_column + 1, text)

    def with_lines(self, lines: list[str]) -> Source:
        """The edited file. `lines` has an entry for each old line, which may now hold several or none."""
        edited = self._joined(lines)
        edited.origin = self, lines
        return edited

    def _joined(self, lines: list[str]) -> Source:
        if self.text.encode(self.encoding) != self.data:
            raise Unreadable(f"{self.path}: cannot be fixed: {self.encoding} would not keep its other bytes")
        return Source(self.path, "".join(lines).encode(self.encoding))

    def texts_by_title(self) -> dict[str, str]:
        """What a diff compares."""
        return {self.path: self.text}


def overwrite(old: Source, new: Source) -> None:
    try:
        with open(old.path, "rb") as file:
            if file.read() != old.data:
                raise Unreadable(f"{old.path}: changed while it was being checked, and was left as it is")
        with replacing(old.path) as replacement:
            replacement.write(new.data)
    except OSError as error:
        raise Unreadable(f"{old.path}: cannot be written: {error.strerror}") from None


def count_characters(line: str, byte_count: int) -> int:
    """How many characters the first bytes of a line hold. `ast` counts columns in UTF-8 bytes."""
    if line.isascii():
        return byte_count
    return len(line.encode("utf-8", "surrogatepass")[:byte_count].decode("utf-8", "ignore"))
