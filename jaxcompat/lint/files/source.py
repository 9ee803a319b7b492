"""A Python file: its lines, its syntax tree, and the way back to its bytes."""

from __future__ import annotations

import ast
import codecs
import functools
import io
import os
import re
import stat
import symtable
import sys
import tokenize
import warnings
from typing import Any

from jaxcompat.lint.findings import Location, Unreadable

MAX_BYTES = 32 << 20
# Only these end a line of Python. `str.splitlines` would also cut at a form feed.
LINE_END = re.compile(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as invalid escapes, which are not our subject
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

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        # Parts of the file that could not be checked, while the rest could.
        self.problems: list[str] = []
        try:
            self.encoding = _encoding(data)
            self.text = data.decode(self.encoding)
        except (SyntaxError, UnicodeDecodeError, LookupError) as error:
            raise Unreadable(f"{path}: cannot be decoded: {error}. Save it as UTF-8.") from None
        self.code = LINE_END.sub("\n", self.text) if "\r" in self.text else self.text

    @functools.cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @functools.cached_property
    def tree(self) -> ast.Module:
        return self._parse()

    def check_syntax(self) -> None:
        """Raises as `tree` does, and keeps no tree that nothing needs."""
        if "tree" not in vars(self) and not self.is_surely_valid():
            self._parse()

    def is_surely_valid(self) -> bool:
        """The same parser, a quarter quicker than building a tree. It is stricter, so it only acquits."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                symtable.symtable(self.code, self.path, "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return True

    def _parse(self) -> ast.Module:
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
    def comments(self) -> dict[int, str]:
        tokens = tokenize.generate_tokens(io.StringIO(self.code).readline)
        try:
            return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
        except (tokenize.TokenError, SyntaxError):
            return dict(enumerate(self.lines, 1))

    def column(self, line: int, byte_offset: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        text = self.lines[line - 1]
        if text.isascii():
            return byte_offset
        return len(text.encode("utf-8", "surrogatepass")[:byte_offset].decode("utf-8", "ignore"))

    def locate(self, node: Any) -> Location:
        line = min(node.lineno, len(self.lines))
        text = self.lines[line - 1].rstrip("\r\n")
        return Location(self.path, None, line, self.column(line, node.col_offset) + 1, text)

    def with_lines(self, lines: list[str]) -> Source:
        """`lines` has an entry for each of `self.lines`, which may now hold several lines or none."""
        if self.text.encode(self.encoding) != self.data:
            raise Unreadable(f"{self.path}: cannot be fixed: {self.encoding} would not keep its other bytes")
        return Source(self.path, "".join(lines).encode(self.encoding))

    def shown(self) -> dict[str, str]:
        """The text that a diff shows, by title."""
        return {self.path: self.text}


def _encoding(data: bytes) -> str:
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    # tokenize would refuse a first line that is itself in the encoding that it declares.
    head = data[:4096].decode("ascii", "ignore")
    return tokenize.detect_encoding(
        io.BytesIO("\n".join(LINE_END.split(head, maxsplit=2)).encode()).readline
    )[0]
