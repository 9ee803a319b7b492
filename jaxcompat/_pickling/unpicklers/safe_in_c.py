"""Read an untrusted pickle at the speed of the unpickler in C, in three steps.

1. A scan admits only the opcodes that today's picklers write, and puts a hook after each tuple.
2. C runs them. Names and calls only become records, and tuples cannot be hashed, so it runs no code and
   hashes nothing that is nested.
3. If the result is shallow and has no cycle, the maker turns the records into objects.

Anything unusual is left to the unpickler in Python, which also finds the right error for damaged data.
"""

from __future__ import annotations

import functools
import gc
import io
import itertools
import operator
import pickle
import re
import sys
from collections.abc import Callable
from typing import Any

from jaxcompat._pickling.objects.safe import SafeMaker
from jaxcompat._pickling.streams.container import Contents
from jaxcompat._pickling.streams.payloads import SMALLEST
from jaxcompat._pickling.streams.source import Source

_CHUNK = 1 << 16
_LONGEST_STRING = 1 << 16
# Array data among the opcodes is held twice until the load ends.
_MOST_STRING_BYTES = 16 << 20
# Integers of more than 64 bits can be chosen to share a hash.
_MOST_LONG_INTEGERS = 64
_MOST_NAMES = 1000
_MOST_LEVELS = 150
_TUPLES = frozenset(pickle.EMPTY_TUPLE + pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3)
# By opcode: how many bytes the length of its argument takes.
_SIZED = {
    **dict.fromkeys(pickle.SHORT_BINUNICODE + pickle.SHORT_BINBYTES + pickle.LONG1, 1),
    **dict.fromkeys(pickle.BINUNICODE + pickle.BINBYTES, 4),
    **dict.fromkeys(pickle.BYTEARRAY8, 8),
}
_LONG = pickle.LONG1[0]
_END_OF_ARRAY = pickle.MEMOIZE + pickle.TUPLE3
_ATOMS = frozenset({int, float, str, bytes, bool, type(None), bytearray, set})
_ABSENT: Any = object()
_UNSEEN: tuple[int, Any] = -1, None


class Unusual(Exception):
    """The unpickler in Python has to read this pickle. No object has been made yet."""


@functools.cache
def _harmless_run() -> Callable[..., Any]:
    """Matches opcodes that need no attention. Each repeat is costly, so one takes a few dict items."""

    def sized(opcode: bytes, longest: int) -> bytes:
        sizes = [re.escape(bytes([size])) + b".{%d}" % size for size in range(longest + 1)]
        return re.escape(opcode) + b"(?:" + b"|".join(sizes) + b")"

    fixed = {pickle.BINFLOAT: 8, pickle.BININT2: 2, pickle.BININT1: 1, pickle.BININT: 4}
    fixed |= {pickle.BINGET: 1, pickle.LONG_BINGET: 4}
    values = [sized(pickle.SHORT_BINUNICODE, 40), *(code + b"." * size for code, size in fixed.items())]
    value = b"|".join([*values, sized(pickle.LONG1, 8)])
    names = (
        "MEMOIZE MARK NONE NEWTRUE NEWFALSE EMPTY_DICT EMPTY_LIST EMPTY_SET SETITEM SETITEMS APPEND APPENDS"
    )
    names += " ADDITEMS STACK_GLOBAL REDUCE NEWOBJ NEWOBJ_EX BUILD"
    bare = re.escape(b"".join(getattr(pickle, name) for name in names.split()))
    pair = b"%s.(?:%s)" % (pickle.BINGET, value)
    # Possessive repeats, which are sound since Python 3.11.5, only save time.
    possessive = b"+" if sys.version_info >= (3, 11, 5) else b""
    step = b"[%s]*%s(?:%s|%s|)(?:%s|)(?:%s|)" % (bare, possessive, pair, value, pair, pair)
    return re.compile(b"(?:%s){0,500}%s" % (step, possessive), re.DOTALL).match


def _scan(source: Source) -> list[bytes]:
    """The opcodes up to STOP, without frames and with BINPERSID after each tuple."""
    data, run = source.read_up_to(_CHUNK), _harmless_run()
    if data[:2] not in (pickle.PROTO + b"\4", pickle.PROTO + b"\5"):
        raise Unusual
    parts: list[bytes] = []
    start = at = 2
    string_bytes = long_integers = 0
    has_more = source.remaining() > 0
    while True:
        before, at = at, run(data, at).end()
        # Enough for any opcode, with its argument.
        if has_more and len(data) - at < 2 * _LONGEST_STRING:
            parts.append(data[start:at])
            data, start, at = data[at:] + source.read_up_to(4 * _LONGEST_STRING), 0, 0
            has_more = source.remaining() > 0
            continue
        code = data[at]
        if code in _TUPLES:
            parts += data[start : at + 1], pickle.BINPERSID
            start = at = at + 1
        elif code in _SIZED:
            width = _SIZED[code]
            size = data[at + 1] if width == 1 else int.from_bytes(data[at + 1 : at + 1 + width], "little")
            at += 1 + width + size
            string_bytes += size
            long_integers += code == _LONG and size > 8
            if (
                size > _LONGEST_STRING
                or string_bytes > _MOST_STRING_BYTES
                or long_integers > _MOST_LONG_INTEGERS
            ):
                raise Unusual
            if data[at : at + 2] == _END_OF_ARRAY:  # which saves a turn of this loop for most arrays
                parts += data[start : at + 2], pickle.BINPERSID
                start = at = at + 2
        elif code == pickle.FRAME[0]:
            parts.append(data[start:at])
            start = at = at + 9
            # C would not notice that the frame is cut short.
            if int.from_bytes(data[at - 8 : at], "little") > len(data) - at + source.remaining():
                raise Unusual
        elif code == pickle.STOP[0]:
            source.seek(source.tell() - (len(data) - at - 1))
            return [*parts, data[start:at]]
        elif at == before:
            raise Unusual


class _Tuple(tuple[Any, ...]):
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]


class _ArrayCall(_Tuple):
    """The arguments of `jaxcompat._restore`."""

    __slots__ = ()


class _Call:
    """A call that the pickle asks for, and what it puts into the result."""

    __slots__ = ("arguments", "entries", "function", "items", "keywords", "state")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, function: object, arguments: Any, keywords: dict[str, Any] | None) -> None:
        self.function, self.arguments, self.keywords = function, list(arguments), keywords
        self.items: list[Any] = []
        self.entries: list[Any] = []
        self.state = _ABSENT

    def __call__(self, *arguments: object) -> _Call:
        return _Call(self, arguments, None)

    def extend(self, items: list[Any]) -> None:
        self.items += items

    def __setitem__(self, key: object, value: object) -> None:
        self.entries += key, value

    def __setstate__(self, state: object) -> None:
        if self.state is not _ABSENT:
            raise Unusual
        self.state = state


class _Name(type):
    """Each name that a pickle uses is a class of this kind, because NEWOBJ takes nothing but a class."""

    __hash__ = None  # type: ignore[assignment]
    target: tuple[str, str]
    is_restore: bool

    def __call__(cls, *arguments: object) -> object:
        return _ArrayCall(arguments) if cls.is_restore else _Call(cls, arguments, None)

    def __setstate__(cls, state: object) -> None:
        raise Unusual


_RESTORE = "jaxcompat", "_restore"


def _new(cls: _Name, /, *arguments: object, **keywords: object) -> _Call:
    return _Call(cls, arguments, keywords)


class _Recorder(pickle.Unpickler):
    persistent_load = _Tuple
    names = 0

    def find_class(self, module: str, name: str) -> _Name:
        self.names += 1
        if self.names > _MOST_NAMES:
            raise Unusual
        facts = {"target": (module, name), "is_restore": (module, name) == _RESTORE}
        return _Name("Name", (), {**facts, "__new__": _new, "__slots__": ()})


def _check_shape(root: object, allowance: int, counts_leaves: bool) -> None:
    """Walks a level at a time, in C. A cycle or too much sharing uses up the levels or the allowance."""
    level = [root]
    for _ in range(_MOST_LEVELS):
        # Python does not track a dict of numbers and text. The decoder checks the arrays' records.
        inner = [part for part in filter(gc.is_tracked, level) if type(part) in (list, dict, _Tuple, _Call)]
        allowance -= sum(map(operator.length_hint, level if counts_leaves else inner))
        if allowance < 0:
            raise Unusual
        if not inner:
            return
        level = gc.get_referents(*inner)
    raise Unusual


class _Replay:
    """Has the maker make what was recorded, in the pickle's order. It changes lists and dicts in place."""

    def __init__(self, maker: SafeMaker, token: object, payloads: object) -> None:
        self._maker, self._single_blocks = maker, maker.arrays.single_blocks
        # By id: the record, to keep its id taken, and its value.
        self._done: dict[int, tuple[object, Any]] = {id(token): (token, payloads)}

    def value(self, record: Any) -> Any:
        kind = type(record)
        if kind in _ATOMS:
            return record
        if (done := self._done.get(id(record))) is not None:
            return done[1]
        result: Any = record
        if kind is _ArrayCall:
            # Most leaves of a tree are a few bytes, and a record that is the same as another, or nearly.
            make = None
            if len(record) == 3 and type(data := record[2]) is bytes and len(data) < SMALLEST:
                size, make = self._single_blocks.get(id(record[0]), _UNSEEN)
                if size != len(data):
                    make = self._maker.arrays.reshaped(record[0], len(data))
            if make is not None:
                result = make((data,))
            else:
                restore = self._maker.find_class(*_RESTORE)
                result = self._maker.make(restore, tuple(map(self.value, record)), None)
        elif kind is _Tuple:
            result = tuple(record if _ATOMS.issuperset(map(type, record)) else map(self.value, record))
        elif kind is dict:
            for key, item in record.items():
                if type(item) not in _ATOMS:
                    record[key] = self.value(item)
        elif kind is list:
            for index in itertools.compress(itertools.count(), map(gc.is_tracked, record)):
                record[index] = self.value(record[index])
        elif kind is _Call:
            result = self._object(record)
        else:
            result = self._maker.find_class(*record.target)
        self._done[id(record)] = record, result
        return result

    def _object(self, call: _Call) -> Any:
        maker, value = self._maker, self.value
        result = maker.make(value(call.function), tuple(map(value, call.arguments)), value(call.keywords))
        if call.items:
            maker.add_items(result, list(map(value, call.items)))
        if call.entries:
            entries = list(map(value, call.entries))
            maker.add_entries(result, entries[::2], entries[1::2])
        return result if call.state is _ABSENT else maker.build(result, value(call.state))


def load(contents: Contents, maker: SafeMaker) -> Any:
    """Raises Unusual, with the source where it was, for a pickle that it does not take."""
    source, start = contents.opcodes, contents.opcodes.tell()
    # Only the unpickler in Python can leave the arrays of a stock pickle in the file.
    if not source.has_random_access or (maker.is_lazy and contents.payloads is None):
        raise Unusual
    try:
        parts = _scan(source)
        size = source.tell() - start
        if not maker.limits.allows_opcodes(size):
            raise Unusual
        # An empty dict takes the token's place in the memo.
        opening = pickle.MARK + pickle.EMPTY_DICT + (b"" if contents.payloads is None else pickle.MEMOIZE)
        parts = [opening, *parts, pickle.TUPLE + pickle.STOP]
        header = pickle.PROTO + b"\5" + pickle.FRAME + sum(map(len, parts)).to_bytes(8, "little")
        recorder = _Recorder(io.BytesIO(b"".join([header, *parts])))
        has_records = pickle.BINPERSID in parts
        del parts
        token, result = recorder.load()
        _check_shape(result, 1_000_000 + 8 * size, counts_leaves=type(maker) is SafeMaker)
    except (
        Unusual,
        pickle.UnpicklingError,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        OverflowError,
    ):
        source.seek(start)
        raise Unusual from None
    return _Replay(maker, token, contents.payloads).value(result) if has_records or recorder.names else result
