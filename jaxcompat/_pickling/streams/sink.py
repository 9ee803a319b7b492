"""Open a dump's destination, and write all of the bytes to it."""

from __future__ import annotations

import errno
import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, Union

from jaxcompat._base import atomic

# gzip holds all that it is given at once.
_CHUNK = 16 << 20


class Writable(Protocol):
    """An open binary file, or anything else that takes bytes."""

    def write(self, data: Any, /) -> object: ...


Destination = Union[str, "os.PathLike[str]", Writable]


class Sink:
    """Writes in bounded chunks, and goes on where a stream takes only part of one."""

    def __init__(self, file: Writable) -> None:
        self._file = file

    def write(self, data: bytes | memoryview) -> None:
        while data:
            chunk = data if len(data) <= _CHUNK else memoryview(data)[:_CHUNK]
            written = self._file.write(chunk)
            if written == 0 or (written is None and isinstance(self._file, io.RawIOBase)):
                raise BlockingIOError(errno.EAGAIN, "The stream takes no more data. Dump to one that blocks.")
            # A writer that reports no count has taken everything.
            count = written if type(written) is int and 0 < written < len(chunk) else len(chunk)
            data = memoryview(data)[count:] if count < len(data) else b""


@contextmanager
def writing(destination: Destination, sync: bool) -> Iterator[Sink]:
    """Takes an open file as it is. A path is replaced atomically, and compressed if it ends in ".gz"."""
    if not isinstance(destination, (str, os.PathLike)):
        if isinstance(destination, io.TextIOBase) or not hasattr(destination, "write"):
            kind = type(destination).__name__
            raise TypeError(f"Cannot dump to a {kind}. Give a path, or a file opened with 'wb'.")
        yield Sink(destination)
        return
    with atomic.replacing(destination, sync) as file:
        if os.fsdecode(destination).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 4, file, mtime=0) as compressed:
                yield Sink(compressed)
        else:
            yield Sink(file)
