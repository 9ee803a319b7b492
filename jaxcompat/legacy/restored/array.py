"""The old array classes, and the methods and properties that arrays have lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jaxcompat._arrays.to_host import to_host
from jaxcompat._jax import era, keys
from jaxcompat._jax.types import Array, ArrayLike, Device, Index, Mesh, PartitionSpec, Shape
from jaxcompat.legacy.behaviours._placement import is_from_pmap

# As of old, a tracer is not a DeviceArray.
DeviceArray = era.ARRAY_TYPES[0]


def type_is_device_array(x: object) -> bool:
    return isinstance(x, era.ARRAY_TYPES)


def is_sharded(x: object) -> bool:
    """True for what pmap returns, on one device too, and for what pjit has put on several."""
    if not isinstance(x, era.ARRAY_TYPES):
        return False
    sharding = era.sharding_of(x)
    if hasattr(sharding, "spec"):
        is_copied = len(sharding.device_set) > 1 and not is_from_pmap(sharding)
        return is_copied or any(axis is not None for axis in sharding.spec)
    return hasattr(sharding, "sharding_spec") or not sharding.is_fully_replicated


class _Sharded(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return is_sharded(instance)


class ShardedDeviceArray(metaclass=_Sharded):
    """An array that is cut up along a mesh axis is an instance."""

    def __new__(cls, aval: Array, *parts: Any) -> Any:
        """It took the buffers alone, and later a sharding spec before them."""
        spec, buffers = parts[:2] if len(parts) > 1 else (None, parts[0])
        return make_sharded_device_array(aval, spec, buffers)


def make_sharded_device_array(
    aval: Array, sharding_spec: object, device_buffers: Sequence[Array], indices: object = None
) -> Array:
    from jaxcompat.legacy.restored.api import device_put_sharded

    if sharding_spec is not None or tuple(aval.shape) != (len(device_buffers), *device_buffers[0].shape):
        raise NotImplementedError(
            "Only an array with one row on each device can be built this way. "
            "Use jax.make_array_from_single_device_arrays."
        )
    return device_put_sharded(list(device_buffers), list(map(device, device_buffers)))


class GlobalDeviceArray:
    """No array is one now, so code that tests for it rightly takes its branch for jax.Array."""

    def __new__(
        cls, global_shape: Shape, global_mesh: Mesh, mesh_axes: PartitionSpec, device_buffers: Sequence[Array]
    ) -> Any:
        sharding = jax.sharding.NamedSharding(global_mesh, jax.sharding.PartitionSpec(*mesh_axes))
        return jax.make_array_from_single_device_arrays(tuple(global_shape), sharding, list(device_buffers))

    @staticmethod
    def from_callback(
        global_shape: tuple[int, ...],
        global_mesh: Mesh,
        mesh_axes: PartitionSpec,
        data_callback: Callable[[Index | None], ArrayLike],
    ) -> Array:
        sharding = jax.sharding.NamedSharding(global_mesh, jax.sharding.PartitionSpec(*mesh_axes))
        return jax.make_array_from_callback(global_shape, sharding, data_callback)

    @staticmethod
    def from_batched_callback(
        global_shape: Shape,
        global_mesh: Mesh,
        mesh_axes: PartitionSpec,
        data_callback: Callable[[Sequence[Index]], Sequence[ArrayLike]],
    ) -> Array:
        sharding = jax.sharding.NamedSharding(global_mesh, jax.sharding.PartitionSpec(*mesh_axes))
        indices, devices = sharding.devices_indices_map(global_shape), global_mesh.local_devices
        pieces = jax.device_put(list(data_callback([indices[each] for each in devices])), devices)
        return jax.make_array_from_single_device_arrays(global_shape, sharding, pieces)


def to_dlpack(x: Array, take_ownership: bool = False, stream: int | None = None) -> object:
    return x.__dlpack__(stream=stream)  # type: ignore[call-arg]


to_py = to_host
tile, split = jnp.tile, jnp.split
broadcast, broadcast_in_dim = jax.lax.broadcast, jax.lax.broadcast_in_dim
copy_to_device = jax.device_put
unsafe_raw_array = keys.data


def block_host_until_ready(x: Array) -> None:
    x.block_until_ready()


def device(x: Array) -> Device:
    devices = era.devices_of(x)
    if len(devices) != 1:
        raise ValueError(f"The array is on {len(devices)} devices. Use x.devices().")
    return devices.pop()


def device_buffer(x: Array) -> Array:
    if len(era.devices_of(x)) != 1:
        raise AttributeError("An array on several devices has no device_buffer. Use x.addressable_shards.")
    return era.shards(x)[0][2]


def device_buffers(x: Array) -> list[Array]:
    buffers = [buffer for _, _, buffer in era.shards(x)]
    # pmap's buffers used to lack the mapped axis.
    is_mapped = is_sharded(x) and len(buffers) == len(x) and buffers[0].shape == (1, *x.shape[1:])
    return [buffer[0] for buffer in buffers] if is_mapped else buffers
