"""Removed shardings, in terms of NamedSharding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Device, HostArray, Shape, Sharding
from jaxcompat.legacy.behaviours._placement import mapped_axis, pmap_sharding

# In `in_shardings`: take the sharding that the argument has.
FROM_GDA = find("jax._src.sharding_impls:UNSPECIFIED")


class _Auto(type(FROM_GDA)):  # type: ignore[misc]
    """It asked the compiler to choose a sharding, which that now does wherever none is given."""

    def __call__(self, mesh: Mesh) -> object:
        """From JAX 0.4.11 on it was called with a mesh."""
        return FROM_GDA


AUTO = _Auto()


class HloSharding(Protocol):
    def tuple_elements(self) -> list[HloSharding]: ...


def _as_hlo(sharding: object) -> HloSharding:
    hlo = find("jaxlib.xla_client:HloSharding")
    converted: HloSharding = sharding if isinstance(sharding, hlo) else hlo.from_proto(sharding)
    return converted


def are_op_shardings_equal(op1: object, op2: object) -> bool:
    first, second = _as_hlo(op1), _as_hlo(op2)
    # XLA ends the process if it is asked about the tiles of a tuple.
    if first.tuple_elements() or second.tuple_elements():
        return first == second
    return bool(find("jax._src.op_shardings:are_hlo_shardings_equal")(first, second))


def is_op_sharding_replicated(op: object) -> bool:
    parts = _as_hlo(op).tuple_elements() or [_as_hlo(op)]
    return all(map(find("jax._src.op_shardings:is_hlo_sharding_replicated"), parts))


class _OfPmap(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return mapped_axis(instance) is not None


class PmapSharding(metaclass=_OfPmap):
    """The NamedSharding of a result of pmap is an instance."""

    @staticmethod
    def default(
        shape: Sequence[int], sharded_dim: int | None = 0, devices: Sequence[Device] | None = None
    ) -> Sharding:
        count = None if sharded_dim is None else shape[sharded_dim]
        chosen = jax.local_devices()[:count] if devices is None else devices
        return pmap_sharding(tuple(chosen), sharded_dim)


def _factors(offsets: HostArray) -> list[tuple[int, int]]:
    """Device numbers along one axis as nested loops: each loop's stride and length, the outermost first."""
    if len(offsets) == 1:
        return []
    stride = int(offsets[1])
    length = max(
        count
        for count in range(1, len(offsets) + 1)
        if len(offsets) % count == 0 and np.array_equal(offsets[:count], np.arange(count) * stride)
    )
    return [*_factors(offsets[::length]), (stride, length)] if length > 1 else [(0, len(offsets))]


def _mesh_and_axes(devices: HostArray, places: HostArray) -> tuple[Mesh, list[tuple[str, ...]]]:
    """A mesh, and its axes for each axis of `places`.

    One computation takes only one order of devices, so the mesh keeps theirs wherever it can.
    """
    loops = [
        _factors(np.moveaxis(places, axis, 0).reshape(size, -1)[:, 0])
        for axis, size in enumerate(places.shape)
    ]
    in_grid = [loop for each in loops for loop in each]
    in_mesh = sorted(in_grid, reverse=True) or [(1, 1)]
    numbers = np.arange(devices.size).reshape([length for _, length in in_mesh])
    is_sound = len(set(in_grid)) == len(in_grid) and np.array_equal(
        numbers.transpose([in_mesh.index(loop) for loop in in_grid] or None).ravel(), places.ravel()
    )
    if not is_sound:
        names = tuple(f"axis{axis}" for axis in range(places.ndim))
        return Mesh(devices[places], names), [(name,) * (size > 1) for name, size in zip(names, places.shape)]
    name_of = {loop: f"axis{axis}" for axis, loop in enumerate(in_mesh)}
    return Mesh(devices[numbers], tuple(name_of.values())), [
        tuple(map(name_of.__getitem__, each)) for each in loops
    ]


class PositionalSharding(NamedSharding):
    """Devices in a grid that has one axis for each axis of the array."""

    def __init__(self, devices: Sequence[Device] | HostArray, *, memory_kind: str | None = None) -> None:
        grid = np.array(devices, dtype=object)
        if not grid.size:
            raise ValueError("PositionalSharding needs at least one device.")
        self._arrange(grid.ravel(), np.arange(grid.size).reshape(grid.shape), grid.ndim, memory_kind)

    def _arrange(self, devices: HostArray, places: HostArray, ndim: int, memory_kind: str | None) -> None:
        """`places` indexes `devices`. Its axes after the first `ndim` hold replicas."""
        self._flat_devices, self._places, self.ndim = devices, places, ndim
        grid, axes = _mesh_and_axes(devices, places)
        # Without entries, the spec of a replicated grid fits an array of any rank.
        entries = [each or None for each in axes[:ndim]] if any(axes[:ndim]) else []
        super().__init__(grid, PartitionSpec(*entries), memory_kind=memory_kind)

    def _with(self, places: HostArray, ndim: int, memory_kind: str | None = None) -> PositionalSharding:
        result = PositionalSharding.__new__(PositionalSharding)
        result._arrange(self._flat_devices, places, ndim, memory_kind or self.memory_kind)
        return result

    @property
    def shape(self) -> Shape:
        return tuple(self._places.shape[: self.ndim])

    def reshape(self, *shape: int) -> PositionalSharding:
        wanted = np.empty(self.shape).reshape(*shape).shape
        return self._with(self._places.reshape(wanted + self._places.shape[self.ndim :]), len(wanted))

    def transpose(self, *axes: int) -> PositionalSharding:
        order = np.ravel(axes) % self.ndim if axes else range(self.ndim)[::-1]
        return self._with(self._places.transpose(*order, *range(self.ndim, self._places.ndim)), self.ndim)

    T = property(transpose)

    def replicate(
        self, axis: int | tuple[int, ...] | None = None, keepdims: bool = True
    ) -> PositionalSharding:
        axes = list(range(self.ndim) if axis is None else np.ravel(axis) % self.ndim)
        places = np.moveaxis(self._places, axes, range(-len(axes), 0))
        if keepdims:
            return self._with(np.expand_dims(places, tuple(axes)), self.ndim)
        return self._with(places, self.ndim - len(axes))

    def with_memory_kind(self, kind: str) -> PositionalSharding:
        return self._with(self._places, self.ndim, kind)

    def __repr__(self) -> str:
        return (
            f"PositionalSharding(shape={self.shape}, devices={[device.id for device in self._flat_devices]})"
        )
