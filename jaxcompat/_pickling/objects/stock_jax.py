"""Handlers for the JAX internals that stock pickles name, in every spelling that they have had."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxcompat._jax import dtypes, keys, literals, pickled_names
from jaxcompat._jax.host_buffers import as_bytes
from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format.record import Record, check_record, host_dtype, whole_record
from jaxcompat._pickling.format.stubs import Name, Stub
from jaxcompat._pickling.objects import numpy_values
from jaxcompat._pickling.objects.handlers import ArrayHandler, Handler, NotPlain, Unfinished, checked

ARRAY_FUNCTIONS = [name for _, name in pickled_names.ARRAY_FUNCTIONS]
KEY_CLASSES = ("PRNGKeyArray", "PRNGKeyArrayImpl")
KEY_FUNCTION = re.compile(r"_?(threefry|philox|rbg|unsafe_rbg)\w*_(seed|split|random_bits|fold_in|raw_bits)")
_IMPL_BY_SPLIT = {"threefry_split": "threefry2x32", "_rbg_split": "rbg", "_unsafe_rbg_split": "unsafe_rbg"}
# Imports a name, if the file is trusted.
Importer = Callable[[str, str], object]


class KeyFunction(Name):
    """A function of one of JAX's key implementations. Only its name matters."""

    __slots__ = ()


def find_handler(module: str, name: str, arrays: ArrayDecoder, importer: Importer | None) -> object | None:
    """What to use for a global, or None if it is not one of JAX's array internals."""
    package = module.partition(".")[0]
    if package in ("ml_dtypes", "jaxlib", "tensorflow", "builtins") and dtypes.is_narrow(name):
        return host_dtype(name).type
    if package != "jax":
        return None
    if name in ARRAY_FUNCTIONS:
        return ArrayHandler(module, name, functools.partial(restore_array, arrays))
    if name in KEY_CLASSES:
        return Handler(module, name, lambda: Unfinished(functools.partial(_restore_key, arrays, importer)))
    if module == literals.MODULE and name in literals.WRAPPED:
        return Handler(module, name, functools.partial(_unwrapped, literals.WRAPPED[name]))
    if name == "PRNGImpl":
        return Handler(module, name, lambda *fields: Stub(Name(module, name), fields, {}))
    return KeyFunction(module, name) if KEY_FUNCTION.fullmatch(name) else None


def _unwrapped(kind: type, value: Any = None, *ignored: object) -> Any:
    """The plain value that one of JAX's wrappers held."""
    if kind is np.ndarray:
        # An array is an argument, or else it comes later, among the slots.
        return (
            Unfinished(lambda state: checked(checked(state, tuple)[1], dict)["val"])
            if value is None
            else value
        )
    if type(value) not in (int, float, complex, bool):
        raise damaged("a wrapped number is no number")
    return Unfinished(lambda state: kind(value))


def restore_array(arrays: ArrayDecoder, function: Any, arguments: Any, state: Any, aval: Any) -> Any:
    saved = numpy_values.from_state(state)
    record = _record(saved.shape, saved.dtype, checked(aval, dict).get("weak_type") is True)
    data = saved.data
    if saved.order == "F" or saved.dtype.newbyteorder("<") != saved.dtype:
        data = as_bytes(saved.read().astype(saved.dtype.newbyteorder("="))).data
    return arrays.maker(record)([data] if record.offsets else [])


@functools.lru_cache(maxsize=1024)
def _record(shape: tuple[int, ...], dtype: Any, weak_type: bool) -> Record:
    record = whole_record(shape, dtype.name, weak_type)
    check_record(record)
    return record


def impl_name(fields: Sequence[Any]) -> str | None:
    """The name of one of JAX's own implementations, or None for a user's. Early ones were saved unnamed."""
    names = [
        field.name if isinstance(field, Name) else getattr(field, "__name__", "") for field in fields[1:5]
    ]
    if not all(KEY_FUNCTION.fullmatch(name) for name in names):
        return None
    is_named = len(fields) > 6 and not (type(fields[6]) is str and fields[6] == "?")
    name = fields[5] if is_named else _IMPL_BY_SPLIT.get(names[1])
    is_jax = isinstance(name, str) and re.fullmatch(r"(threefry|philox|rbg|unsafe_rbg)\w{0,20}", name)
    return name if is_jax else None


def key_parts(state: dict[str, Any]) -> tuple[Any, Any]:
    """A saved key's implementation and data."""
    return state.get("_impl", state.get("impl")), state.get("_base_array", state.get("_keys"))


def _restore_key(arrays: ArrayDecoder, importer: Importer | None, state: dict[str, Any]) -> Any:
    impl, data = key_parts(checked(state, dict))
    # dill saves the implementation's class by value, which gives a named tuple.
    saved = impl.stub_args if isinstance(impl, Stub) else impl
    if not isinstance(saved, tuple) or len(saved) < 5 or data is None:
        raise damaged("a key has no implementation or no data")
    name = impl_name(saved)
    if name is not None:
        return arrays.key(data, name)
    if isinstance(data, np.ndarray):
        return data
    if importer is None:
        raise NotPlain("a key with a user's own implementation")
    fields = [importer(f.module, f.name) if isinstance(f, KeyFunction) else f for f in saved]
    return keys.wrap(keys.Impl(*fields[: len(keys.Impl._fields)]), data)
