"""Arrays since JAX 0.4: one class, `jax.Array`, with a sharding. `interface.Era` says what each name does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax

from jaxcompat._base.placement import Placement
from jaxcompat._jax import (
    array_copies,
    array_shards,
    context,
    layouts,
    shardings,
    slow_paths,
    types,
)
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array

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
is_committed = array_shards.is_committed
is_local = array_shards.is_local
shards = array_shards.shards
read = array_shards.read
is_viewed_in_place = array_shards.is_viewed_in_place
uncommit = array_shards.uncommit
builder = array_shards.builder
copy = array_copies.copy
compiled_copy = array_copies.compiled_copy


def sharding_of(array: Array) -> types.Sharding:
    return array.sharding


def devices_of(array: Array) -> set[types.Device]:
    return set(array.sharding.device_set)


def describe(what: str, value: Any, ndim: int = 0) -> Placement | None:
    if what == "sharding":
        return shardings.describe(value, ndim)
    if what == "device":
        return Placement("single", value.platform, (value.id,))
    return shardings.describe_mesh(value) if what == "mesh" else shardings.describe_spec(value)


def build_placed(what: str, placement: Placement, devices: Sequence[types.Device]) -> Any:
    if what == "sharding":
        return shardings.build(placement, devices)
    return shardings.build_mesh(placement, devices) if what == "mesh" else shardings.build_spec(placement)


def is_at(array: Array, sharding: types.Sharding) -> bool:
    if type(sharding) is shardings.Single:
        own = array.sharding
        same_memory = shardings.special_memory(own) == shardings.special_memory(sharding)
        return bool(same_memory and own.device_set == sharding.device_set)
    return bool(array.sharding == sharding)


def move(arrays: list[Array], sharding: types.Sharding) -> list[Array]:
    # JAX cuts shards anew on the host, and that is part of this explicit move.
    with slow_paths.neutral_context(*(array.dtype for array in arrays)), context.explicit_get():
        arrays = [
            layouts.copy(array, keep_layout=False) if array_copies.has_custom_layout(array) else array
            for array in arrays
        ]
        # JAX cannot change the kind of memory and the devices in one step.
        arrays = [
            jax.device_put(array, shardings.in_default_memory(array.sharding))
            if shardings.special_memory(array.sharding)
            else array
            for array in arrays
        ]
        if shardings.special_memory(sharding):
            arrays = jax.device_put(arrays, shardings.in_default_memory(sharding))
        moved = jax.device_put(arrays, sharding)
        # Early versions commit an array that is already on the device only if they are given the device.
        return [
            array if is_committed(array) else jax.device_put(array, *sharding.device_set) for array in moved
        ]


def is_unreduced(array: Array) -> bool:
    return shardings.is_unreduced(array.sharding)
