"""Arrays since JAX 0.4: one class, `jax.Array`, with a sharding. `device_array_era` has the same names."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, fast_paths, host_buffers, layouts, shardings, slow_paths
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, HostArray, Index

DeviceArray: type[Array] = jax.Array
Device: type = jax.Device
Sharding: type = jax.sharding.Sharding
# Making an array to learn its class starts a backend, so that is the last resort.
ARRAY_TYPES: tuple[type[Array], ...] = (find("jax._src.array:ArrayImpl") or type(jax.numpy.zeros(())),)
PLACED_TYPES: dict[type, str] = {
    Device: "device",
    shardings.Mesh: "mesh",
    shardings.Spec: "spec",
    **dict.fromkeys(shardings.TYPES, "sharding"),
}
TRACERS_CAN_COPY = True
single = shardings.single
memory_kinds = shardings.memory_kinds
build_sharding = shardings.build


def sharding_of(array: Any) -> Any:
    return array.sharding


def devices_of(array: Any) -> set[Any]:
    return set(array.sharding.device_set)


def is_committed(array: Any) -> bool:
    try:
        return bool(array._committed)
    except AttributeError:
        return bool(array.committed)


def is_local(array: Any) -> bool:
    return bool(array.is_fully_addressable)


def describe(what: str, value: Any, ndim: int = 0) -> Placement | None:
    if what == "sharding":
        return shardings.describe(value, ndim)
    if what == "device":
        return Placement("single", value.platform, (value.id,))
    return shardings.describe_mesh(value) if what == "mesh" else shardings.describe_spec(value)


def build_placed(what: str, placement: Placement, devices: Sequence[Any]) -> Any:
    if what == "sharding":
        return shardings.build(placement, devices)
    return shardings.build_mesh(placement, devices) if what == "mesh" else shardings.build_spec(placement)


def shards(array: Any) -> list[tuple[Any, Index, Any]]:
    """(device, index into the whole, single-device array) for each local shard."""
    if type(array.sharding) is shardings.Single:
        (device,) = array.sharding.device_set
        return [(device, (), array)]
    return [(shard.device, shard.index, shard.data) for shard in array.addressable_shards]


def read(buffers: Sequence[Any]) -> list[HostArray]:
    """Read-only host values of single-device arrays. All transfers start before the first is awaited."""
    with context.explicit_get():
        return [np.asarray(source) for source in [_start_reading(buffer) for buffer in buffers]]


def is_viewed_in_place(buffer: Any) -> bool:
    """Whether `np.asarray` reads a single-device array with no transfer, and so caches nothing."""
    return bool(buffer.aval.dtype.isbuiltin == 1 and _platform(buffer) == "cpu")


def _platform(buffer: Any) -> str:
    (device,) = buffer.sharding.device_set
    return str(device.platform)


def _start_reading(buffer: Any) -> Any:
    if is_viewed_in_place(buffer):
        return buffer
    # JAX caches a host value on the array that it was read from, so read from a throwaway twin.
    twin = _reassemble(buffer, [buffer])
    if _platform(buffer) != "cpu":
        twin.copy_to_host_async()
    return twin


def _reassemble(like: Any, buffers: list[Any]) -> Any:
    """A new array object of `like`'s type and placement, over these single-device arrays."""
    if fast_paths.rewrap is not None:
        try:
            return fast_paths.rewrap(like, buffers)
        except fast_paths.CHANGED:
            fast_paths.rewrap = None
    return jax.make_array_from_single_device_arrays(like.shape, like.sharding, buffers)


class Builder:
    """Makes arrays of one type and placement from host pieces, one for each of `indices`."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, weak_type: bool, sharding: Any, committed: bool):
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
            except fast_paths.CHANGED:
                fast_paths.putter = None

    def __call__(self, pieces: Sequence[HostArray], adopt: bool = False) -> Any:
        """With `adopt` the array may keep the pieces' memory. Otherwise it is copied before this returns."""
        if self._put is not None and fast_paths.putter is not None:
            try:
                if not self._wide:
                    return self._put(pieces, adopt)
                with context.enable_x64(True):
                    return self._put(pieces, adopt)
            except fast_paths.CHANGED:
                self._put = None
        memory = shardings.special_memory(self._sharding)
        targets = [single(device, memory) for device in self._devices]
        return slow_paths.build(
            self._shape, self._weak_type, self._sharding, targets, self._committed, pieces
        )


builder = functools.lru_cache(maxsize=1024)(Builder)


def copy(arrays: list[Any]) -> list[Any]:
    """Exact copies of live arrays, each in a buffer of its own."""
    if context.guards_device_transfers():
        # The guard takes a copy within one device for a transfer.
        with jax.transfer_guard_device_to_device("allow"):
            return copy(arrays)
    shapes = set(map(_shape_of, arrays))
    if arrays and max(map(len, shapes)) > 1 and any(map(_has_custom_layout, arrays)):
        return [layouts.copy(array) if _has_custom_layout(array) else copy([array])[0] for array in arrays]
    if fast_paths.copy is not None:
        try:
            copies = fast_paths.copy(arrays)
        except fast_paths.CHANGED:
            fast_paths.copy = copies = None
        if copies is not None:
            if _copy_is_proven or _prove(arrays, copies):
                if copies and max(map(math.prod, shapes)) >= host_buffers.LARGE:
                    _speed_up_filling(copies)
                return copies
            fast_paths.copy = None
    if not all(map(is_local, arrays)):
        # JAX would want the other processes to take part, so each copies just its own shards.
        parts = [[shard for _, _, shard in shards(array)] for array in arrays]
        return [_reassemble(array, copy(own)) for array, own in zip(arrays, parts)]
    if slow_paths.CAN_REFUSE_ALIAS:
        copies = slow_paths.copy(arrays)
        if all(map(_is_copy, arrays, copies)):
            return copies
    with context.host_transfers("allow"):
        return [_copy_by_shard(array) for array in arrays]


def _has_custom_layout(array: Any) -> bool:
    # The shards of an array that spans processes are copied one by one, and checked then.
    return len(array.aval.shape) > 1 and layouts.is_custom(array) and is_local(array)


def _is_copy(source: Any, result: Any) -> bool:
    facts = [(array.aval, array.sharding, is_committed(array)) for array in (source, result)]
    if not source.size or not source.addressable_shards:
        return facts[0] == facts[1] and result is not source
    addresses = {shards(array)[0][2].unsafe_buffer_pointer() for array in (source, result)}
    return facts[0] == facts[1] and len(addresses) == 2


_copy_is_proven = False


def _prove(arrays: list[Any], copies: list[Any]) -> bool:
    """Checks the private call's first result with data in it, in case a new JAX has changed its meaning."""
    global _copy_is_proven
    for source, result in zip(arrays, copies):
        if source.size:
            _copy_is_proven = _is_copy(source, result)
            return _copy_is_proven
    return True


_shape_of = operator.attrgetter("aval.shape")


def _speed_up_filling(copies: list[Any]) -> None:
    # XLA has reserved the buffers and fills them in the background.
    for result in copies:
        for device, _, shard in shards(result) if result.size >= host_buffers.LARGE else ():
            if device.platform == "cpu" and shard.size >= host_buffers.LARGE:
                host_buffers.prefer_huge_pages(shard.unsafe_buffer_pointer(), shard.on_device_size_in_bytes())


def _copy_by_shard(array: Any) -> Any:
    devices, _, buffers = zip(*shards(array))
    if devices[0].platform != "cpu":
        return compiled_copy(array)
    # A CPU device's memory is the host's, so a memory copy will do, and needs no compiling.
    return builder(array.shape, array.dtype, array.weak_type, array.sharding, is_committed(array))(
        read(buffers)
    )


def compiled_copy(array: Any) -> Any:
    return _reassemble(
        array, [slow_paths.compiled_copy(buffer, device) for device, _, buffer in shards(array)]
    )


def is_at(array: Any, sharding: Any) -> bool:
    if type(sharding) is shardings.Single:
        own = array.sharding
        same_memory = shardings.special_memory(own) == shardings.special_memory(sharding)
        return bool(same_memory and own.device_set == sharding.device_set)
    return bool(array.sharding == sharding)


def move(arrays: list[Any], sharding: Any) -> list[Any]:
    """The arrays, committed to `sharding`. A result may share buffers with its source."""
    # JAX cuts shards anew on the host, and that is part of this explicit move.
    with slow_paths.neutral_context(*(array.dtype for array in arrays)), context.explicit_get():
        arrays = [
            layouts.copy(array, keep_layout=False) if _has_custom_layout(array) else array for array in arrays
        ]
        # JAX cannot change the kind of memory and the devices in one step.
        arrays = [
            jax.device_put(array, _in_default_memory(array.sharding))
            if shardings.special_memory(array.sharding)
            else array
            for array in arrays
        ]
        if shardings.special_memory(sharding):
            arrays = jax.device_put(arrays, _in_default_memory(sharding))
        moved = jax.device_put(arrays, sharding)
        # Early versions commit an array that is already on the device only if they are given the device.
        return [
            array if is_committed(array) else jax.device_put(array, *sharding.device_set) for array in moved
        ]


def _in_default_memory(sharding: Any) -> Any:
    return sharding.with_memory_kind(shardings.default_memory(next(iter(sharding.addressable_devices))))


def is_unreduced(array: Any) -> bool:
    return bool(getattr(getattr(array.sharding, "spec", None), "unreduced", None))
