"""Read from a file without ever allocating for a size that its data does not back."""

from __future__ import annotations

import gzip
import io
import os
import pickle
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from jaxcompat._jax.host_buffers import LARGE, aligned_empty
from jaxcompat._pickling.record import OwnedBytes

_GZIP_MAGIC = b"\x1f"  # no pickle starts with it
# Nor with these.
_OTHER_FORMATS = {
    b"\x93": "a NumPy .npy file. Use numpy.load",
    b"P": "a zip archive, as numpy.savez and torch.save write. Use their own loader",
    b"\xfd": "compressed with xz. Pass a file from lzma.open",
    b"B": "compressed with bzip2. Pass a file from bz2.open",
}
_LARGEST_CHUNK = 64 << 20


def truncated() -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        "The data is empty or truncated: it ends before the pickle does. "
        "It may still be being written or copied; otherwise use another copy of it."
    )


class Source:
    def __init__(self, file: Any) -> None:
        self._file = file
        self.readline = file.readline

    def _remaining(self) -> int | None:
        file = self._file
        if isinstance(file, io.BytesIO):
            position = file.tell()
            end = file.seek(0, io.SEEK_END)
            return end - file.seek(position)
        if isinstance(getattr(file, "raw", file), io.FileIO):
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode):
                return int(status.st_size - file.tell())
        return None

    def _is_backed(self, size: int) -> bool:
        """False where only reading can tell, as with a pipe or gzip."""
        remaining = self._remaining()
        if remaining is not None and remaining < size:
            raise truncated()
        return remaining is not None

    def _chunks(self, size: int, first: int) -> list[bytes]:
        chunks: list[bytes] = []
        step = first
        while size:
            chunk = self._file.read(min(size, step))
            if not chunk:
                raise truncated()
            chunks.append(chunk)
            size -= len(chunk)
            step = max(step, min(2 * len(chunk), _LARGEST_CHUNK))
        return chunks

    def read(self, size: int) -> bytes:
        """Exactly `size` bytes."""
        return b"".join(self._chunks(size, size if size < LARGE or self._is_backed(size) else LARGE))

    def read_owned(self, size: int) -> OwnedBytes:
        chunks = (
            None if hasattr(self._file, "readinto") and self._is_backed(size) else self._chunks(size, LARGE)
        )
        result: OwnedBytes = aligned_empty((size,), "uint8").view(OwnedBytes)
        rest = result.data
        while rest:
            if chunks is None:
                count = self._file.readinto(rest)
            else:
                # Each chunk is freed as it lands, so the peak stays near one copy.
                count = len(chunks[0])
                rest[:count] = chunks.pop(0)
            if not count:
                raise truncated()
            rest = rest[count:]
        return result


@contextmanager
def reading(origin: Any) -> Iterator[Source]:
    """Opens a path or takes a file, and sees through gzip whatever the name."""
    with ExitStack() as stack:
        file = origin
        if isinstance(origin, (str, os.PathLike)):
            file = stack.enter_context(open(origin, "rb"))
        elif isinstance(origin, io.TextIOBase) or not hasattr(origin, "readline"):
            remedy = (
                "Use loads for bytes." if isinstance(origin, bytes) else "Give a path, or a file opened 'rb'."
            )
            raise TypeError(f"Cannot load from a {type(origin).__name__}. {remedy}")
        first = _first_byte(file)
        if first in _OTHER_FORMATS:
            raise pickle.UnpicklingError(f"The data is not a pickle. It seems to be {_OTHER_FORMATS[first]}.")
        if first != _GZIP_MAGIC:
            yield Source(file)
            return
        unzipped = stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb"))
        source = Source(unzipped)
        yield source
        unzipped.read(1)  # gzip compares its checksum only at the end


def _first_byte(file: Any) -> bytes:
    if hasattr(file, "peek"):
        return bytes(file.peek(1)[:1])
    if not (hasattr(file, "seekable") and file.seekable()):
        return b""
    position = file.tell()
    first = bytes(file.read(1))
    file.seek(position)
    return first
