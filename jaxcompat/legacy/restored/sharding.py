"""Removed shardings, in terms of NamedSharding."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxcompat._jax.types import Device, HostArray, Shape


@functools.lru_cache(maxsize=256)
def leading_axis_sharding(devices: tuple[Device, ...], axis: int | None = 0) -> NamedSharding:
    """What pmap gives and takes today."""
    spec = () if axis is None else (*[None] * axis, "devices")
    return NamedSharding(Mesh(np.array(devices), ("devices",)), PartitionSpec(*spec))


class PmapSharding:
    """No array has one now, so code that tests for it rightly takes its NamedSharding branch."""

    @staticmethod
    def default(
        shape: Sequence[int], sharded_dim: int = 0, devices: Sequence[Device] | None = None
    ) -> NamedSharding:
        chosen = jax.local_devices()[: shape[sharded_dim]] if devices is None else devices
        return leading_axis_sharding(tuple(chosen), sharded_dim)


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
        # One computation takes only one order of devices, so a transposed grid keeps its mesh where it can.
        steps = [np.diff(places, axis=axis).max(initial=0) for axis in range(places.ndim)]
        order = sorted(range(places.ndim), key=lambda axis: -steps[axis])
        grid = Mesh(devices[places.transpose(order)], tuple(f"axis{axis}" for axis in order))
        spec = PartitionSpec(*(f"axis{axis}" if size > 1 else None for axis, size in enumerate(self.shape)))
        super().__init__(grid, spec, memory_kind=memory_kind)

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
            return self._with(np.expand_dims(places, axes), self.ndim)
        return self._with(places, self.ndim - len(axes))

    def with_memory_kind(self, kind: str) -> PositionalSharding:
        return self._with(self._places, self.ndim, kind)

    def __repr__(self) -> str:
        return (
            f"PositionalSharding(shape={self.shape}, devices={[device.id for device in self._flat_devices]})"
        )


def mesh(devices: HostArray, axis_names: Sequence[str]) -> Mesh:
    return Mesh(devices, tuple(axis_names))
