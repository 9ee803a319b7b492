"""The unpickler behind `load`.

It extends the standard library's Python unpickler, because the C one cannot read a payload straight into
aligned memory, refuse a size before allocating it, or keep an old file from altering NumPy's shared dtypes.
"""

from __future__ import annotations

import io
import pickle
import struct
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from jaxcompat._jax import dtypes, pickled_names
from jaxcompat._jax.host_buffers import LARGE
from jaxcompat._pickling import stock
from jaxcompat._pickling.record import damaged
from jaxcompat._pickling.restoring import Receiver
from jaxcompat._pickling.source import Source

_Base: Any = pickle._Unpickler
_MEMOIZE, _BINGET, _LONG_BINGET = pickle.MEMOIZE[0], pickle.BINGET[0], pickle.LONG_BINGET[0]
_SHORT_TEXT, _SHORT_BYTES, _SMALL_INT = (
    pickle.SHORT_BINUNICODE[0],
    pickle.SHORT_BINBYTES[0],
    pickle.BININT1[0],
)
_TUPLE3, _REDUCE, _FRAME, _STOP = pickle.TUPLE3[0], pickle.REDUCE[0], pickle.FRAME[0], pickle.STOP[0]


def _sized(layout: str, convert: Callable[[Any], Any]) -> Callable[[Any], None]:
    """The handler for an opcode that is followed by a length and that many bytes."""
    header = struct.Struct(layout)

    def handle(self: Reader) -> None:
        (size,) = header.unpack(self.read(header.size))
        if size >= LARGE and self._frame is None and self._is_payload():
            self.append(self._source.read_owned(size))
            return
        data = self.read(size)
        if len(data) != size:
            raise damaged("a value runs past its frame")
        self.append(convert(data))

    return handle


class Reader(_Base):  # type: ignore[misc]
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = dict(_Base.dispatch)

    runs_code = True

    def __init__(self, source: Source, receiver: Receiver) -> None:
        super().__init__(io.BytesIO())
        self._source, self.receiver = source, receiver
        self._restore = receiver.restore
        self._frame: io.BytesIO | None = None
        self.metastack: list[list[Any]] = []
        self.stack: list[Any] = []
        self.append = self.stack.append
        self.proto = 0

    def _enter(self, frame: io.BytesIO | None) -> Callable[[int], bytes]:
        self._frame = frame
        self.read, self.readline = (frame or self._source).read, (frame or self._source).readline
        return self.read

    def load(self) -> Any:
        read, memo, dispatch = self._enter(None), self.memo, self.dispatch
        while True:
            byte = read(1)
            if not byte:
                read = self._enter(None)
                continue
            # The opcodes that every array needs are inline: calls would be most of a tree's load time.
            code = byte[0]
            if code == _MEMOIZE:
                memo[len(memo)] = self.stack[-1]
            elif code == _BINGET:
                self.append(memo[read(1)[0]])
            elif code == _SHORT_TEXT:
                self.append(str(read(read(1)[0]), "utf-8", "surrogatepass"))
            elif code == _TUPLE3:
                stack = self.stack
                stack[-3:] = [(stack[-3], stack[-2], stack[-1])]
            elif code == _REDUCE:
                arguments = self.stack.pop()
                self.stack[-1] = self.stack[-1](*arguments)
            elif code == _SHORT_BYTES:
                self.append(read(read(1)[0]))
            elif code == _SMALL_INT:
                self.append(read(1)[0])
            elif code == _LONG_BINGET:
                self.append(memo[int.from_bytes(read(4), "little")])
            elif code == _FRAME:
                size = int.from_bytes(read(8), "little")
                read = self._enter(io.BytesIO(self._source.read(size)))
            elif code == _STOP:
                return self.stack.pop()
            elif code in dispatch:
                dispatch[code](self)
            else:
                raise pickle.UnpicklingError(
                    f"The data is not a pickle, or is damaged: {byte!r} is no pickle opcode. "
                    "jaxcompat reads what pickle and jaxcompat.dump write, plain or gzipped."
                )

    def _is_payload(self) -> bool:
        """Whether the next value is an argument of `_restore`: after a mark if there are more than three."""
        if len(self.stack) >= 3 and self.stack[-3] is self._restore:
            return True
        return bool(self.metastack and self.metastack[-1] and self.metastack[-1][-1] is self._restore)

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("jaxcompat", "_restore"):
            return self._restore
        return stock.stand_in(module, name, self) or self.find_other(module, name)

    def find_other(self, module: str, name: str) -> Any:
        parts = module.split(".", 2)
        if parts[0] == "numpy" and parts[1:2] in (["core"], ["_core"]):
            module = ".".join([pickled_names.NUMPY_CORE, *parts[2:]])
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            raise pickle.UnpicklingError(
                f"The data names {module}.{name}, which cannot be imported here ({error}). "
                "Install the package that has it. `jaxcompat inspect` lists what a file needs."
            ) from error

    def load_build(self) -> None:
        target = self.stack[-2]
        if isinstance(target, stock.Unfinished):
            result = target.finish(self.stack.pop())
            self.stack[-1] = result
            # It was memoized right after it was made. Python 2 counted from 1.
            for key in (target.memo_key, target.memo_key + 1):
                if self.memo.get(key) is target:
                    self.memo[key] = result
        elif isinstance(target, np.dtype) and dtypes.is_narrow(target.name):
            # These dtypes are shared, and another version's flags would break one for the whole process.
            self.stack.pop()
        else:
            self.build_other()

    def build_other(self) -> None:
        super().load_build()

    dispatch[pickle.BUILD[0]] = load_build
    dispatch[pickle.BINBYTES[0]] = _sized("<I", bytes)
    dispatch[pickle.BINBYTES8[0]] = _sized("<Q", bytes)
    dispatch[pickle.BYTEARRAY8[0]] = _sized("<Q", bytearray)
