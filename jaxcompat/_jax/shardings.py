"""JAX's sharding classes, to and from `Placement`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

import jax
import numpy as np

from jaxcompat._base.placement import Axis, Placement, SpecEntry, axes_of
from jaxcompat._jax import pmap_specs
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Device, HostArray, Sharding

Mesh: Any = jax.sharding.Mesh
Named: Any = jax.sharding.NamedSharding
Spec: Any = jax.sharding.PartitionSpec
Single, Pmap, GSPMD, Positional = (
    find(f"jax._src.sharding_impls:{name}Sharding", f"jax.sharding:{name}Sharding")
    for name in ("SingleDevice", "Pmap", "GSPMD", "Positional")
)
TYPES = tuple(kind for kind in (Named, Single, Pmap, GSPMD, Positional) if isinstance(kind, type))
_make_single = find("jax.sharding:make_single_device_sharding") or Single
_AxisType = find("jax.sharding:AxisType")
_OpSharding = find("jax._src.lib:xla_client.OpSharding")
_DeviceIdSet = find("jax._src.sharding_impls:DeviceIdSet")


def single(device: Device, memory_kind: str | None = None) -> Sharding:
    memory = {"memory_kind": memory_kind} if memory_kind else {}
    return cast(Sharding, _make_single(device, **memory))


def default_memory(device: Device) -> str | None:
    try:
        return str(device.default_memory().kind)
    except (AttributeError, RuntimeError):
        return None


def memory_kinds(device: Device) -> list[str]:
    return [memory.kind for memory in device.addressable_memories()] if default_memory(device) else []


def special_memory(sharding: Sharding) -> str | None:
    """None for the default memory, whose name differs between versions and platforms."""
    kind = getattr(sharding, "memory_kind", None)
    device = next(iter(sharding.addressable_devices), None)
    return None if device is None or kind == default_memory(device) else kind


def in_default_memory(sharding: Any) -> Any:
    return sharding.with_memory_kind(default_memory(next(iter(sharding.addressable_devices))))


def is_unreduced(sharding: Sharding) -> bool:
    return bool(getattr(getattr(sharding, "spec", None), "unreduced", None))


def _axis(name: object) -> Axis:
    return cast(Axis, name) if type(name) in (str, int) else str(name)


def describe_spec(spec: Any) -> Placement | None:
    """None for a spec that no array can have."""
    entries = tuple(getattr(spec, "partitions", None) or getattr(spec, "_partitions", None) or spec)
    if any(entry is Spec.UNCONSTRAINED for entry in entries):
        return None
    plain: list[SpecEntry] = []
    for entry in entries:
        many = isinstance(entry, (tuple, list))
        plain.append(tuple(map(_axis, entry)) if many else None if entry is None else _axis(entry))
    reduced, unreduced = (
        tuple(sorted(map(_axis, getattr(spec, name, None) or ()), key=str))
        for name in ("reduced", "unreduced")
    )
    if unreduced and getattr(getattr(spec, "unreduced_kind", None), "name", "sum") != "sum":
        return None
    used = [axis for entry in plain for axis in axes_of(entry)]
    if len(used) != len(set(used)):  # flax's logical specs may repeat a name
        return None
    return Placement(spec=tuple(plain), reduced=reduced, unreduced=unreduced)


def describe_mesh(mesh: Any) -> Placement | None:
    """None for a mesh without devices."""
    if not isinstance(mesh, Mesh) or not mesh.devices.size or mesh.devices.flat[0] is None:
        return None
    types = tuple(kind.name for kind in getattr(mesh, "axis_types", ())) if _AxisType else ()
    return Placement(
        "named",
        mesh.devices.flat[0].platform,
        tuple(device.id for device in mesh.devices.flat),
        mesh_shape=mesh.devices.shape,
        axis_names=tuple(map(_axis, mesh.axis_names)),
        axis_types=types if set(types) - {"Auto"} else (),
    )


@functools.lru_cache(maxsize=256, typed=True)
def describe(sharding: Any, ndim: int = 0) -> Placement | None:
    """None for a sharding that does not say where data goes."""
    if isinstance(sharding, Named):
        mesh, spec = describe_mesh(sharding.mesh), describe_spec(sharding.spec)
        if mesh is None or spec is None:
            return None
        placement = mesh._replace(spec=spec.spec, reduced=spec.reduced, unreduced=spec.unreduced)
    elif Pmap and isinstance(sharding, Pmap):
        return pmap_specs.describe(sharding.sharding_spec, list(sharding.devices.flat))
    elif Positional and isinstance(sharding, Positional):
        cells = [sorted(cell._ids) for cell in sharding._ids.flat]
        order = [index for cell in cells for index in cell]
        placement = _tiled("positional", sharding._devices, sharding.shape, order)
    elif len(sharding.device_set) == 1 and not (GSPMD and isinstance(sharding, GSPMD)):
        (device,) = sharding.device_set
        placement = Placement("single", device.platform, (device.id,))
    else:
        placement = _describe_hlo(sharding, ndim)
    return placement._replace(memory_kind=special_memory(sharding))


def _describe_hlo(sharding: Any, ndim: int) -> Placement:
    devices, hlo = sharding._device_assignment, sharding._to_xla_hlo_sharding(ndim)
    if hlo.is_replicated() or len(devices) == 1:
        return _tiled("gspmd", devices, (), range(len(devices)))
    tiles = hlo.tile_assignment_dimensions()[: hlo.num_dimensions()]
    if hlo.replicate_on_last_tile_dim():
        tiles = hlo.tile_assignment_dimensions()[:-1]
    return _tiled("gspmd", devices, tiles, hlo.tile_assignment_devices())


def _tiled(kind: str, devices: Sequence[Device], tiles: Sequence[int], order: Sequence[int]) -> Placement:
    """One mesh axis for each dimension, and a last one for the replicas."""
    order = [int(index) for index in order]
    names = tuple(f"axis{position}" for position in range(len(tiles) + 1))
    return Placement(
        kind,
        devices[0].platform,
        tuple(devices[index].id for index in order),
        mesh_shape=(*map(int, tiles), len(devices) // math.prod(tiles)),
        axis_names=names,
        spec=names[:-1],
        assignment=tuple(order.index(index) for index in range(len(devices))),
    )


def build_spec(placement: Placement) -> Any:
    extras = {name: set(getattr(placement, name)) for name in ("reduced", "unreduced")}
    return Spec(
        *placement.spec, **{name: axes for name, axes in extras.items() if axes and hasattr(Spec, name)}
    )


def build_mesh(placement: Placement, devices: Sequence[Device]) -> Any:
    grid = np.array(devices, dtype=object).reshape(placement.mesh_shape)
    if _AxisType is None:
        return Mesh(grid, placement.axis_names)
    names = placement.axis_types or ("Auto",) * grid.ndim
    return Mesh(grid, placement.axis_names, axis_types=tuple(getattr(_AxisType, name) for name in names))


def build(placement: Placement, devices: Sequence[Device], ndim: int = 0) -> Any:
    """The saved class of sharding if this JAX has it, and else the NamedSharding that means the same."""
    if not placement.has_mesh:
        return single(devices[0], placement.memory_kind)
    memory = {"memory_kind": placement.memory_kind} if placement.memory_kind else {}
    if placement.kind == "pmap" and Pmap:
        pmap = Pmap(np.array(devices, dtype=object), pmap_specs.build(placement, ndim))
        # Early versions take one without an unstacked dimension for replicated.
        if not pmap.is_fully_replicated or math.prod(placement.tiles()) == 1:
            return pmap
    assigned = [devices[position] for position in placement.assignment]
    order = np.argsort(placement.assignment).reshape(placement.mesh_shape) if assigned else np.empty(0)
    if placement.kind == "gspmd" and GSPMD and _OpSharding:
        return GSPMD(assigned, _op_sharding(order), **memory)
    if placement.kind == "positional" and Positional:
        cells = np.empty(order.shape[:-1], dtype=object)
        for index in np.ndindex(cells.shape):
            cells[index] = _DeviceIdSet(devices[0].platform.upper(), *order[index].tolist())
        remake = getattr(Positional, "_remake", None) or Positional.remake
        return remake(tuple(assigned), cells, **memory)
    if placement.kind != "named":
        # These kinds spell out trailing dimensions that are not cut; a NamedSharding from jit does not.
        last = max((index for index, entry in enumerate(placement.spec) if axes_of(entry)), default=-1)
        placement = placement._replace(spec=placement.spec[: last + 1])
    return Named(build_mesh(placement, devices), build_spec(placement), **memory)


def _op_sharding(order: HostArray) -> object:
    proto = _OpSharding()
    if order.ndim == 1:
        proto.type = _OpSharding.Type.REPLICATED
        return proto
    replicated = order.shape[-1] > 1
    proto.type = _OpSharding.Type.OTHER
    proto.tile_assignment_dimensions = list(order.shape if replicated else order.shape[:-1])
    proto.tile_assignment_devices = order.ravel().tolist()
    proto.replicate_on_last_tile_dim = replicated
    return proto
