"""The unpickler in Python. It reads any pickle, and allocates nothing that the data does not back.

Unlike the one in C, it can read an array's bytes straight into aligned memory or leave them in the file, and
can replace an object that an old release built in two steps.
"""

from __future__ import annotations

import io
import pickle
import struct
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from jaxcompat._pickling.errors import damaged, refusal
from jaxcompat._pickling.objects.handlers import ArrayHandler, Unfinished, checked
from jaxcompat._pickling.objects.trusted import ObjectMaker
from jaxcompat._pickling.streams.container import Contents
from jaxcompat._pickling.streams.payloads import SMALLEST, Payload

_Base: Any = pickle._Unpickler
_MEMOIZE, _BINGET = pickle.MEMOIZE[0], pickle.BINGET[0]
_SHORT_TEXT, _SMALL_INT = pickle.SHORT_BINUNICODE[0], pickle.BININT1[0]
_FRAME, _STOP = pickle.FRAME[0], pickle.STOP[0]
_OPCODES_BETWEEN_CHECKS = 4096
Dispatch = dict[int, Callable[[Any], None]]


def _byte_string(layout: str, kind: type[bytes | bytearray]) -> Callable[[Any], None]:
    """The handler for an opcode that is followed by a length and that many bytes."""
    header = struct.Struct(layout)

    def handle(self: Unpickler) -> None:
        (size,) = header.unpack(self.read(header.size))
        if size >= SMALLEST and self.is_at_array_data():
            self.append(self.read_payload(size, kind is bytearray))
        else:
            self.append(kind(self.read_exactly(size)))

    return handle


class Unpickler(_Base):  # type: ignore[misc]
    """Extends the standard library's unpickler in Python, whose handlers are in `dispatch`."""

    dispatch: ClassVar[Dispatch] = dict(_Base.dispatch)

    def __init__(self, contents: Contents, maker: ObjectMaker) -> None:
        # NumPy's arrays need this encoding for what Python 2 wrote.
        super().__init__(io.BytesIO(), encoding="latin1")
        self._source, self._maker = contents.opcodes, maker
        if contents.payloads is not None:
            self.memo[0] = contents.payloads
        self._frame: io.BytesIO | None = None
        self._frame_start = self.proto = 0
        self.metastack: list[list[Any]] = []
        self.stack: list[Any] = []
        self.append = self.stack.append

    def load(self) -> Any:
        read, memo, dispatch = self._enter(None), self.memo, self.dispatch
        while True:
            self._maker.limits.count_opcodes(_OPCODES_BETWEEN_CHECKS)
            for _ in range(_OPCODES_BETWEEN_CHECKS):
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
                    if self.metastack:
                        raise damaged("it ends with an object half made")
                    return self.stack.pop()
                elif code in dispatch:
                    dispatch[code](self)
                else:
                    raise refusal(
                        f"The data is not a pickle, or is damaged: {byte!r} is no pickle opcode. jaxcompat "
                        "reads what pickle and jaxcompat.dump write, plain or under gzip, bzip2 or xz."
                    )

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
        stack = self.stack
        # What is on top of the two enclosing marks.
        outer, waiting = [None, None, *(part[-1] if part else None for part in self.metastack[-2:])][-2:]
        function, shape, dtype = [None, None, None, *stack[-3:]][-3:]
        if function is np.ndarray and type(shape) is tuple and type(dtype) is str:
            return not self._maker.runs_code  # as in a portable file of format 1
        if len(stack) == 4 and isinstance(stack[2], np.dtype):
            # NumPy's state is a version, a shape, a dtype, an order and then the data.
            return type(outer) is ArrayHandler or (type(waiting) is Unfinished and waiting.takes_array_data)
        if type(waiting) is ArrayHandler:
            return not stack or waiting.name == "_restore"
        # A call with three arguments has no mark.
        return type(function) is ArrayHandler and function.name == "_restore"

    def read_payload(self, size: int, writable: bool) -> Payload:
        defer = self._maker.is_lazy and self._source.defers
        if self._frame is None:
            return Payload.next_in(self._source, size, writable, defer)
        payload = Payload(self._source, self._frame_start + self._frame.tell(), size, writable)
        data = self.read_exactly(size)
        if not defer:
            payload.hold(data)
        return payload

    # Names and calls

    def find_class(self, module: str, name: str) -> Any:
        return self._maker.find_class(module, name, self.proto)

    def get_extension(self, code: int) -> None:
        if not self._maker.runs_code:
            raise refusal(
                f"The data names a class by the copyreg code {code}. That needs weights_only=False."
            )
        super().get_extension(code)

    def persistent_load(self, identifier: object) -> Any:
        raise refusal("The data refers to values that are stored outside it. Use the library that wrote it.")

    def _call(self, function: Any, arguments: Any, keywords: Any) -> None:
        self.append(result := self._maker.make(function, arguments, keywords))
        if type(result) is Unfinished:
            result.memo_key = len(self.memo)

    def load_reduce(self) -> None:
        arguments = self.stack.pop()
        self._call(self.stack.pop(), arguments, None)

    def load_newobj(self) -> None:
        arguments = self.stack.pop()
        self._call(self.stack.pop(), arguments, {})

    def load_newobj_ex(self) -> None:
        keywords, arguments = checked(self.stack.pop(), dict), self.stack.pop()
        self._call(self.stack.pop(), arguments, keywords)

    def _instantiate(self, cls: Any, arguments: list[Any]) -> None:
        self._call(cls, tuple(arguments), None if arguments else {})

    def load_pop(self) -> None:
        if self.stack:
            self._maker.drop(self.stack[-1])
        super().load_pop()

    def load_put(self) -> None:
        index = int(self.readline()[:-1])
        if not 0 <= index < 2**32:  # larger numbers can be chosen to share a hash
            raise damaged("a memo's number is out of range")
        self.memo[index] = self.stack[-1]

    def load_readonly_buffer(self) -> None:
        raise damaged("it has a buffer that is not out of band")

    # Filling objects

    def load_build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        result = self.stack[-1] = self._maker.build(target, state)
        if type(target) is Unfinished:
            # It was memoized right after it was made. Python 2 counted from 1.
            for key in (target.memo_key, target.memo_key + 1):
                if self.memo.get(key) is target:
                    self.memo[key] = result

    def load_append(self) -> None:
        item = self.stack.pop()
        self._maker.add_items(self.stack[-1], [item])

    def load_appends(self) -> None:
        items = self.pop_mark()
        self._maker.add_items(self.stack[-1], items)

    def load_setitem(self) -> None:
        value, key = self.stack.pop(), self.stack.pop()
        self._maker.add_entries(self.stack[-1], [key], [value])

    def load_setitems(self) -> None:
        self._add_pairs(self.pop_mark())

    def load_dict(self) -> None:
        items = self.pop_mark()
        self.append({})
        self._add_pairs(items)

    def _add_pairs(self, items: list[Any]) -> None:
        if len(items) % 2:
            raise damaged("a key has no value")
        self._maker.add_entries(self.stack[-1], items[::2], items[1::2])

    def load_additems(self) -> None:
        items = self.pop_mark()
        self._maker.limits.spend_on_keys(checked(self.stack[-1], set), items)
        self.stack[-1].update(items)

    def load_frozenset(self) -> None:
        items = self.pop_mark()
        self._maker.limits.spend_on_keys(object(), items)
        self.append(frozenset(items))

    dispatch[pickle.REDUCE[0]] = load_reduce
    dispatch[pickle.NEWOBJ[0]] = load_newobj
    dispatch[pickle.NEWOBJ_EX[0]] = load_newobj_ex
    dispatch[pickle.POP[0]] = load_pop
    dispatch[pickle.PUT[0]] = load_put
    dispatch[pickle.READONLY_BUFFER[0]] = load_readonly_buffer
    dispatch[pickle.BUILD[0]] = load_build
    dispatch[pickle.APPEND[0]] = load_append
    dispatch[pickle.APPENDS[0]] = load_appends
    dispatch[pickle.SETITEM[0]] = load_setitem
    dispatch[pickle.SETITEMS[0]] = load_setitems
    dispatch[pickle.DICT[0]] = load_dict
    dispatch[pickle.ADDITEMS[0]] = load_additems
    dispatch[pickle.FROZENSET[0]] = load_frozenset
    dispatch[pickle.SHORT_BINBYTES[0]] = _byte_string("<B", bytes)
    dispatch[pickle.BINBYTES[0]] = _byte_string("<I", bytes)
    dispatch[pickle.BINBYTES8[0]] = _byte_string("<Q", bytes)
    dispatch[pickle.BYTEARRAY8[0]] = _byte_string("<Q", bytearray)
