"""CRC-32 that keeps pace with a disk cache, by running beside the reads and writes."""

from __future__ import annotations

import threading
import zlib
from contextlib import suppress

# Starting a thread takes about as long as summing a quarter of this.
_WORTH_A_THREAD = 1 << 20


class Checksum:
    """The CRC-32 of all that is added, in order. Added data must not change until `value` is asked for."""

    def __init__(self) -> None:
        self._value = 0
        self._worker: threading.Thread | None = None

    def add(self, data: bytes | bytearray | memoryview) -> None:
        self._wait()
        if len(data) >= _WORTH_A_THREAD:
            with suppress(RuntimeError):  # no thread starts while Python shuts down
                worker = threading.Thread(target=self._update, args=(data,))
                worker.start()
                self._worker = worker
                return
        self._update(data)

    def value(self) -> int:
        self._wait()
        return self._value

    def _update(self, data: bytes | bytearray | memoryview) -> None:
        self._value = zlib.crc32(data, self._value)

    def _wait(self) -> None:
        if self._worker is not None:
            self._worker.join()
            self._worker = None
