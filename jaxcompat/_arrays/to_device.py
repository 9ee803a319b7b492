"""Explicit transfers to a device, and between devices."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, overload

import jax
import numpy as np

from jaxcompat._arrays import blocks, devices, narrowing
from jaxcompat._arrays.copying import copy_arrays, copy_tracer
from jaxcompat._arrays.leaves import JAX_TYPES, Leaves
from jaxcompat._arrays.prefixes import convert_by_place
from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import Tracer, context, dtypes, era, keys, traced_moves
from jaxcompat._jax.interface import Builder
from jaxcompat._jax.types import Array, DType, HostArray, Place, Shape, Sharding

# Gives a leaf's path. Finding that takes a while, and only an error needs it.
Name = Callable[[], str]


@overload
def to_device(tree: Array | HostArray, where: Place | None = None, copy: bool = False) -> Array: ...
@overload
def to_device(tree: object, where: object = None, copy: bool = False) -> Any: ...
def to_device(tree: object, where: object = None, copy: bool = False) -> Any:
    """Put every JAX and NumPy array of a tree on a device. Other leaves pass through.

    Args:
        tree: An array, or any object that holds arrays.
        where: A name ("cpu", "gpu:1", "cuda", "tpu"), a Device, a Sharding, or a PartitionSpec under
            `jax.set_mesh`. Results are committed to it. With None, NumPy arrays go to the default device,
            uncommitted, and JAX arrays stay where they are. It may also be a tree of such places that
            is a prefix of `tree`.
        copy: Whether to copy a JAX array that is already committed there, or return it as it is.

    Returns:
        A tree of the same structure. Each array that was moved or copied is independent of its source.
        A ref that must move or be copied becomes a new ref.

    Raises:
        PlacementError: The device is absent, a shape does not fit its sharding, or a compiled function
            asks for a move that XLA cannot make.
        ValueError: A value would wrap or overflow on the device, or `where` does not match the tree.
        TypeError: `where` is no place, JAX cannot hold an array's dtype, or its holder cannot be rebuilt.

    Example:
        >>> import jaxcompat, numpy as np
        >>> batch = jaxcompat.to_device({"x": np.ones(2), "name": "first"}, "cpu")
        >>> isinstance(batch["x"], jaxcompat.DeviceArray), batch["name"]
        (True, 'first')
    """
    return convert_by_place(tree, where, functools.partial(place, copy=copy))


@overload
def cpu(tree: Array | HostArray) -> Array: ...
@overload
def cpu(tree: object) -> Any: ...
def cpu(tree: object) -> Any:
    """Put every JAX and NumPy array of a tree on the first CPU device.

    The argument, result and errors are those of `to_device(tree, "cpu")`, except that an uncommitted
    array that is already there is returned as it is.

    Example:
        >>> import jaxcompat, numpy as np
        >>> array = jaxcompat.cpu(np.ones(2))
        >>> jaxcompat.cpu(array) is array
        True
    """
    return place(Leaves(tree), "cpu", commit=False)


@overload
def cuda(tree: Array | HostArray, index: int = 0) -> Array: ...
@overload
def cuda(tree: object, index: int = 0) -> Any: ...
def cuda(tree: object, index: int = 0) -> Any:
    """Put every JAX and NumPy array of a tree on a GPU, as `cpu` does for the CPU.

    Args:
        tree: As for `to_device`.
        index: Which of this process's GPUs, counted from 0.

    Raises:
        PlacementError: There is no such GPU. The other errors and the result are those of `to_device`.

    Example:
        >>> import jaxcompat, numpy as np
        >>> try:
        ...     batch = jaxcompat.cuda(np.ones(2))
        ... except jaxcompat.PlacementError:
        ...     batch = jaxcompat.cpu(np.ones(2))
    """
    return place(Leaves(tree), f"cuda:{index}", commit=False)


def place(leaves: Leaves, where: Place | None, copy: bool = False, commit: bool = True) -> Any:
    """The tree of `leaves` at one place. Without `commit`, an uncommitted array may stay as it is."""
    sharding = None if where is None else devices.resolve(where)
    tracing = context.is_tracing()
    read_refs = [] if tracing else leaves.read_refs(lambda value: copy or not _is_at(value, sharding))
    arrays = leaves.arrays()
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
    for position in read_refs:
        leaves.values[position] = jax.new_ref(leaves.values[position])
    return leaves.rebuild()


def _is_at(array: Array, sharding: Sharding | None) -> bool:
    return sharding is None or era.is_at(keys.unwrap(array), sharding)


def _is_numeric(dtype: DType) -> bool:
    return dtype.kind in "biufc" or dtypes.is_narrow(dtype.name)


def from_host(value: HostArray | np.generic, sharding: Sharding | None, name: Name) -> Array:
    """A JAX array that shares nothing with `value`. Without a sharding it is uncommitted."""
    if np.ma.isMaskedArray(value):
        raise TypeError(f"{name()} is a masked array, and JAX has no masks. Call .filled() on it first.")
    value = np.asarray(value)
    dtype = _device_dtype(value.dtype, context.x64_is_on())
    if dtype is None:
        raise TypeError(f"{name()} has dtype {value.dtype}, which this JAX lacks. Cast it first.")
    narrowed = dtype != value.dtype
    if narrowed:
        value = narrowing.narrow(value, dtype, name)
    target = era.single(devices.default_device()) if sharding is None else sharding
    builder = _builder(value.shape, dtype, target, sharding is not None, name)
    narrowing.check_range(value, builder.platform, name)
    return blocks.put_whole(builder, value, narrowed)


@functools.lru_cache(maxsize=256)
def _device_dtype(dtype: DType, x64: bool) -> DType | None:
    """What `dtype` becomes on a device, or None if this JAX lacks it. `x64` only keys the cache."""
    return context.canonical_dtype(dtypes.by_name(dtype.name)) if dtypes.on_device(dtype.name) else None


def _builder(shape: Shape, dtype: DType, sharding: Sharding, committed: bool, name: Name) -> Builder:
    try:
        return era.builder(shape, dtype, False, sharding, committed)
    except (ValueError, IndexError, AssertionError) as error:
        raise PlacementError(f"{name()} has shape {shape}, which does not fit {sharding}: {error}") from None


def _place_arrays(
    leaves: Leaves, arrays: dict[int, Array], sharding: Sharding | None, copy: bool, commit: bool
) -> None:
    staying, moving = {}, {}
    for position, array in arrays.items():
        data = keys.unwrap(array)
        if sharding is None or (era.is_at(data, sharding) and (era.is_committed(data) or not commit)):
            staying[position] = array
        else:
            name = functools.partial(leaves.path, position)
            _check_range(data, _builder(array.shape, data.dtype, sharding, True, name).platform, name)
            moving[position] = array
    results = dict(zip(moving, _move(list(moving.values()), sharding))) if moving and sharding else {}
    if copy:
        results.update(zip(staying, copy_arrays(list(staying.values()))))
    for position, result in results.items():
        leaves.values[position] = result


def _check_range(array: Array, platform: str, name: Name) -> None:
    if narrowing.has_short_range(platform, array.dtype):
        arriving = [shard for device, _, shard in era.shards(array) if device.platform != platform]
        for values in era.read(arriving):
            narrowing.check_range(values, platform, name)


def _move(arrays: list[Array], sharding: Sharding) -> list[Array]:
    sources = list(map(keys.unwrap, arrays))
    moved = era.move(sources, sharding)
    # On a device that both have, JAX may reuse the source's buffer.
    suspects = [
        position
        for position, (source, result) in enumerate(zip(sources, moved))
        if era.devices_of(source) & era.devices_of(result)
    ]
    for position, result in zip(suspects, era.copy([moved[position] for position in suspects])):
        moved[position] = result
    return list(map(keys.wrap_like, arrays, moved))


def _place_traced(leaf: Any, sharding: Sharding | None, copy: bool) -> object:
    if not isinstance(leaf, Tracer) and type(leaf) not in JAX_TYPES:
        return leaf
    if copy:
        leaf = copy_tracer(leaf) if isinstance(leaf, Tracer) else copy_arrays([leaf])[0]
    return leaf if sharding is None else traced_moves.move(leaf, sharding, _move_now)


def _move_now(value: Array, sharding: Sharding, commit: bool) -> Array:
    leaves = Leaves(value if type(value) in JAX_TYPES else jax.numpy.asarray(value))
    _place_arrays(leaves, leaves.arrays(), sharding, copy=False, commit=commit)
    moved: Array = leaves.values[0]
    return moved if commit else era.uncommit(moved)
