"""Arrays before JAX 0.4: `DeviceArray` on one device, `ShardedDeviceArray` from pmap, and no shardings.

`interface.Era` says what each name does.
"""

from __future__ import annotations

import functools
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import jax

from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, pmap_specs, slow_paths, types
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, DType, HostArray, Index, Shape

_pxla: Any = find("jax:interpreters.pxla")
_ShapedArray = find("jax.core:ShapedArray")
_make_device_array = find("jax._src.device_array:make_device_array")
_SHARDED = (find("jax._src.lib:pmap_lib.ShardedDeviceArray"), _pxla._ShardedDeviceArray)
_PLAIN = (find("jax._src.device_array:Buffer"), find("jax._src.device_array:_DeviceArray"))

DeviceArray: type[Array] = find("jax.numpy:ndarray")
Device: type = find("jax._src.lib:xla_client.Device")
ARRAY_TYPES: tuple[type[Array], ...] = _PLAIN + _SHARDED
PLACED_TYPES: dict[type, str] = {Device: "device"}
TRACERS_CAN_COPY = hasattr(_ShapedArray, "copy")


class _Sharding(NamedTuple):
    """What this JAX has no class for: the devices of an array, and how it is cut."""

    devices: tuple[types.Device, ...]
    pmap_spec: Any = None

    # A spec can be neither hashed nor compared with None.
    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, _Sharding)
            and self.devices == other.devices
            and str(self.pmap_spec) == str(other.pmap_spec)
        )

    def __hash__(self) -> int:
        return hash(self.devices)


Sharding: type = _Sharding


def single(device: types.Device, memory_kind: str | None = None) -> Any:
    return _Sharding((device,))


def memory_kinds(device: types.Device) -> list[str]:
    return []


def build_sharding(placement: Placement, devices: Sequence[types.Device], ndim: int = 0) -> Any:
    return _Sharding(tuple(devices), pmap_specs.build(placement, ndim) if placement.has_mesh else None)


def sharding_of(array: Array) -> Any:
    return _Sharding(tuple(device for device, _, _ in shards(array)), getattr(array, "sharding_spec", None))


def devices_of(array: Array) -> set[types.Device]:
    return {device for device, _, _ in shards(array)}


def is_committed(array: Any) -> bool:
    return isinstance(array, _SHARDED) or array._device is not None


def is_local(array: Array) -> bool:
    return True


def describe(what: str, value: Any, ndim: int = 0) -> Placement | None:
    sharding = single(value) if what == "device" else value
    if sharding.pmap_spec is not None:
        return pmap_specs.describe(sharding.pmap_spec, sharding.devices)
    return Placement("single", sharding.devices[0].platform, (sharding.devices[0].id,))


def build_placed(what: str, placement: Placement, devices: Sequence[types.Device]) -> NoReturn:
    raise pickle.UnpicklingError(f"The data holds a {what}, which JAX {jax.__version__} lacks. Upgrade JAX.")


def shards(array: Any) -> list[tuple[types.Device, Index, Any]]:
    if not isinstance(array, _SHARDED):
        return [(array.device_buffer.device(), (), array.device_buffer)]
    pairs = zip(array.indices, array.device_buffers)
    return [(buffer.device(), _as_tuple(index), buffer) for index, buffer in pairs]


def _as_tuple(index: Index | slice | int) -> Index:
    return index if isinstance(index, tuple) else (index,)


def is_viewed_in_place(buffer: Array) -> bool:
    return False


def read(buffers: Sequence[Any]) -> list[HostArray]:
    twins = [buffer.clone() for buffer in buffers]
    with context.explicit_get():
        for twin in twins:
            twin.copy_to_host_async()
        values = [twin.to_py() for twin in twins]
    for value in values:
        value.flags.writeable = False
    return values


def _assemble(aval: Any, sharding: Any, committed: bool, buffers: list[Any]) -> Any:
    if sharding.pmap_spec is not None:
        return _pxla.make_sharded_device_array(aval, sharding.pmap_spec, buffers)
    return _make_device_array(aval, sharding.devices[0] if committed else None, buffers[0])


class Builder:
    def __init__(self, shape: Shape, dtype: DType, weak_type: bool, sharding: Any, committed: bool):
        with context.x64_for(dtype):
            self._aval = _ShapedArray(shape, dtype, weak_type=weak_type)
        self._sharding, self._committed = sharding, committed
        self.indices: list[Index] = [()]
        if sharding.pmap_spec is not None:
            self.indices = [_as_tuple(index) for index in _pxla.spec_to_indices(shape, sharding.pmap_spec)]
        self.platform: str = sharding.devices[0].platform

    def __call__(self, pieces: Sequence[HostArray], adopt: bool = False) -> Any:
        with context.x64_for(self._aval.dtype):
            buffers = [_put(piece, device, adopt) for piece, device in zip(pieces, self._sharding.devices)]
        return _assemble(self._aval, self._sharding, self._committed, buffers)


def _put(piece: HostArray, device: types.Device, adopt: bool) -> Any:
    return device.client.buffer_from_pyval(piece, device, force_copy=not adopt)


builder = functools.lru_cache(maxsize=1024)(Builder)


def copy(arrays: list[Array]) -> list[Array]:
    with context.host_transfers("allow"):
        return [_copy(array) for array in arrays]


def _copy(array: Array) -> Any:
    devices, _, buffers = zip(*shards(array))
    if devices[0].platform != "cpu":
        return compiled_copy(array)
    # A CPU device's memory is the host's, so a memory copy will do, and needs no compiling.
    with context.x64_for(array.dtype):
        copies = [_put(value, device, adopt=False) for value, device in zip(read(buffers), devices)]
    return _assemble(array.aval, sharding_of(array), is_committed(array), copies)


def compiled_copy(array: Array) -> Any:
    copies = []
    for device, _, buffer in shards(array):
        with context.x64_for(array.dtype):
            # Only a committed argument decides where jit runs.
            shard = _make_device_array(
                _ShapedArray(buffer.xla_shape().dimensions(), array.dtype), device, buffer
            )
        copies += [buffer for _, _, buffer in shards(slow_paths.compiled_copy(shard, device))]
    return _assemble(array.aval, sharding_of(array), is_committed(array), copies)


def is_at(array: Array, sharding: types.Sharding) -> bool:
    return bool(sharding_of(array) == sharding)


def uncommit(array: Any) -> Any:
    return _make_device_array(array.aval, None, array.device_buffer)


def move(arrays: list[Array], sharding: Any) -> list[Array]:
    with slow_paths.neutral_context(*(array.dtype for array in arrays)):
        return [jax.device_put(array, sharding.devices[0]) for array in arrays]


def is_unreduced(array: Array) -> bool:
    return False
