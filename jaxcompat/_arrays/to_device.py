"""Explicit transfers to a device, and between devices."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxcompat._arrays import blocks, devices
from jaxcompat._arrays.copying import copy_arrays, copy_tracer
from jaxcompat._arrays.leaves import JAX_TYPES, Leaves
from jaxcompat._arrays.narrowing import narrow
from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import Tracer, context, dtypes, era, keys, traced_moves
from jaxcompat._jax.types import HostArray


def to_device(tree: Any, where: Any = None, copy: bool = False) -> Any:
    """Put every JAX and NumPy array of a pytree on a device. Other leaves pass through.

    `where` is a name ("cpu", "gpu:1", "cuda", "tpu"), a Device or a Sharding, and results are committed
    to it. With None, NumPy arrays go to the default device, uncommitted, and JAX arrays stay where they are.

    A JAX array that is already committed there is returned as it is, unless `copy=True`. Every other
    result is independent of its source. A value that narrowing to 32 bits would wrap or overflow raises.
    """
    return place(Leaves(tree), where, copy)


def cpu(tree: Any) -> Any:
    """`to_device(tree, "cpu")`, except that an uncommitted array already there is also returned as it is."""
    return place(Leaves(tree), "cpu", commit=False)


def cuda(tree: Any, index: int = 0) -> Any:
    """Like `cpu`, for this process's GPU number `index`."""
    return place(Leaves(tree), f"cuda:{index}", commit=False)


def place(leaves: Leaves, where: Any, copy: bool = False, commit: bool = True) -> Any:
    sharding = None if where is None else devices.resolve(where)
    arrays = leaves.arrays()
    tracing = context.is_tracing()
    with context.explicit_put():
        for position, leaf in enumerate(leaves.values):
            if isinstance(leaf, (np.ndarray, np.generic)) and _is_numeric(leaf.dtype):
                name = functools.partial(leaves.path, position)
                leaves.values[position] = from_host(leaf, None if tracing else sharding, name)
    if tracing:
        # Constants too: a compiled program would silently pull them onto its own device.
        leaves.values = [_place_traced(leaf, sharding, copy) for leaf in leaves.values]
    else:
        _place_arrays(leaves, arrays, sharding, copy, commit)
    return leaves.rebuild()


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "biufc" or dtypes.is_narrow(dtype.name)


def from_host(value: HostArray | np.generic, sharding: Any, name: Callable[[], str]) -> Any:
    """A JAX array that shares nothing with `value`. Without a sharding it is uncommitted."""
    if np.ma.isMaskedArray(value):
        raise TypeError(f"{name()} is a masked array, and JAX has no masks. Call .filled() on it first.")
    value = np.asarray(value)
    dtype = _device_dtype(value.dtype, context.x64_is_on())
    if dtype is None:
        raise TypeError(f"{name()} has dtype {value.dtype}, which this JAX lacks. Cast it first.")
    narrowed = dtype != value.dtype
    if narrowed:
        value = narrow(value, dtype, name)
    target = era.single(devices.default_device()) if sharding is None else sharding
    return blocks.put_whole(_fitting(value.shape, dtype, target, sharding is not None, name), value, narrowed)


@functools.lru_cache(maxsize=256)
def _device_dtype(dtype: Any, x64: bool) -> Any:
    """`x64` only keys the cache."""
    return context.canonical_dtype(dtypes.by_name(dtype.name)) if dtypes.on_device(dtype.name) else None


def _fitting(shape: Any, dtype: Any, sharding: Any, committed: bool, name: Callable[[], str]) -> Any:
    try:
        return era.builder(shape, dtype, False, sharding, committed)
    except (ValueError, IndexError, AssertionError) as error:
        raise PlacementError(f"{name()} has shape {shape}, which does not fit {sharding}: {error}") from None


def _place_arrays(leaves: Leaves, arrays: dict[int, Any], sharding: Any, copy: bool, commit: bool) -> None:
    staying, moving = {}, {}
    for position, array in arrays.items():
        data = keys.unwrap(array)
        if sharding is None or (era.is_at(data, sharding) and (era.is_committed(data) or not commit)):
            staying[position] = array
        else:
            _fitting(array.shape, data.dtype, sharding, True, functools.partial(leaves.path, position))
            moving[position] = array
    results = dict(zip(moving, _move(list(moving.values()), sharding))) if moving else {}
    if copy:
        results.update(zip(staying, copy_arrays(list(staying.values()))))
    for position, result in results.items():
        leaves.values[position] = result


def _move(arrays: list[Any], sharding: Any) -> list[Any]:
    moved = era.move([keys.unwrap(array) for array in arrays], sharding)
    # On a device that both have, JAX may reuse the source's buffer.
    suspects = [
        position
        for position, (source, result) in enumerate(zip(arrays, moved))
        if era.devices_of(keys.unwrap(source)) & era.devices_of(result)
    ]
    for position, result in zip(suspects, copy_arrays([moved[position] for position in suspects])):
        moved[position] = result
    return [keys.wrap_like(array, data) for array, data in zip(arrays, moved)]


def _place_traced(leaf: Any, sharding: Any, copy: bool) -> Any:
    if not isinstance(leaf, (Tracer, *JAX_TYPES)):
        return leaf
    if copy:
        leaf = copy_tracer(leaf) if isinstance(leaf, Tracer) else copy_arrays([leaf])[0]
    return leaf if sharding is None else traced_moves.move(leaf, sharding, _move_now)


def _move_now(value: Any, sharding: Any) -> Any:
    leaves = Leaves(value if isinstance(value, JAX_TYPES) else jax.numpy.asarray(value))
    _place_arrays(leaves, leaves.arrays(), sharding, copy=False, commit=True)
    return leaves.rebuild()
