"""Take a `jax.Array` apart into its shards, read those, and build an array from host pieces."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, cast

import jax
import numpy as np

from jaxcompat._jax import context, fast_paths, shardings, slow_paths
from jaxcompat._jax.interface import Shard
from jaxcompat._jax.types import Array, DType, HostArray, Index, Shape


def is_committed(array: Any) -> bool:
    try:
        return bool(array._committed)
    except AttributeError:
        return bool(array.committed)


def is_local(array: Array) -> bool:
    return bool(array.is_fully_addressable)


def shards(array: Array) -> list[Shard]:
    if type(array.sharding) is shardings.Single:
        (device,) = array.sharding.device_set
        return [(device, (), array)]
    return [(shard.device, shard.index, shard.data) for shard in array.addressable_shards]


def read(buffers: Sequence[Array]) -> list[HostArray]:
    # All transfers start before the first is awaited.
    with context.explicit_get():
        return [np.asarray(source) for source in [_start_reading(buffer) for buffer in buffers]]


def is_viewed_in_place(buffer: Array) -> bool:
    return bool(buffer.aval.dtype.isbuiltin == 1 and _platform(buffer) == "cpu")


def _platform(buffer: Any) -> str:
    (device,) = buffer.sharding.device_set
    return str(device.platform)


def _start_reading(buffer: Array) -> Array:
    if is_viewed_in_place(buffer):
        return buffer
    # JAX caches a host value on the array that is read, so read another one over the same buffer.
    temporary = reassemble(buffer, [buffer])
    if _platform(buffer) != "cpu":
        temporary.copy_to_host_async()
    return temporary


def reassemble(source: Array, buffers: list[Array]) -> Array:
    """A new array object of `source`'s type and placement, over these single-device arrays."""
    array = _rewrap(source, buffers, is_committed(source))
    if array is None:
        return jax.make_array_from_single_device_arrays(source.shape, source.sharding, buffers)
    return array


def _rewrap(source: Array, buffers: list[Array], committed: bool) -> Array | None:
    try:
        return None if fast_paths.rewrap is None else fast_paths.rewrap(source, buffers, committed)
    except fast_paths.CHANGED as error:
        fast_paths.switch_off("rewrap", error)
        return None


def uncommit(array: Array) -> Array:
    free = _rewrap(array, [array], False)
    if free is None:
        return builder(array.shape, array.dtype, array.weak_type, array.sharding, False)(read([array]))
    return free


class Builder:
    def __init__(self, shape: Shape, dtype: DType, weak_type: bool, sharding: Any, committed: bool):
        self._shape, self._weak_type, self._sharding, self._committed = shape, weak_type, sharding, committed
        self._wide = context.is_wide(dtype)
        slots = sharding.addressable_devices_indices_map(shape)
        sharding.shard_shape(shape)  # raises if the shape does not divide
        self._devices = list(slots)
        self.indices: list[Index] = list(slots.values())
        self.platform: str = next(iter(sharding.device_set)).platform
        self._put = None
        if fast_paths.putter is not None:
            try:
                with context.x64_for(dtype):
                    self._put = fast_paths.putter(shape, dtype, weak_type, sharding, self._devices, committed)
            except fast_paths.CHANGED as error:
                fast_paths.switch_off("putter", error)

    def __call__(self, pieces: Sequence[HostArray], adopt: bool = False) -> Array:
        if self._put is not None and fast_paths.putter is not None:
            try:
                if not self._wide:
                    return self._put(pieces, adopt)
                with context.enable_x64(True):
                    return self._put(pieces, adopt)
            except fast_paths.CHANGED as error:
                fast_paths.LOG.info("Arrays of shape %s are built by a slower route: %s", self._shape, error)
                self._put = None
        memory = shardings.special_memory(self._sharding)
        if memory and self._weak_type:
            # Making an array weak takes a computation, which some kinds of memory do not allow.
            usual = shardings.in_default_memory(self._sharding)
            array = builder(self._shape, pieces[0].dtype, True, usual, self._committed)(pieces)
            with slow_paths.neutral_context(array.dtype):
                return cast(Array, jax.device_put(array, self._sharding))
        targets = [shardings.single(device, memory) for device in self._devices]
        return slow_paths.build(
            self._shape, self._weak_type, self._sharding, targets, self._committed, pieces
        )


builder = functools.lru_cache(maxsize=1024)(Builder)
