"""The bytes of an array, which stay in the file until they are needed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Union

import numpy as np

from jaxcompat._jax.types import HostArray
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.streams.checksum import Checksum
from jaxcompat._pickling.streams.source import Source

# Fewer bytes than this stay among the opcodes, where they cost less than a Payload would.
SMALLEST = 1024


class Payload:
    """Bytes at a known place in a source. If the source cannot come back for them, they are `held`."""

    __slots__ = ("_held", "_size", "_source", "checksum", "position", "writable")

    def __init__(self, source: Source, position: int, size: int, writable: bool) -> None:
        self._source, self.position, self._size, self.writable = source, position, size, writable
        self._held: HostArray | None = None
        self.checksum: int | None = None

    @classmethod
    def next_in(cls, source: Source, size: int, writable: bool, defer: bool) -> Payload:
        """Takes the next `size` bytes of `source`. With `defer` it passes over them."""
        payload = cls(source, source.tell(), size, writable)
        if defer:
            source.skip(size)
        else:
            payload._held = source.read_buffer(size)
        return payload

    def hold(self, data: bytes) -> None:
        """Gives it its bytes, if they have been read already."""
        self._held = np.frombuffer(bytearray(data), np.uint8)

    def __len__(self) -> int:
        return self._size

    def read(self) -> HostArray:
        """All of the bytes, verified."""
        checksum = Checksum()
        if self._held is None:
            data = self._read_at(0, self._size, checksum)
        else:
            data = self._held
            if self.checksum is not None:
                checksum.add(data.data)
        self._verify(checksum)
        return data

    def take(self) -> HostArray:
        """Like `read`, for a caller who keeps the bytes. Pickle's memo keeps the Payload to the end."""
        data, self._held = self.read(), None
        return data

    def take_in_parts(self, sizes: Iterable[int]) -> Iterator[HostArray]:
        """Like `take`, in parts of these sizes. They are verified when the iterator is exhausted."""
        whole, checksum, start = None if self._held is None else self.take(), Checksum(), 0
        for size in sizes:
            yield self._read_at(start, size, checksum) if whole is None else whole[start : start + size]
            start += size
            checksum.catch_up()
        if whole is None:
            self._verify(checksum)

    def _read_at(self, start: int, size: int, checksum: Checksum) -> HostArray:
        if not self._source.defers:
            raise damaged("two arrays claim the same data")
        self._source.visit(self.position + start)
        return self._source.read_buffer(size, None if self.checksum is None else checksum)

    def _verify(self, checksum: Checksum) -> None:
        if self.checksum is not None and checksum.value() != self.checksum:
            raise damaged(f"the array data at byte {self.position:,} does not match its checksum")


# The bytes of one block, in a file or in memory.
Block = Union[bytes, bytearray, memoryview, Payload]


class PayloadTable:
    """A container's payloads by number. While it is read, this takes the place of the pickle's token."""

    __slots__ = ("_payloads",)

    def __init__(self, payloads: list[Payload]) -> None:
        self._payloads = payloads

    def pop(self, number: object) -> Payload:
        if type(number) is not int or not 0 <= number < len(self._payloads):
            raise damaged("an array's data is not in the file")
        return self._payloads[number]

    def __getitem__(self, number: int) -> HostArray:
        """The buffer for a NumPy array."""
        payload = self.pop(number)
        data = payload.take()
        data.flags.writeable = payload.writable
        return data
