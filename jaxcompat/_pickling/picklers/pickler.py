"""The pickler behind `dump` and `convert`. Arrays' bytes go to the container, and C pickles the rest."""

from __future__ import annotations

import operator
import pickle
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from jaxcompat._arrays.leaves import JAX_TYPES
from jaxcompat._base import paths
from jaxcompat._base.errors import PlacementError, tracer_error, unreduced_error
from jaxcompat._jax import DeviceArray, Tracer, context, dtypes, era, literals, refs
from jaxcompat._jax.host_buffers import ALIGNMENT, as_bytes
from jaxcompat._jax.types import HostArray
from jaxcompat._pickling.arrays.building import _restore
from jaxcompat._pickling.errors import damaged, summary
from jaxcompat._pickling.format import inert
from jaxcompat._pickling.format.labels import FieldValues, Labelled
from jaxcompat._pickling.format.record import Fields, Record, encode, encode_placed
from jaxcompat._pickling.format.stored import Placed, Stored, StoredNumPy
from jaxcompat._pickling.format.stubs import Name, Stub
from jaxcompat._pickling.picklers import by_name, functions, jax_arrays, portable
from jaxcompat._pickling.streams.container import PROTOCOL, ContainerWriter
from jaxcompat._pickling.streams.payloads import SMALLEST, Block, Payload
from jaxcompat._pickling.streams.sink import Sink

_ARRAY = era.ARRAY_TYPES[0]
_NEW = Name("copyreg", "__newobj_ex__")


class Unpicklable(pickle.PicklingError, TypeError, AttributeError):
    """Pickle raises any of these three, depending on the value."""


class Call:
    """Is pickled as this call."""

    def __init__(self, function: object, *arguments: object) -> None:
        self.reduced = function, arguments


def write(sink: Sink, value: object, is_portable: bool, root: object) -> None:
    """Writes `value`. Errors give their path in `root`, which it was made from."""
    pickler = _Pickler(ContainerWriter(sink), root, is_portable)
    try:
        with context.explicit_get():
            pickler.container.dump(pickler, value)
    except (OSError, MemoryError, RecursionError):
        raise
    except Exception as error:
        if error is pickler.failure or pickler.last is None:
            raise
        message = (
            f"{pickler.path(pickler.last)} cannot be pickled ({summary(error)}). Leave it out, or pass "
            "leaves_only=True to save its state without classes and functions, and load that with like=."
        )
        if isinstance(error, Unpicklable.__bases__):
            raise Unpicklable(message) from error
        # A class's own error keeps its type. Python 3.11 and later print the note.
        error.__notes__ = [*getattr(error, "__notes__", ()), message]
        raise


def rewrite(sink: Sink, contents: inert.Inert, is_portable: bool) -> None:
    """Writes a pickle that was read with stubs for its objects."""
    value = contents.value
    if contents.dropped_calls and not is_portable:
        value = Call(operator.getitem, (value, *contents.dropped_calls), 0)
    try:
        write(sink, value, is_portable, contents.value)
    except RecursionError:
        raise ValueError("The data is nested too deeply to convert. Load and dump it instead.") from None
    except Unpicklable as error:
        raise damaged(f"it holds what no pickler writes ({summary(error.__cause__ or error)})") from error


class _Pickler(pickle.Pickler):
    def __init__(self, container: ContainerWriter, root: object, is_portable: bool) -> None:
        super().__init__(container, PROTOCOL)
        self.container, self._root, self._is_portable = container, root, is_portable
        self._encoded: dict[Record, Fields] = {}
        self._keys: Container[int] | None = None
        # The last value that was left to pickle, and the last error that came from here.
        self.last: object = None
        self.failure: BaseException | None = None

    def path(self, value: object) -> str:
        found = (path for path, node in self._walk() if node is value or type(node) is value)
        return next(found, "a value inside obj")

    def _walk(self) -> Any:
        return paths.walk(self._root, "obj", inert.children)

    def reducer_override(self, value: Any) -> Any:
        try:
            if type(value) is _ARRAY and not self._is_portable and (plan := jax_arrays.known_plan(value)):
                blocks = map(self._values, jax_arrays.read_blocks(value, plan))
                return _restore, (plan.numbered_fields, self.container.token, *blocks)
            reduced = self._reduce(value)
        except Exception as error:
            self.failure = error
            raise
        if reduced is NotImplemented:
            self.last = value
        return reduced

    def _reduce(self, value: Any) -> Any:
        kind = type(value)
        if kind in JAX_TYPES:
            return self._jax_array(value)
        if kind is np.ndarray:
            return self._numpy_array(value)
        if kind is Call:
            return value.reduced
        if kind is Labelled:
            return operator.getitem, ((value.value, value.label), 0)
        if kind is FieldValues:
            return operator.getitem, ((list(value.values()), tuple(value)), 0)
        if kind is Stored:
            return self._stored(value, value)
        if kind is StoredNumPy:
            return self._numpy_array(value.read())
        if kind is Placed:
            return self._placed(value, encode_placed(value.what, value.placement))
        if kind is Stub or isinstance(value, Name):
            return portable.reduce_stub(value, self._is_key(value)) if self._is_portable else _as_saved(value)
        if kind in era.PLACED_TYPES:
            fields = jax_arrays.describe_placed(value)
            return self._placed(value, fields) if fields else NotImplemented
        if isinstance(value, Tracer):
            raise tracer_error(self.path(value), "pickle")
        if isinstance(value, DeviceArray) and era.is_unreduced(value):
            raise unreduced_error(self.path(value))
        if kind in literals.TYPES:
            plain = literals.unwrap(value)
            return self._numpy_array(plain) if isinstance(plain, np.ndarray) else (type(plain), (plain,))
        if self._is_portable:
            reduced = self._reduce(value[...]) if kind in refs.TYPES else portable.reduce_numpy(value)
            if reduced is not NotImplemented:
                return reduced
        if kind in refs.TYPES and refs.array_in(value) is not None:
            return Name("jax", "new_ref"), (refs.array_in(value),)
        if (reduced := by_name.reduce(value)) is not NotImplemented:
            return reduced
        if isinstance(value, np.dtype):
            return _reduce_dtype(value)
        if isinstance(value, type):
            # Old jaxlibs give their bfloat16 a name that cannot be imported.
            is_old = issubclass(value, np.generic) and value.__module__ not in ("numpy", "ml_dtypes")
            is_narrow = is_old and dtypes.is_narrow(value.__name__)
            return functions.by_name("jax.numpy", value.__name__) if is_narrow else NotImplemented
        return functions.reduce_function(value) if callable(value) else NotImplemented

    def _is_key(self, value: object) -> bool:
        if self._keys is None:
            self._keys = portable.ids_of_keys(node for _, node in self._walk())
        return id(value) in self._keys

    def _placed(self, value: object, fields: Fields) -> Any:
        if not self._is_portable:
            return _restore, (fields, self.container.token)
        return portable.instead(repr(fields)) if self._is_key(value) else (dict, (fields,))

    def _jax_array(self, array: Any) -> Any:
        if error := jax_arrays.refusal(array):
            raise error(self.path(array))
        stored = jax_arrays.store(array, any_key=self._is_portable)
        if stored is None:
            return jax_arrays.reduce_custom_key(array)
        return self._stored(Stored(stored[0], [as_bytes(block).data for block in stored[1]]), array)

    def _stored(self, stored: Stored, source: object) -> Any:
        record = stored.record
        if not self._is_portable:
            plan = jax_arrays.known_plan(source)
            fields = self._encoded.setdefault(record, plan.numbered_fields if plan else encode(record, True))
            return _restore, (fields, self.container.token, *map(self._block, stored.payloads))
        if not record.is_whole:
            raise PlacementError(
                f"{self.path(source)} spans several processes, and a portable file needs all of it. "
                "Dump without portable=True, then run `jaxcompat convert FILE... OUT --portable`."
            )
        return self._numpy_array(stored.joined())

    def _values(self, block: HostArray) -> bytes | int:
        return jax_arrays.to_bytes(block) if block.nbytes < SMALLEST else self._block(as_bytes(block).data)

    def _block(self, block: Block) -> bytes | int:
        data = block.take().data if isinstance(block, Payload) else memoryview(block)
        if len(data) < SMALLEST:
            return data.tobytes()
        # XLA aligns its own memory. A JAX array at any other address may share a NumPy array's.
        is_foreign = np.frombuffer(data, np.uint8).ctypes.data % ALIGNMENT != 0
        return self.container.add(data, may_change=is_foreign)

    def _numpy_array(self, array: HostArray) -> Any:
        """NumPy's own pickles name modules that moved in 2.0, and pickle would keep their data to the end."""
        if self._is_portable:
            array = portable.widened(array)
        if array.dtype.hasobject or not array.dtype.itemsize:
            return portable.reduce_objects(array) if self._is_portable else NotImplemented
        if not array.size:
            return np.ndarray, (array.shape, array.dtype)
        flags = array.flags
        is_fortran = flags.f_contiguous and not flags.c_contiguous
        # As with pickle, an array that was read-only stays so, unless it had to be copied.
        writable = flags.writeable or self._is_portable or not flags.forc
        data = array.ravel("F" if is_fortran else "C").view(np.uint8).data
        buffer: object
        if len(data) < SMALLEST:
            buffer = bytearray(data) if writable else bytes(data)
        else:
            buffer = Call(
                operator.getitem, self.container.token, self.container.add(data, writable, may_change=True)
            )
        return np.ndarray, (array.shape, array.dtype, buffer, *((0, None, "F") if is_fortran else ()))


def _reduce_dtype(dtype: Any) -> Any:
    """With no state: another version's flags would break a shared dtype such as bfloat16 for its reader."""
    if dtypes.is_narrow(dtype.name):
        return np.dtype, (dtype.type,)
    return (np.dtype, (dtype.str,)) if dtype.kind in "biufcSUMmO" and not dtype.metadata else NotImplemented


def _as_saved(value: Name | Stub) -> Any:
    """The calls that were not made, so that a reader who has the classes gets the real objects."""
    if isinstance(value, Name):
        return functions.by_name(value.module, value.name)
    function, arguments = value.stub_class, value.stub_args
    if value.stub_keywords is not None:
        function, arguments = _NEW, (function, arguments, value.stub_keywords)
    filling: Sequence[object] = iter(value.stub_items), iter(value.stub_entries), value.stub_setter
    return function, arguments, value.stub_state, *filling
