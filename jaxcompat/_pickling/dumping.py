"""`dump` and `dumps`."""

from __future__ import annotations

import gzip
import io
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from jaxcompat._arrays.leaves import JAX_TYPES, plain
from jaxcompat._base import atomic, paths, tally
from jaxcompat._base.errors import PlacementError, tracer_error, unreduced_error
from jaxcompat._jax import DeviceArray, Tracer, context, dtypes, era, literals, refs
from jaxcompat._jax.host_buffers import Host, as_bytes
from jaxcompat._pickling import reducing
from jaxcompat._pickling.record import Record, Stored, encode

PROTOCOL = 5
_CHUNK = 16 << 20
_ARRAY = era.ARRAY_TYPES[0]


def dump(obj: Any, file_or_path: IO[bytes] | str | os.PathLike[str], portable: bool = False) -> None:
    """Pickle `obj` so that its JAX arrays come back exactly, on their devices. It needs no `install()`.

    A path is replaced atomically, and compressed if it ends in ".gz". With `portable=True` arrays are
    saved as NumPy arrays, so the reader needs neither jaxcompat nor JAX.
    """
    with writing(file_or_path) as sink, context.explicit_get():
        _Pickler(sink, Reducer(obj, portable)).dump(obj)


def dumps(obj: Any, portable: bool = False) -> bytes:
    """`dump` to bytes."""
    buffer = io.BytesIO()
    dump(obj, buffer, portable)
    return buffer.getvalue()


class _Sink:
    """Writes in bounded chunks: gzip would hold a whole array, and a raw file may stop short."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, data: Any) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            chunk = rest[:_CHUNK]
            written = self._file.write(data if type(data) is bytes and len(data) == len(chunk) else chunk)
            rest = rest[written if isinstance(self._file, io.RawIOBase) else len(chunk) :]


@contextmanager
def writing(destination: Any) -> Iterator[_Sink]:
    if not isinstance(destination, (str, os.PathLike)):
        if isinstance(destination, io.TextIOBase) or not hasattr(destination, "write"):
            raise TypeError(f"Cannot dump to {destination!r:.80}. Give a path, or a file opened with 'wb'.")
        yield _Sink(destination)
        return
    with atomic.replacing(destination) as file:
        if os.fsdecode(destination).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 4, file, mtime=0) as compressed:
                yield _Sink(compressed)
        else:
            yield _Sink(file)


class Reducer:
    """What one dump does with arrays and placements. NotImplemented leaves a value to pickle."""

    def __init__(self, root: Any, portable: bool) -> None:
        self._root, self._portable = root, portable
        self._encoded: dict[Record, dict[str, Any]] = {}
        # The fields for each type of single-device array, and whether it is viewed in place.
        self._by_type: dict[Any, tuple[dict[str, Any], bool]] = {}
        self._buffers: list[pickle.PickleBuffer] = []

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if kind is _ARRAY and (reduced := self._like_an_earlier_one(value)):
            return reduced
        if kind in JAX_TYPES:
            if error := reducing.refusal(value):
                raise error(self._path(value))
            self._release()
            stored = reducing.store(plain(value) if self._portable else value)
            return reducing.reduce_custom_key(value) if stored is None else self._stored(stored, value)
        if kind is Stored:
            self._release()
            return self._stored(value, value)
        if kind in era.PLACED_TYPES:
            fields = reducing.describe_placed(value)
            return self.placed(fields) if fields else NotImplemented
        if isinstance(value, Tracer):
            raise tracer_error(self._path(value), "pickle")
        if isinstance(value, DeviceArray) and era.is_unreduced(value):
            raise unreduced_error(self._path(value))
        if self._portable and kind in refs.TYPES:
            return self(value[...])
        if kind in literals.TYPES:
            reduced = self(literals.unwrap(value))
            return literals.reduce(value, PROTOCOL) if reduced is NotImplemented else reduced
        if self._portable and isinstance(value, np.generic) and _is_simple(value.dtype):
            scalar = value.astype(dtypes.widened(value.dtype))
            return type(scalar), (scalar.item(),)
        if self._portable and kind is np.ndarray and _is_simple(value.dtype):
            self._release()
            return self._numpy(value.copy())
        return NotImplemented

    def _like_an_earlier_one(self, array: Any) -> Any:
        """Most of a model's arrays have a record that is already written, and are a single block."""
        known = None if array.is_deleted() else self._by_type.get(_type_of(array))
        if known is None:
            return None
        self._release()
        fields, in_place = known
        value = np.asarray(array) if in_place else era.read([array])[0]
        tally.note(tally.TO_HOST, value.nbytes)
        self._buffers = [pickle.PickleBuffer(as_bytes(value))]
        return reducing.reduce_fields(fields, *self._buffers)

    def placed(self, fields: dict[str, Any]) -> Any:
        return (dict, (fields,)) if self._portable else reducing.reduce_fields(fields)

    def _path(self, value: Any) -> str:
        return paths.find(self._root, value, "obj")

    def _stored(self, stored: Stored, source: Any) -> Any:
        record = stored.record
        if self._portable:
            if not record.is_whole:
                raise PlacementError(
                    f"{self._path(source)} spans several processes, and a portable file needs all of it. "
                    "Dump without portable=True, then run `jaxcompat convert FILE... OUT --portable`."
                )
            return self._numpy(stored.joined())
        fields = self._encoded.get(record) or self._encoded.setdefault(record, encode(record))
        if type(source) is _ARRAY and record.placement.kind == "single" and record.offsets:
            self._by_type[_type_of(source)] = fields, era.is_viewed_in_place(source)
        function, arguments = reducing.reduce_stored(fields, stored, PROTOCOL)
        self._buffers = list(arguments[2:])
        return function, arguments

    def _numpy(self, owned: Host) -> Any:
        # NumPy's own pickles name modules that moved in 2.0. A writable buffer loads writable.
        array = owned.astype(dtypes.widened(owned.dtype), copy=False)
        self._buffers = [pickle.PickleBuffer(array.reshape(-1).view(np.uint8))]
        return np.ndarray, (array.shape, array.dtype.str, *self._buffers[: min(array.size, 1)])

    def _release(self) -> None:
        # The previous array is written by now, but pickle's memo would keep its host copy alive.
        while self._buffers:
            self._buffers.pop().release()


def _type_of(array: Any) -> Any:
    aval = array.aval
    return aval.shape, aval.dtype, aval.weak_type, era.sharding_of(array), era.is_committed(array)


def _is_simple(dtype: Any) -> bool:
    return dtype.name in dtypes.STANDARD or dtypes.is_narrow(dtype.name)


class _Pickler(pickle.Pickler):
    def __init__(self, sink: _Sink, reducer: Reducer) -> None:
        super().__init__(sink, PROTOCOL)
        self._reducer = reducer

    def reducer_override(self, value: Any) -> Any:
        return self._reducer(value)
