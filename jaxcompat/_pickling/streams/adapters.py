"""Make a pipe and a compressed file behave as a plain file does."""

from __future__ import annotations

import io
import zlib
from collections.abc import Callable
from typing import IO, Any

from jaxcompat._pickling.errors import damaged, past_limit, truncated

_CHUNK = 1 << 20
# Data that is wanted out of order more often than this is decompressed into a temporary file.
_MOST_REWINDS = 3
# What a safe load lets compressed data grow to. gzip itself cannot reach this ratio.
FREE_EXPANSION = 256 << 20
EXPANSION_RATIO = 1100


class Pipe:
    """A stream that can go back as far as `kept` reaches. It never reads ahead: more pickles may follow."""

    def __init__(self, stream: IO[bytes], kept: IO[bytes]) -> None:
        self._stream, self._kept = stream, kept
        self._position = self._kept_size = 0
        self.is_keeping = True

    def read(self, size: int) -> bytes:
        return self._advance(
            self._kept.read(size) if self._has_kept() else self._keep(self._stream.read(size))
        )

    def readline(self) -> bytes:
        line = self._kept.readline() if self._has_kept() else b""
        return self._advance(line if line.endswith(b"\n") else line + self._keep(self._stream.readline()))

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self._position = self._kept.seek(min(position, self._kept_size))
        while self._position < position:
            if not self.read(min(position - self._position, _CHUNK)):
                raise truncated()

    def _has_kept(self) -> bool:
        return self._position < self._kept_size

    def _keep(self, data: bytes) -> bytes:
        if self.is_keeping:
            self._kept_size += self._kept.write(data)
        return data

    def _advance(self, data: bytes) -> bytes:
        self._position += len(data)
        return data


def decompressor_for(head: bytes) -> Callable[[Any], io.BufferedIOBase] | None:
    """What opens the data that starts with these two bytes, or None if it is not compressed."""
    module = {b"\x1f\x8b": "gzip", b"BZ": "bz2", b"\xfd7": "lzma"}.get(head[:2])
    # Some builds of Python lack one of these, so each is imported only for its own files.
    return None if module is None else __import__(module).open


class Decompressed(io.RawIOBase):
    """The contents of a compressed file. Going back means decompressing it again from the start."""

    def __init__(self, file: Any, decompressor: Callable[[Any], io.BufferedIOBase], limited: bool) -> None:
        self._file, self._start, self._decompressor = file, file.tell(), decompressor
        self._limited, self._is_checked = limited, False
        self._contents: IO[bytes] | io.BufferedIOBase = decompressor(file)
        self._position = self._rewinds = self._stored_size = 0
        self._unpacked: IO[bytes] | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        if position < self._position and self._unpacked is None:
            self._rewind()
        if self._unpacked is not None:
            self._position = self._unpacked.seek(position)
        while self._position < position:
            if not self._read(position - self._position):
                raise truncated()
        return position

    def _rewind(self) -> None:
        self.check()
        self.stored_size()
        self._file.seek(self._start)
        self._contents, self._position = self._decompressor(self._file), 0
        self._rewinds += 1
        if self._rewinds > _MOST_REWINDS:
            import tempfile

            self._unpacked = tempfile.TemporaryFile()  # noqa: SIM115
            while data := self._contents.read(_CHUNK):
                self._unpacked.write(data)
            self._contents = self._unpacked

    def close(self) -> None:
        self._contents.close()
        super().close()

    def check(self) -> None:
        """Reads on to the end, where the format compares its own checksum."""
        while not self._is_checked:
            self._read(_CHUNK)

    def _read(self, size: int) -> bytes:
        try:
            data = self._contents.read(min(size, _CHUNK))
        except EOFError:
            raise truncated() from None
        except Exception as error:
            is_bad_data = isinstance(error, zlib.error) or type(error).__name__ == "LZMAError"
            if is_bad_data or (isinstance(error, OSError) and error.errno is None):
                raise damaged(f"decompressing it failed ({error})") from error
            raise
        self._position += len(data)
        self._is_checked |= not data
        if self._limited and self._position > FREE_EXPANSION + EXPANSION_RATIO * self.stored_size():
            raise past_limit(f"it expands more than {EXPANSION_RATIO} times", "decompress it first")
        return data

    def stored_size(self) -> int:
        """How many compressed bytes have been read."""
        self._stored_size = max(self._stored_size, self._file.tell() - self._start)
        return self._stored_size
