"""Reductions for a file that any NumPy reads, with no other library."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxcompat._jax import dtypes
from jaxcompat._jax.trees import Step
from jaxcompat._jax.types import DType, HostArray
from jaxcompat._pickling.format import stubs
from jaxcompat._pickling.format.stubs import Name, Stub

_ATOMS = (int, float, str, bytes, bool, type(None))


def instead(value: object) -> tuple[Any, ...]:
    """The reduction that loads as `value`."""
    return operator.getitem, ((value,), 0)


def widened(array: HostArray) -> HostArray:
    return array.astype(_widened_dtype(array.dtype), copy=False)


def _widened_dtype(dtype: DType) -> DType:
    if dtype.subdtype:
        return np.dtype((_widened_dtype(dtype.base), dtype.shape))
    if dtype.names is not None:
        fields = [(name, _widened_dtype(dtype[name])) for name in dtype.names]
        return dtype if all(dtype[name] == kind for name, kind in fields) else np.dtype(fields)
    # NumPy 1 has no strings of varying length.
    return np.dtype(object) if dtype.kind == "T" else dtypes.widened(dtype)


def reduce_objects(array: HostArray) -> tuple[Any, ...]:
    return np.ndarray, ((0,), "O"), array.__reduce__()[2]


def reduce_numpy(value: Any) -> Any:
    """For scalars, dtypes and scalar types. Those that NumPy 1 or 2 lacks become their names."""
    if isinstance(value, np.generic):
        array = widened(np.asarray(value))
        if array.dtype.name in dtypes.STANDARD and array.dtype.kind != "b":
            return np.dtype(array.dtype.name).type, (array.item(),)
        return (operator.getitem, (array, ())) if array.dtype.itemsize else instead(value.item())
    if isinstance(value, np.dtype) and (dtypes.is_narrow(value.name) or value.kind == "T"):
        return instead(value.name)
    if isinstance(value, type):
        is_jax_scalar = value.__module__.startswith("jax.") and isinstance(
            getattr(value, "dtype", 0), np.dtype
        )
        if is_jax_scalar or value is np.bool_ or dtypes.is_narrow(value.__name__):
            return instead(value.__name__)
    return NotImplemented


def reduce_stub(value: Name | Stub, is_key: bool) -> tuple[Any, ...]:
    """A class becomes its name, a named tuple a tuple, and any other object a dict of its parts."""
    if isinstance(value, Name):
        return instead(repr(value))
    parts = stubs.contents(value)
    if stubs.is_member_by_name(value):
        parts = [(Step("attribute", "name"), value.stub_args[1])]
    values = tuple(part for _, part in parts)
    if is_key:
        is_plain = parts and all(type(part) in _ATOMS for part in values)
        return instead((value.stub_name, *values) if is_plain else f"{value.stub_name} #{value.stub_serial}")
    is_tuple = value.stub_keywords is not None and not value.stub_name.startswith("numpy.ma.")
    if is_tuple and len(stubs.tuple_values(value)) == len(parts):
        return instead(values)
    is_mapping = parts and all(step.kind == "key" for step, _ in parts)
    entries = [] if is_mapping else [("__class__", value.stub_name)]
    taken = {key for key, _ in entries}
    for step, part in parts:
        # An item and an attribute may have the same name.
        entries.append((str(step) if step.key in taken else step.key, part))
        taken.add(entries[-1][0])
    return dict, (), None, None, iter(entries)


def ids_of_keys(nodes: Iterable[object]) -> set[int]:
    """Of all that is in a dict's key or in a set, and so must stay hashable."""
    pending: list[Any] = []
    for node in nodes:
        if isinstance(node, (dict, set, frozenset)):
            pending.extend(node)
        elif isinstance(node, Stub):
            pending.extend(step.key for step, _ in stubs.contents(node))
    found = set()
    while pending:
        key = pending.pop()
        if id(key) not in found:
            found.add(id(key))
            pending.extend(key if isinstance(key, (tuple, frozenset)) else ())
    return found
