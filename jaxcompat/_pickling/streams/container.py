"""What `dump` puts around a pickle: a mark, the arrays' bytes, and checksums. See docs/format.md.

All of it is pickle opcodes that leave the stack as they found it, so `pickle.load` reads through it.
"""

from __future__ import annotations

import io
import pickle
import struct
from typing import NamedTuple

from jaxcompat._pickling.errors import damaged, newer_format
from jaxcompat._pickling.format.record import VERSION
from jaxcompat._pickling.streams.checksum import TILE, Checksum
from jaxcompat._pickling.streams.payloads import Payload, PayloadTable
from jaxcompat._pickling.streams.sink import Sink
from jaxcompat._pickling.streams.source import STEP, Source

PROTOCOL = 5
_NAME = b"checksummed pickle"
_MARK = pickle.PROTO + bytes([PROTOCOL]) + pickle.SHORT_BINUNICODE + bytes([len(_NAME)]) + _NAME + pickle.POP
# The version, and then the dict that receives the payloads. It is the first entry of the memo.
_OPENING = pickle.BININT1 + bytes([VERSION]) + pickle.POP + pickle.EMPTY_DICT + pickle.MEMOIZE
_BEFORE_PAYLOAD = struct.Struct("<cIcQ")
_AFTER_PAYLOAD = struct.Struct("<2sIc")
_BEFORE_PICKLE = struct.Struct("<3sQ2sIc")
_COPIED_AT_ONCE = 8 * TILE
_SMALL_PICKLE = 16 << 20


def _before_payload(number: int, size: int, writable: bool) -> bytes:
    return _BEFORE_PAYLOAD.pack(
        pickle.BININT, number, pickle.BYTEARRAY8 if writable else pickle.BINBYTES8, size
    )


def _after_payload(checksum: int) -> bytes:
    return _AFTER_PAYLOAD.pack(pickle.SETITEM + pickle.BININT, checksum, pickle.POP)


def _before_pickle(size: int, checksum: int) -> bytes:
    opcodes = pickle.POP + pickle.LONG1 + b"\x08", pickle.POP + pickle.BININT, pickle.POP
    return _BEFORE_PICKLE.pack(opcodes[0], size, opcodes[1], checksum, opcodes[2])


class ContainerWriter:
    """Writes each payload when it is added, and at the end the pickle that refers to them by number.

    A pickler writes to it as to a file.
    """

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.token: dict[object, object] = {}
        self._count = 0
        # The last checksum covers those of the payloads, so that pieces of two files never pass as one.
        self._checksum = Checksum()
        self._pickle: list[bytes] = []

    def dump(self, pickler: pickle.Pickler, value: object) -> None:
        """Writes `value` with a new pickler whose file is this writer."""
        pickler.dump(self.token)  # gives it the place in the memo that `_OPENING` does
        self._pickle.clear()
        self._sink.write(_MARK + _OPENING)
        pickler.dump(value)
        for part in self._pickle:
            self._checksum.add(part)
        self._sink.write(_before_pickle(sum(map(len, self._pickle)), self._checksum.value()))
        for part in self._pickle:
            self._sink.write(part)

    def write(self, data: bytes | bytearray | pickle.PickleBuffer) -> None:
        # A large bytearray comes as itself, and could change before it is written.
        self._pickle.append(data if isinstance(data, bytes) else bytes(pickle.PickleBuffer(data).raw()))

    def add(self, data: bytes | memoryview, writable: bool = False, may_change: bool = False) -> int:
        """Writes a payload of flat bytes, and returns its number.

        If another thread `may_change` the data, the file and the checksum get the same private copy of it.
        """
        checksum, before = Checksum(), _before_payload(self._count, len(data), writable)
        self._sink.write(before)
        step = _COPIED_AT_ONCE if may_change else max(len(data), 1)
        for start in range(0, len(data), step):
            part = bytes(data[start : start + step]) if may_change else data
            checksum.add(part)
            self._sink.write(part)
            checksum.catch_up()
        after = _after_payload(checksum.value())
        self._sink.write(after)
        self._checksum.add(before + after)
        self._count += 1
        return self._count - 1


class Contents(NamedTuple):
    """A pickle that is ready to be read."""

    opcodes: Source
    # Only a container has them.
    payloads: PayloadTable | None = None


def unpack(source: Source) -> Contents:
    """Reads a container as far as its pickle, which it verifies. Any other pickle is left as it is."""
    has_mark = _has_mark(source)
    source.stop_keeping()
    if not has_mark:
        return Contents(source)
    opening = source.read(len(_OPENING))
    if opening[:1] == pickle.BININT1 and opening[1] > VERSION:
        raise newer_format(opening[1], VERSION)
    _expect(opening, _OPENING, source)
    checksum, payloads = Checksum(), list[Payload]()
    while (before := source.read(_BEFORE_PAYLOAD.size))[:1] == pickle.BININT:
        _, _, opcode, size = _BEFORE_PAYLOAD.unpack(before)
        _expect(before, _before_payload(len(payloads), size, opcode == pickle.BYTEARRAY8), source)
        payload = Payload.next_in(source, size, opcode == pickle.BYTEARRAY8, source.defers)
        after = source.read(_AFTER_PAYLOAD.size)
        payload.checksum = _AFTER_PAYLOAD.unpack(after)[1]
        _expect(after, _after_payload(payload.checksum), source)
        checksum.add(before + after)
        payloads.append(payload)
    before += source.read(_BEFORE_PICKLE.size - len(before))
    _, size, _, expected, _ = _BEFORE_PICKLE.unpack(before)
    _expect(before, _before_pickle(size, expected), source)
    opcodes = _read_pickle(source, size, checksum)
    if checksum.value() != expected:
        raise damaged("it does not match its checksum")
    return Contents(opcodes, PayloadTable(payloads))


def _has_mark(source: Source) -> bool:
    """Reads the mark if it is there. A mark with one wrong byte is damage, not a pickle without checksums."""
    differences = 0
    # No whole pickle is this close to the mark, so the loop never reads into the next one.
    for expected in _MARK:
        differences += source.read(1)[0] != expected
        if differences > 1:
            source.seek(source.start)
            return False
    if differences:
        raise damaged("its first bytes have changed")
    return True


def _expect(found: bytes, expected: bytes, source: Source) -> None:
    if found != expected:
        raise damaged(f"what comes before byte {source.tell():,} is not what dump writes")


def _read_pickle(source: Source, size: int, checksum: Checksum) -> Source:
    if size <= _SMALL_PICKLE or not source.has_random_access:
        data = source.read(size)
        checksum.add(data)
        return Source(io.BytesIO(data))
    # Reading a large one twice saves holding it beside the values that it makes.
    start = source.tell()
    for offset in range(0, size, STEP):
        checksum.add(source.read(min(STEP, size - offset)))
        checksum.catch_up()
    source.seek(start)
    return source
