"""pmap's own way to describe a sharding, to and from a mesh and a spec."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jaxcompat._base.placement import Placement, SpecEntry, axes_of
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Device

_LIB = find("jax._src.lib:pmap_lib")


def describe(sharding_spec: Any, devices: Sequence[Device]) -> Placement:
    chunks: list[tuple[int, int]] = []  # (dimension, size), in the order that ShardedAxis counts them
    unstacked = []
    for dimension, part in enumerate(sharding_spec.sharding):
        if isinstance(part, _LIB.Unstacked):
            unstacked.append(dimension)
            chunks.append((dimension, part.size))
        elif isinstance(part, _LIB.Chunked):
            chunks += [(dimension, size) for size in part.chunks]

    names = tuple(f"axis{position}" for position in range(len(sharding_spec.mesh_mapping)))
    mesh_shape, name_of_chunk = [], {}
    for name, mapping in zip(names, sharding_spec.mesh_mapping):
        if isinstance(mapping, _LIB.Replicated):
            mesh_shape.append(mapping.replicas)
        else:
            mesh_shape.append(chunks[mapping.axis][1])
            name_of_chunk[mapping.axis] = name
    spec: list[SpecEntry] = []
    for dimension in range(len(sharding_spec.sharding)):
        axes = tuple(name_of_chunk[index] for index, chunk in enumerate(chunks) if chunk[0] == dimension)
        spec.append(axes[0] if len(axes) == 1 else axes or None)
    return Placement(
        "pmap",
        devices[0].platform,
        tuple(device.id for device in devices),
        mesh_shape=tuple(mesh_shape),
        axis_names=names,
        spec=tuple(spec),
        unstacked=tuple(unstacked),
    )


def build(placement: Placement, ndim: int) -> Any:
    sizes = dict(zip(placement.axis_names, placement.mesh_shape))
    entries = [axes_of(entry) for entry in placement.spec] + [()] * (ndim - len(placement.spec))
    parts = []
    for dimension, axes in enumerate(entries):
        if dimension in placement.unstacked:
            parts.append(_LIB.Unstacked(sizes[axes[0]]))
        else:
            parts.append(_LIB.Chunked([sizes[axis] for axis in axes]) if axes else _LIB.NoSharding())
    used = [axis for axes in entries for axis in axes]
    mapping = [
        _LIB.ShardedAxis(used.index(name)) if name in used else _LIB.Replicated(size)
        for name, size in sizes.items()
    ]
    return _LIB.ShardingSpec(parts, mapping)
