"""Restore removed methods and properties of arrays."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any

import jax
import jax.numpy as jnp

from jaxcompat._arrays.to_host import to_host
from jaxcompat._base.callers import package_of
from jaxcompat._history.removed import REMOVED, Removed
from jaxcompat._jax import Tracer, era, keys
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy._warning import deprecated


class Restored:
    """An attribute that warns when it is read. `inner` is JAX's own, which may exist only to refuse."""

    def __init__(self, entry: Removed, get: Callable[[Any], Any], inner: Any = MISSING) -> None:
        self._entry, self._get, self._inner = entry, get, inner

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if self._inner is not MISSING:
            try:
                return self._inner.__get__(instance, owner)
            except AttributeError:
                pass
        if instance is None:
            return self
        if package_of(sys._getframe(1)) in ("jax", "jaxlib"):
            raise AttributeError(str(self._entry))
        value = self._get(instance)
        deprecated(self._entry.name, self._entry)
        return value


def _only_device(array: Any) -> Any:
    devices = era.devices_of(array)
    if len(devices) != 1:
        raise ValueError(f"The array is on {len(devices)} devices. Use x.devices().")
    return devices.pop()


def _device_buffer(array: Any) -> Any:
    if len(era.devices_of(array)) != 1:
        raise AttributeError("An array on several devices has no device_buffer. Use x.addressable_shards.")
    return era.shards(array)[0][2]


def _device_buffers(array: Any) -> list[Any]:
    buffers = [buffer for _, _, buffer in era.shards(array)]
    placement = era.describe("sharding", era.sharding_of(array), array.ndim)
    # pmap's buffers used to lack the mapped axis.
    mapped = placement and array.ndim and placement.mesh_shape == placement.tiles()[:1] == array.shape[:1]
    return [buffer[0] for buffer in buffers] if mapped and buffers[0].ndim == array.ndim else buffers


def _method(function: Callable[..., Any]) -> Callable[[Any], Any]:
    return functools.partial(MethodType, function)


_TRACEABLE = {
    "tile": _method(jnp.tile),
    "split": _method(jnp.split),
    "broadcast": _method(jax.lax.broadcast),
    "broadcast_in_dim": _method(jax.lax.broadcast_in_dim),
}
_CONCRETE: dict[str, Callable[[Any], Any]] = {
    "to_py": _method(to_host),
    "block_host_until_ready": lambda array: array.block_until_ready,
    "copy_to_device": _method(jax.device_put),
    "device": _method(_only_device),
    "device_buffer": _device_buffer,
    "device_buffers": _device_buffers,
}


def apply(patches: Patches) -> None:
    def restore(owner: type, getters: dict[str, Callable[[Any], Any]]) -> None:
        for name, get in getters.items():
            present = getattr(owner, name, None)
            if present is None or (name.startswith("device_buffer") and isinstance(present, property)):
                patches.wrap(owner, name, functools.partial(Restored, REMOVED[f".{name}"], get))

    restore(era.ARRAY_TYPES[0], {**_TRACEABLE, **_CONCRETE})
    restore(
        Tracer, {name: get for name, get in _TRACEABLE.items() if not hasattr(jax.core.ShapedArray, name)}
    )
    for owner in keys.TYPES:
        restore(owner, {"unsafe_raw_array": _method(keys.data)})
    if isinstance(getattr(era.ARRAY_TYPES[0], "device", None), property):
        # `x.device` is a property now, so the old call lands on the device that it returns.
        patches.set(era.Device, "__call__", _call_device)


def _call_device(device: Any) -> Any:
    deprecated(".device", REMOVED[".device"])
    return device
