"""Open what is to be loaded, and read from it without allocating for a size that its data does not back."""

from __future__ import annotations

import io
import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Protocol, Union

import numpy as np

from jaxcompat._jax.host_buffers import ALIGNMENT, LARGE, aligned_empty
from jaxcompat._jax.types import HostArray
from jaxcompat._pickling.errors import damaged, truncated
from jaxcompat._pickling.streams import other_formats
from jaxcompat._pickling.streams.adapters import Decompressed, Pipe, decompressor_for
from jaxcompat._pickling.streams.checksum import WORTH_A_THREAD, Checksum

# Large data is read in steps of this size, so that one step is summed while the next is read.
STEP = 4 << 20


class Readable(Protocol):
    """An open binary file, or anything else that gives bytes."""

    def read(self, size: int, /) -> bytes: ...

    def readline(self) -> bytes: ...


Input = Union[str, "os.PathLike[str]", Readable]


class Source:
    """Exact reads from a binary file: each gives all that was asked for, or raises UnpicklingError."""

    def __init__(self, file: Any, revisits: bool = False, numpy_format: str | None = None) -> None:
        self.file, self.numpy_format = file, numpy_format
        self.start: int = file.tell()
        self._end = _size_of(file)
        # Whether data may be skipped, to be read later or never.
        self.defers = revisits or self.has_random_access
        # Where reading goes on, while the file is elsewhere for `visit`.
        self._resume_at: int | None = None

    @property
    def has_random_access(self) -> bool:
        return self._end is not None

    def remaining(self) -> int:
        """How many bytes are left, if there is random access."""
        return (self._end or 0) - self.tell()

    def stored_size(self) -> int:
        """How much of the data has been read, in the bytes that it takes on disk."""
        raw = getattr(self.file, "raw", None)
        return raw.stored_size() if isinstance(raw, Decompressed) else self.tell() - self.start

    def tell(self) -> int:
        return int(self.file.tell()) if self._resume_at is None else self._resume_at

    def seek(self, position: int) -> None:
        self._resume_at = None
        self.file.seek(position)

    def stop_keeping(self) -> None:
        """Says that the first bytes have been looked at, so that a pipe need keep no more of them."""
        if isinstance(self.file, Pipe) and not self.defers:
            self.file.is_keeping = False

    def resume(self) -> None:
        """Puts the file back where reading stopped for a `visit`."""
        if self._resume_at is not None:
            self.seek(self._resume_at)

    def visit(self, position: int) -> None:
        """Lets `fill` and `read_buffer` read from `position`. Any other read goes on as if they had not."""
        self._resume_at = self.tell()
        self.file.seek(position)

    def read(self, size: int) -> bytes:
        self.resume()
        if size >= LARGE and not self._check_size(size):
            return self.read_buffer(size).tobytes()
        if size < 0:
            raise damaged("a value has a negative size")
        data: bytes = self.file.read(size)
        while len(data) < size:
            data += self._read_some(size - len(data))
        return data

    def read_up_to(self, size: int) -> bytes:
        """Like `read`, where the end of the data is no error."""
        self.resume()
        return bytes(self.file.read(size))

    def peek(self, size: int) -> bytes:
        """Up to `size` of the next bytes, left unread. Nothing if the source could not give them again."""
        position = self.tell()
        if not self.defers and isinstance(self.file, Pipe):
            return b""
        data = self.read_up_to(size)
        self.seek(position)
        return data

    def readline(self) -> bytes:
        self.resume()
        line: bytes = self.file.readline()
        if not line.endswith(b"\n"):
            raise truncated()
        return line

    def readinto(self, buffer: Any) -> int:
        self.resume()
        self.fill(memoryview(buffer))
        return len(buffer)

    def skip(self, size: int) -> None:
        self.resume()
        self._check_size(size)
        if size >= 2**62:
            raise truncated()
        self.seek(self.tell() + size)

    def read_buffer(self, size: int, checksum: Checksum | None = None) -> HostArray:
        """Bytes that nobody else holds. Large ones are aligned, so that a CPU array can keep them."""
        buffer = np.empty(size, np.uint8) if size < LARGE else self._allocate(size)
        self.fill(buffer.data, checksum)
        return buffer

    def fill(self, buffer: memoryview, checksum: Checksum | None = None) -> None:
        size = WORTH_A_THREAD * min(len(buffer) // (4 * WORTH_A_THREAD) + 1, STEP // WORTH_A_THREAD)
        for start in range(0, len(buffer), size):
            rest = step = buffer[start : start + size]
            while rest:
                rest = rest[self._read_some_into(rest) :]
            if checksum is not None:
                checksum.add(step)

    def _read_some(self, size: int) -> bytes:
        data: bytes = self.file.read(size)
        if not data:
            raise truncated()
        return data

    def _read_some_into(self, buffer: memoryview) -> int:
        if hasattr(self.file, "readinto") and (count := self.file.readinto(buffer)):
            return int(count)
        data = self._read_some(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _check_size(self, size: int) -> bool:
        """Whether the data is known to have `size` more bytes. Of a stream, only reading can tell."""
        if self._end is not None and self.file.tell() + size > self._end:
            raise truncated()
        return self._end is not None

    def _allocate(self, size: int) -> HostArray:
        if self._check_size(size):
            buffer = aligned_empty((size + ALIGNMENT,), "uint8")
            # AMD's processors copy at a third of their speed to a few bytes further on within a page.
            is_slow = 0 < (buffer.ctypes.data - self.file.tell()) % mmap.PAGESIZE < ALIGNMENT
            return buffer[ALIGNMENT:] if is_slow else buffer[:size]
        try:
            # These pages take no memory until data arrives to fill them.
            return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
        except (OSError, OverflowError):
            for _ in range(min(size, 2**62) // STEP):
                self.fill(memoryview(bytearray(STEP)))
            raise MemoryError(f"The data holds a value of {size:,} bytes.") from None


def _size_of(file: Any) -> int | None:
    """The size of a file in memory or on disk, in which a seek costs next to nothing."""
    if isinstance(file, io.BytesIO):
        position, end = file.tell(), file.seek(0, io.SEEK_END)
        file.seek(position)
        return end
    if isinstance(getattr(file, "raw", file), io.FileIO):
        status = os.fstat(file.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else None
    return None


@contextmanager
def reading(origin: Input, revisits: bool = False, limited: bool = False) -> Iterator[Source]:
    """Opens a path or takes a file, and sees through gzip, bzip2 and xz whatever the name.

    With `revisits` the source can go back, even in a pipe. `limited` bounds what compressed data grows to.
    """
    with ExitStack() as stack:
        given = _open(origin, stack)
        file = given if _is_seekable(given) else Pipe(given, _storage(revisits, stack))
        head = _head(given, file)
        numpy_format = other_formats.numpy_format(head)
        decompressor = decompressor_for(head)
        if decompressor is None:
            source = Source(file, revisits, numpy_format)
            yield source
            source.resume()
            if _is_decompressing(given):
                given.peek(1)  # it compares its checksum only on seeing its end
            return
        if isinstance(file, Pipe):
            file.is_keeping = revisits
        contents = Decompressed(file, decompressor, limited)
        buffered = stack.enter_context(io.BufferedReader(contents))
        head = buffered.peek(other_formats.HEAD_SIZE)[: other_formats.HEAD_SIZE]
        yield Source(buffered, revisits, other_formats.numpy_format(head))
        contents.check()


def _open(origin: Input, stack: ExitStack) -> Any:
    if isinstance(origin, (str, os.PathLike)):
        if os.path.isdir(origin):
            raise IsADirectoryError(f"{origin} is a folder. If Orbax wrote it, use Orbax to restore it.")
        return stack.enter_context(open(origin, "rb"))
    if isinstance(origin, io.TextIOBase) or not hasattr(origin, "readline"):
        remedy = (
            "Use loads for bytes." if isinstance(origin, bytes) else "Give a path, or a file opened 'rb'."
        )
        raise TypeError(f"Cannot load from a {type(origin).__name__}. {remedy}")
    return origin


def _is_decompressing(file: object) -> bool:
    return type(file).__module__ in ("gzip", "bz2", "lzma")


def _is_seekable(file: Any) -> bool:
    # A GzipFile says that it is, even over a pipe, and to go back it reads everything again.
    return hasattr(file, "seekable") and file.seekable() and not _is_decompressing(file)


def _storage(revisits: bool, stack: ExitStack) -> IO[bytes]:
    if not revisits:
        return io.BytesIO()
    import tempfile

    return stack.enter_context(tempfile.SpooledTemporaryFile(4 * STEP))


def _head(given: Any, file: Any) -> bytes:
    """The first bytes, left unread. Of a pipe, it takes only those that have come or that any pickle has."""
    if isinstance(file, Pipe):
        peeked = bytes(given.peek(other_formats.HEAD_SIZE)) if hasattr(given, "peek") else b""
        head = peeked[: other_formats.HEAD_SIZE] if len(peeked) >= 2 else file.read(1) + file.read(1)
        file.seek(0)
        return head
    position = file.tell()
    head = bytes(file.read(other_formats.HEAD_SIZE))
    file.seek(position)
    return head
