"""The unpickler in C, for the trusted files that need nothing of the one in Python."""

from __future__ import annotations

import functools
import io
import pickle
import pickletools
from typing import Any

from jaxcompat._jax import pickled_names
from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.format.stubs import name_of
from jaxcompat._pickling.objects import imports, stock_jax
from jaxcompat._pickling.objects.pickle_helpers import find_helper
from jaxcompat._pickling.objects.trusted import is_standard
from jaxcompat._pickling.streams.container import Contents
from jaxcompat._pickling.streams.source import Source

_LARGE_VALUES = {pickle.FRAME: 8, pickle.BINBYTES: 4, pickle.BINBYTES8: 8, pickle.BYTEARRAY8: 8}
_LARGE_VALUES |= {pickle.BINUNICODE: 4, pickle.BINUNICODE8: 8}
# The sizes of the other opcodes that can come between frames, which hold at least four bytes.
_SHORT_ARGUMENTS = {
    opcode.code.encode("latin1"): opcode.arg.n if opcode.arg else 0
    for opcode in pickletools.opcodes
    if opcode.arg is None or opcode.arg.n in (1, 2)
}
_TEXT_OF_ARRAYS = (b"jaxcompat", *(name.encode() for name in stock_jax.ARRAY_FUNCTIONS))
# Pickle's memo holds the bytes of every JAX array to the end, so past this size they would double the peak.
_MOST_HELD_TWICE = 16 << 20
# Puts what `persistent_load` gives at the start of the memo, where a container has its token.
_PRIMER = pickle.NONE + pickle.BINPERSID + pickle.MEMOIZE + pickle.STOP


class NeedsPython(Exception):
    """The pickle names something that C cannot finish in place. None of its code has run yet."""


def frames_of(contents: Contents) -> list[tuple[int, int]] | None:
    """Where each frame starts, and its size. None unless the pickle is framed, whole and quick to seek in."""
    source, start = contents.opcodes, contents.opcodes.tell()
    if not source.has_random_access:
        return None
    try:
        return _frames(source)
    except pickle.UnpicklingError:
        return None
    finally:
        source.seek(start)


def _frames(source: Source) -> list[tuple[int, int]] | None:
    if source.read(2) not in (pickle.PROTO + b"\4", pickle.PROTO + b"\5"):
        return None
    frames, may_end = [], False
    while (opcode := source.read_up_to(1)) != pickle.STOP:
        if opcode in _LARGE_VALUES:
            size = int.from_bytes(source.read(_LARGE_VALUES[opcode]), "little")
            if opcode == pickle.FRAME:
                frames.append((source.tell(), size))
            source.skip(max(size - 1, 0))
            may_end = source.read(min(size, 1)) == pickle.STOP and opcode == pickle.FRAME
        elif opcode in _SHORT_ARGUMENTS and opcode != pickle.PROTO and not may_end:
            source.read(_SHORT_ARGUMENTS[opcode])
        else:
            return frames if may_end and opcode in (b"", pickle.PROTO) else None
    return frames


class _Primed:
    """A file that gives the primer, and then a source."""

    def __init__(self, primer: bytes, source: Source) -> None:
        self._primer, self._source = io.BytesIO(primer), source
        self.readinto, self.readline = source.readinto, source.readline

    def read(self, size: int) -> bytes:
        return self._primer.read(size) or self._source.read(size)


class Unpickler(pickle.Unpickler):
    def __init__(self, contents: Contents, frames: list[tuple[int, int]], arrays: ArrayDecoder) -> None:
        self._payloads, self._arrays, self._source = contents.payloads, arrays, contents.opcodes
        self._unchecked_frames = frames
        is_large = contents.payloads is None and self._source.remaining() > _MOST_HELD_TWICE
        self._telltale_text = (*pickled_names.TEXT_OF_INTERNALS, *(_TEXT_OF_ARRAYS if is_large else ()))
        super().__init__(_Primed(b"" if self._payloads is None else _PRIMER, contents.opcodes))
        self._classes: list[object] = []
        if self._payloads is not None:
            self.load()

    def persistent_load(self, identifier: object) -> object:
        payloads, self._payloads = self._payloads, None
        if payloads is None:
            raise pickle.UnpicklingError("The data refers to values that are stored outside it.")
        return payloads

    def _check_frames(self) -> None:
        position = self._source.tell()
        for start, size in self._unchecked_frames:
            self._source.seek(start)
            if any(map(self._source.read(size).__contains__, self._telltale_text)):
                raise NeedsPython
        self._unchecked_frames = []
        self._source.seek(position)

    def find_class(self, module: str, name: str) -> Any:
        # Plain data names nothing, and so never pays for this search.
        if self._unchecked_frames:
            self._check_frames()
        is_jax = module.partition(".")[0] == "jax"
        if is_jax and name in stock_jax.ARRAY_FUNCTIONS:
            return functools.partial(stock_jax.restore_array, self._arrays)
        if module != "copyreg" and (own := find_helper(module, name, self._arrays, self.find_class)):
            return own.make
        self._classes.append(imports.import_name(module, name))
        return self._classes[-1]

    def suspects(self, error: BaseException) -> str:
        """The classes that may have raised an error. C does not tell which one it was calling."""
        named = [cls for cls in self._classes if not is_standard(cls)]
        trace = error.__traceback__
        while trace is not None:
            frame = trace.tb_frame
            first = frame.f_locals.get(frame.f_code.co_varnames[0]) if frame.f_code.co_argcount else None
            for cls in named:
                if cls is first or cls is type(first) or getattr(cls, "__code__", None) is frame.f_code:
                    return name_of(cls)
            trace = trace.tb_next
        mentioned = [cls for cls in named if name_of(cls).rpartition(".")[2] in str(error)]
        return " or ".join(dict.fromkeys(map(name_of, (mentioned or named)[-5:])))
