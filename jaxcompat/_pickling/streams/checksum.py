"""A checksum that keeps pace with a disk cache. docs/format.md defines it.

zlib's CRC-32 is slower than a read from the cache, so large data is first cut down to row and column sums.
"""

from __future__ import annotations

import _thread
import collections
import os
import queue
import zlib
from contextlib import suppress
from typing import Union

import numpy as np

# A tile's 64-bit words. Both counts are odd, so that no run of one value can add up to zero.
ROWS, COLUMNS = 31, 509
TILE = 8 * ROWS * COLUMNS
# Summing less than this takes less time than waking another thread.
WORTH_A_THREAD = 4 * TILE
_IDLE_SECONDS = 0.05
Data = Union[bytes, bytearray, memoryview]


class Checksum:
    """The checksum of all that is added, in order. Added data must not change until `value` is asked for.

    A background thread sums large data. On a busy machine it may start late, so `catch_up` never waits for it
    to start, and sums whatever is left itself.
    """

    def __init__(self) -> None:
        self._value = 0
        # What has come since the last whole tile.
        self._rest = bytearray()
        self._pending: collections.deque[Data] = collections.deque()
        self._lock = _thread.allocate_lock()

    def add(self, data: Data) -> None:
        self._pending.append(data)
        if len(data) < WORTH_A_THREAD:
            self.catch_up()
        else:
            _worker.ask(self)

    def value(self) -> int:
        self.catch_up()
        return zlib.crc32(self._rest, self._value)

    def catch_up(self) -> None:
        """Sums all that has been added, and lets go of it."""
        with self._lock:
            while self._pending:
                self._take(self._pending.popleft())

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


class _Worker:
    """One thread for all checksums. It stays between the arrays of a model, and ends when it is idle."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[Checksum] = queue.SimpleQueue()
        self._running = _thread.allocate_lock()

    def ask(self, checksum: Checksum) -> None:
        self._jobs.put(checksum)
        if self._running.acquire(blocking=False):
            try:
                # `threading.Thread.start` would wait for it to begin.
                _thread.start_new_thread(self._work, ())
            except RuntimeError:  # no thread starts while Python shuts down
                self.reset()

    def _work(self) -> None:
        with suppress(queue.Empty):
            while True:
                self._jobs.get(timeout=_IDLE_SECONDS).catch_up()
        self._running.release()


_worker = _Worker()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.reset)
