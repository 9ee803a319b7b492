"""A checksum that keeps pace with a disk cache. docs/format.md defines it.

zlib's CRC-32 is slower than a read from the cache, so large data is first cut down to row and column sums.
"""

from __future__ import annotations

import _thread
import collections
import zlib
from contextlib import suppress
from typing import Union

import numpy as np

# A tile's 64-bit words. Both counts are odd, so that no run of one value can add up to zero.
ROWS, COLUMNS = 31, 509
TILE = 8 * ROWS * COLUMNS
# Starting a thread takes about as long as summing half of this.
WORTH_A_THREAD = 4 * TILE
Data = Union[bytes, bytearray, memoryview]


class Checksum:
    """The checksum of all that is added, in order. Added data must not change until `value` is asked for.

    A helper thread sums large data, and ends when there is none left. Nothing waits for it to start: on a
    busy machine that takes longer than the sum, so `catch_up` does whatever it has not.
    """

    def __init__(self) -> None:
        self._value = 0
        # What has come since the last whole tile.
        self._rest = bytearray()
        self._pending: collections.deque[Data] = collections.deque()
        self._lock = _thread.allocate_lock()
        self._has_helper = False

    def add(self, data: Data) -> None:
        self._pending.append(data)
        if len(data) < WORTH_A_THREAD:
            self.catch_up()
        elif not self._has_helper:
            self._has_helper = True
            with suppress(RuntimeError):  # no thread starts while Python shuts down
                _thread.start_new_thread(self._help, ())

    def value(self) -> int:
        self.catch_up()
        return zlib.crc32(self._rest, self._value)

    def catch_up(self) -> None:
        """Sums all that has been added, and lets go of it."""
        with self._lock:
            while self._pending:
                self._take(self._pending.popleft())

    def _help(self) -> None:
        self.catch_up()
        self._has_helper = False

    def _take(self, data: Data) -> None:
        if len(self._rest) + len(data) < TILE:
            self._rest += data
            return
        view, missing = memoryview(data), -len(self._rest) % TILE
        end = len(view) - (len(view) - missing) % TILE
        for tiles in (self._rest + view[:missing], view[missing:end]):
            if tiles:
                words = np.frombuffer(tiles, "<u8").reshape(-1, ROWS, COLUMNS)
                sums = np.concatenate([words.sum(axis=1), words.sum(axis=2)], axis=1)
                self._value = zlib.crc32(sums.astype("<u8", copy=False).data, self._value)
        self._rest = bytearray(view[end:])
