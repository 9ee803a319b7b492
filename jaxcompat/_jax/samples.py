"""What this JAX can make, and stock ways to make it. For `jaxcompat.testing`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxcompat._jax import context, dtypes, era
from jaxcompat._jax.types import Array, Device, DType, HostArray, Shape

HAS_SHARDINGS = "sharding" in era.PLACED_TYPES.values()
HAS_EXPLICIT_AXES = HAS_SHARDINGS and hasattr(jax.sharding, "AxisType")


def uncommitted(value: HostArray, device: Device) -> Array:
    """An uncommitted array on `device`, or a committed one where JAX cannot choose a default device."""
    with context.x64_for(value.dtype), context.default_device(device):
        array: Array = jax.device_put(value)
        return array if era.devices_of(array) == {device} else jax.device_put(value, device)


@functools.cache
def dtypes_on(device: Device) -> list[DType]:
    """The dtypes that can be put on `device` and read back."""

    def survives(dtype: DType) -> bool:
        value = np.ones(3, dtype)
        try:
            return bool(np.asarray(uncommitted(value, device)).tobytes() == value.tobytes())
        except (TypeError, RuntimeError):
            return False

    names = ["float32", *sorted(dtypes.STANDARD - {"float32"}), *dtypes.narrow_names()]
    # XLA aborts, where it should raise, on the widths that it does not pack.
    usable = [name for name in names if dtypes.bits(name) not in (1, 6) or name == "bool"]
    return [dtype for dtype in map(dtypes.by_name, usable) if survives(dtype)]


def special_memories(device: Device) -> list[str]:
    kinds = era.memory_kinds(device)
    return [kind for kind in kinds if kind != device.default_memory().kind]


def named_sharding(
    devices: Sequence[Device],
    mesh_shape: Shape,
    spec: Sequence[object],
    explicit: bool = False,
    memory_kind: str | None = None,
) -> Any:
    """A NamedSharding over the first of `devices`, with axes named x and y."""
    sharding: Any = jax.sharding
    grid = np.array(devices[: math.prod(mesh_shape)]).reshape(mesh_shape)
    types = {"axis_types": (sharding.AxisType.Explicit,) * grid.ndim} if explicit else {}
    mesh = sharding.Mesh(grid, tuple("xy"[: grid.ndim]), **types)
    memory = {"memory_kind": memory_kind} if memory_kind else {}
    return sharding.NamedSharding(mesh, sharding.PartitionSpec(*spec), **memory)
