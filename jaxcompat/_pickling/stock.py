"""Stand-ins for the JAX internals that stock pickles name, in every spelling that they have had."""

from __future__ import annotations

import functools
import math
import pickle
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxcompat._jax import dtypes, keys, literals, pickled_names
from jaxcompat._jax.host_buffers import Host, as_bytes
from jaxcompat._pickling.record import check_record, damaged, host_dtype, whole_record
from jaxcompat._pickling.restoring import Receiver

_ARRAY_FUNCTIONS = [name for _, name in pickled_names.ARRAY_FUNCTIONS]
KEY_CLASSES = ("PRNGKeyArray", "PRNGKeyArrayImpl")
KEY_FUNCTION = re.compile(r"_?(threefry|philox|rbg|unsafe_rbg)\w*_(seed|split|random_bits|fold_in|raw_bits)")
_IMPL_BY_SPLIT = {"threefry_split": "threefry2x32", "_rbg_split": "rbg", "_unsafe_rbg_split": "unsafe_rbg"}


class Unfinished:
    """Holds an object's place until BUILD brings its state. Then the reader swaps in `finish(state)`."""

    def __init__(self, reader: Any, finish: Callable[[Any], Any]) -> None:
        self.memo_key, self.finish = len(reader.memo), finish


class KeyFunction:
    """A function of one of JAX's key implementations. Only its name matters."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.__name__ = module, name


class KeyImpl(tuple[Any, ...]):
    """The fields of a PRNGImpl, however many it had."""

    __slots__ = ()

    def __new__(cls, *fields: Any) -> KeyImpl:
        return super().__new__(cls, fields)


def stand_in(module: str, name: str, reader: Any) -> Any:
    """What to use for a global, or None if it is not one of JAX's array internals."""
    package = module.partition(".")[0]
    if package in ("ml_dtypes", "jaxlib", "tensorflow", "builtins") and dtypes.is_narrow(name):
        return host_dtype(name).type
    if package != "jax":
        return None
    if name in _ARRAY_FUNCTIONS:
        return functools.partial(restore_array, reader.receiver)
    if name in KEY_CLASSES:
        finish = functools.partial(_restore_key, reader)
        return type(name, (), {"__new__": lambda cls: Unfinished(reader, finish)})
    if module == literals.MODULE and name in literals.WRAPPED:
        return _literal_class(name, reader)
    if name == "PRNGImpl":
        return KeyImpl
    return KeyFunction(module, name) if KEY_FUNCTION.fullmatch(name) else None


def _literal_class(name: str, reader: Any) -> type:
    """Makes the plain value that one of JAX's wrappers held."""
    kind = literals.WRAPPED[name]

    def new(cls: type, value: Any = None, *ignored: Any) -> Any:
        if kind is not np.ndarray:
            return Unfinished(reader, lambda state: kind(value))
        # An array is an argument, or else it comes later, among the slots.
        return Unfinished(reader, lambda state: state[1]["val"]) if value is None else value

    return type(name, () if kind is np.ndarray else (kind,), {"__new__": new})


def array_from_state(state: Any) -> Host:
    """A view of the data in the state that `ndarray.__reduce__` gives."""
    _, shape, dtype, fortran, data = state
    return array_from_bytes(data, dtype, shape, "F" if fortran else "C")


def array_from_bytes(data: Any, dtype: Any, shape: Any, order: Any = "C") -> Host:
    if not isinstance(dtype, np.dtype) or dtype.hasobject or not isinstance(data, (bytes, bytearray)):
        raise damaged("an array's data is not plain bytes")
    if type(shape) is not tuple or not all(type(size) is int and size >= 0 for size in shape):
        raise damaged("an array has no valid shape")
    if math.prod(shape) * dtype.itemsize != len(data):
        raise damaged(f"an array of shape {shape} and dtype {dtype} does not have {len(data)} bytes")
    return np.ndarray(shape, dtype, data, order=order)


def restore_array(receiver: Receiver, function: Any, arguments: Any, state: Any, aval: Any) -> Any:
    value = array_from_state(state)
    if not value.dtype.isnative:
        value = value.astype(value.dtype.newbyteorder("="))
    record = whole_record(value.shape, value.dtype.name, bool(aval.get("weak_type", False)))
    check_record(record)
    return receiver.maker(record)([as_bytes(value)] if value.size else [])


def impl_name(fields: Sequence[Any]) -> str | None:
    """The name of one of JAX's own implementations, or None for a user's. Early ones were saved unnamed."""
    names = [getattr(function, "__name__", "") for function in fields[1:5]]
    if not all(KEY_FUNCTION.fullmatch(name) for name in names):
        return None
    is_named = len(fields) > 6 and fields[6] != "?"
    name = fields[5] if is_named else _IMPL_BY_SPLIT.get(names[1])
    return name if isinstance(name, str) and re.match("threefry|philox|rbg|unsafe_rbg", name) else None


def key_parts(state: dict[str, Any]) -> tuple[Any, Any]:
    """A saved key's implementation and data."""
    return state.get("_impl", state.get("impl")), state.get("_base_array", state.get("_keys"))


def _restore_key(reader: Any, state: dict[str, Any]) -> Any:
    impl, data = key_parts(state)
    if not isinstance(impl, KeyImpl) or len(impl) < 5 or data is None:
        raise damaged("a key has no implementation or no data")
    name = impl_name(impl)
    if name is not None:
        return reader.receiver.key(data, name)
    if not reader.runs_code:
        raise pickle.UnpicklingError(
            "The data holds a key with a user's own implementation. Use a plain load."
        )
    if isinstance(data, np.ndarray):
        return data
    fields = [
        reader.find_other(field.module, field.__name__) if isinstance(field, KeyFunction) else field
        for field in impl
    ]
    return keys.wrap(keys.Impl(*fields[: len(keys.Impl._fields)]), data)
