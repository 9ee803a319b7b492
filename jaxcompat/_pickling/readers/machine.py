"""Pickle's opcodes, read from a `Source` with no allocation that the data does not back."""

from __future__ import annotations

import io
import pickle
import struct
from collections.abc import Callable
from typing import Any, ClassVar

from jaxcompat._pickling.errors import damaged, refusal
from jaxcompat._pickling.streams.container import Contents
from jaxcompat._pickling.streams.payloads import SMALLEST, Payload

_Base: Any = pickle._Unpickler
_MEMOIZE, _BINGET = pickle.MEMOIZE[0], pickle.BINGET[0]
_SHORT_TEXT, _SMALL_INT = pickle.SHORT_BINUNICODE[0], pickle.BININT1[0]
_FRAME, _STOP = pickle.FRAME[0], pickle.STOP[0]
OPCODES_BETWEEN_CHECKS = 4096
Dispatch = dict[int, Callable[[Any], None]]


def _byte_string(layout: str, kind: type[bytes | bytearray]) -> Callable[[Any], None]:
    """The handler for an opcode that is followed by a length and that many bytes."""
    header = struct.Struct(layout)

    def handle(self: Machine) -> None:
        (size,) = header.unpack(self.read(header.size))
        if size >= SMALLEST and self.is_at_array_data():
            self.append(self.read_payload(size, kind is bytearray))
        else:
            self.append(kind(self.read_exactly(size)))

    return handle


class Machine(_Base):  # type: ignore[misc]
    """Extends the standard library's unpickler in Python, whose handlers are in `dispatch`."""

    dispatch: ClassVar[Dispatch] = dict(_Base.dispatch)
    # Whether array data stays in the file until something asks for it.
    is_lazy = False

    def __init__(self, contents: Contents) -> None:
        # NumPy's arrays need this encoding for what Python 2 wrote.
        super().__init__(io.BytesIO(), encoding="latin1")
        self._source = contents.opcodes
        if contents.payloads is not None:
            self.memo[0] = contents.payloads
        self._frame: io.BytesIO | None = None
        self._frame_start = self.proto = 0
        # How many objects still wait for their state.
        self.unfinished = 0
        self.metastack: list[list[Any]] = []
        self.stack: list[Any] = []
        self.append = self.stack.append

    def load(self) -> Any:
        read, memo, dispatch = self._enter(None), self.memo, self.dispatch
        while True:
            self.note_progress()
            for _ in range(OPCODES_BETWEEN_CHECKS):
                byte = read(1)
                if not byte:
                    read = self._enter(None)
                    continue
                # The commonest opcodes are inline: calls would be most of a tree's load time.
                code = byte[0]
                if code == _MEMOIZE:
                    memo[len(memo)] = self.stack[-1]
                elif code == _BINGET:
                    self.append(memo[read(1)[0]])
                elif code == _SHORT_TEXT:
                    self.append(str(self.read_exactly(read(1)[0]), "utf-8", "surrogatepass"))
                elif code == _SMALL_INT:
                    self.append(read(1)[0])
                elif code == _FRAME:
                    size = int.from_bytes(read(8), "little")
                    self._frame_start = self._source.tell()
                    read = self._enter(io.BytesIO(self._source.read(size)))
                elif code == _STOP:
                    if self.unfinished or self.metastack:
                        raise damaged("it ends with an object half made")
                    return self.stack.pop()
                elif code in dispatch:
                    dispatch[code](self)
                else:
                    raise refusal(
                        f"The data is not a pickle, or is damaged: {byte!r} is no pickle opcode. jaxcompat "
                        "reads what pickle and jaxcompat.dump write, plain or under gzip, bzip2 or xz."
                    )

    def note_progress(self) -> None:
        """Called before every OPCODES_BETWEEN_CHECKS opcodes."""

    def _enter(self, frame: io.BytesIO | None) -> Callable[[int], bytes]:
        self._frame = frame
        self.read, self.readline = (frame or self._source).read, (frame or self._source).readline
        return self.read

    def read_exactly(self, size: int) -> bytes:
        data = self.read(size)
        if len(data) != size:
            raise damaged("a value runs past its frame")
        return data

    def is_at_array_data(self) -> bool:
        """Whether the byte string that comes next holds an array's values."""
        raise NotImplementedError

    def read_payload(self, size: int, writable: bool) -> Payload:
        defer = self.is_lazy and self._source.defers
        if self._frame is None:
            return Payload.next_in(self._source, size, writable, defer)
        payload = Payload(self._source, self._frame_start + self._frame.tell(), size, writable)
        data = self.read_exactly(size)
        if not defer:
            payload.hold(data)
        return payload

    dispatch[pickle.SHORT_BINBYTES[0]] = _byte_string("<B", bytes)
    dispatch[pickle.BINBYTES[0]] = _byte_string("<I", bytes)
    dispatch[pickle.BINBYTES8[0]] = _byte_string("<Q", bytes)
    dispatch[pickle.BYTEARRAY8[0]] = _byte_string("<Q", bytearray)
