"""Turn a name, a device or a saved placement into devices of this machine."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import cast

import jax

from jaxcompat._base.errors import PlacementError
from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, era
from jaxcompat._jax.types import Device, PartitionSpec, Sharding

PLATFORMS = ("cpu", "gpu", "tpu")
_NAME = re.compile(r"([a-z][a-z0-9_]*)(?::(\d+))?")


def devices_on(platform: str, local: bool = True) -> list[Device]:
    """The devices of a platform, in this process or in all. Empty if the platform is absent."""
    platform = "gpu" if platform in ("cuda", "rocm") else platform
    try:
        return list(jax.local_devices(backend=platform) if local else jax.devices(platform))
    except (RuntimeError, AssertionError):
        return []


def default_device() -> Device:
    return context.device_in_use()


def names(devices: Iterable[Device]) -> str:
    return ", ".join(f"{device.platform}:{device.id}" for device in devices)


def present() -> str:
    platforms = dict.fromkeys([jax.local_devices()[0].platform, *PLATFORMS])
    return names(device for platform in platforms for device in devices_on(platform))


def is_place(value: object) -> bool:
    """Whether `value` is one name, device, sharding, spec or mesh. A mesh is no function, though callable."""
    return isinstance(value, (str, era.Sharding, *era.PLACED_TYPES))


def resolve(where: object, name: str = "The place") -> Sharding:
    """The sharding that a place stands for. In "gpu:1", 1 counts this process's GPUs."""
    if isinstance(where, era.Sharding):
        return cast(Sharding, where)
    if isinstance(where, era.Device):
        return era.single(where)
    if isinstance(where, str):
        return _resolve_name(where)
    what = era.PLACED_TYPES.get(type(where))
    if what == "spec":
        return _resolve_spec(cast(PartitionSpec, where), name)
    if what == "mesh":
        raise TypeError(
            f"{name} is a Mesh, which does not say how to cut an array. "
            "Give NamedSharding(mesh, spec), with an empty PartitionSpec() to replicate."
        )
    raise TypeError(
        f"{name} has the type {type(where).__name__}, on which no array can be placed. "
        "Give a name such as 'cpu' or 'gpu:1', a jax.Device or a jax.sharding.Sharding."
    )


def _resolve_spec(spec: PartitionSpec, name: str) -> Sharding:
    mesh = context.current_mesh()
    if mesh is None:
        raise PlacementError(
            f"{name} is {spec}, but no mesh is set. Use jax.set_mesh, or give NamedSharding(mesh, spec)."
        )
    return jax.sharding.NamedSharding(mesh, spec)


def _resolve_name(where: str) -> Sharding:
    match = _NAME.fullmatch(where.strip().lower())
    candidates = devices_on(match[1]) if match else []
    index = int(match[2] or 0) if match else 0
    if index < len(candidates):
        return era.single(candidates[index])
    no_gpu = match and match[1] in ("gpu", "cuda", "rocm") and not candidates
    reason = "JAX sees no GPU. Check that it is installed with GPU support. " if no_gpu else ""
    raise PlacementError(f"There is no device {where!r}. {reason}Devices present: {present()}.")


def find_saved(placement: Placement, local: bool) -> list[Device] | None:
    """The very devices of a saved placement, or None if any is missing."""
    by_id = {device.id: device for device in devices_on(placement.platform, local)}
    found = [by_id[number] for number in placement.device_ids if number in by_id]
    return found if len(found) == len(placement.device_ids) else None


def find_substitutes(placement: Placement) -> list[Device] | None:
    """Devices for a mesh of the saved shape, or None if there are too few."""
    for platform in (placement.platform, default_device().platform):
        # The same ids on another platform keep different meshes apart, and each in its order.
        devices = find_saved(placement._replace(platform=platform), local=True) or devices_on(platform)
        if len(devices) >= len(placement.device_ids):
            return devices[: len(placement.device_ids)]
    return None
