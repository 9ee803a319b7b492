"""`ShardingSpec`, which said how the shards of a `ShardedDeviceArray` were cut and where they lay."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from jax.sharding import NamedSharding

from jaxcompat._jax.types import Array, HostArray, Shape
from jaxcompat.legacy.behaviours._placement import row_axis

Index = tuple["int | slice", ...]


@dataclass(frozen=True)
class NoSharding:
    pass


@dataclass(frozen=True)
class Chunked:
    """An axis that is cut into so many parts, and each of those again for every further number."""

    chunks: Sequence[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "chunks", list(self.chunks))

    def __hash__(self) -> int:
        return hash(tuple(self.chunks))


@dataclass(frozen=True)
class Unstacked:
    """An axis with one row in each shard. The shards lack it."""

    size: int


@dataclass(frozen=True)
class ShardedAxis:
    axis: int


@dataclass(frozen=True)
class Replicated:
    replicas: int


def _counts(cut: NoSharding | Chunked | Unstacked) -> Sequence[int]:
    return cut.chunks if isinstance(cut, Chunked) else [cut.size] if isinstance(cut, Unstacked) else []


def _parts(cut: NoSharding | Chunked | Unstacked, size: int) -> Sequence[int | slice]:
    if not isinstance(cut, Chunked):
        return range(size) if isinstance(cut, Unstacked) else [slice(None)]
    length = size // math.prod(cut.chunks)
    return [slice(part * length, (part + 1) * length) for part in range(math.prod(cut.chunks))]


@dataclass(frozen=True)
class ShardingSpec:
    # One for each axis of the array.
    sharding: Sequence[NoSharding | Chunked | Unstacked]
    # One for each axis of the grid of devices.
    mesh_mapping: Sequence[ShardedAxis | Replicated]

    def __post_init__(self) -> None:
        vars(self).update(sharding=tuple(self.sharding), mesh_mapping=tuple(self.mesh_mapping))

    @property
    def _counts(self) -> list[int]:
        return [count for cut in self.sharding for count in _counts(cut)]

    @property
    def mesh_shape(self) -> Shape:
        return tuple(
            self._counts[each.axis] if isinstance(each, ShardedAxis) else each.replicas
            for each in self.mesh_mapping
        )

    def indices(self, shape: Shape) -> HostArray:
        """The index of each device's shard, in the shape of the grid."""
        shards = list(itertools.product(*map(_parts, self.sharding, shape)))
        numbers = np.arange(len(shards)).reshape(self._counts)
        axes = {
            each.axis: place for place, each in enumerate(self.mesh_mapping) if isinstance(each, ShardedAxis)
        }
        grid = np.empty(self.mesh_shape, object)
        for device in np.ndindex(*self.mesh_shape):
            grid[device] = shards[numbers[tuple(device[axes[axis]] for axis in range(numbers.ndim))]]
        return grid


def spec_to_indices(shape: Shape, spec: ShardingSpec) -> tuple[Index, ...]:
    return tuple(spec.indices(shape).flat)


def sharding_spec(x: Array) -> ShardingSpec:
    """Of an array with a `NamedSharding`."""
    sharding = cast(NamedSharding, x.sharding)
    sizes, entries = sharding.mesh.shape, [*sharding.spec, *[None] * x.ndim][: x.ndim]
    names = [() if entry is None else entry if isinstance(entry, tuple) else (entry,) for entry in entries]
    used = [name for each in names for name in each]
    cuts: list[NoSharding | Chunked | Unstacked] = [
        Chunked([sizes[name] for name in each]) if each else NoSharding() for each in names
    ]
    if (axis := row_axis(x)) is not None:
        cuts[axis] = Unstacked(x.shape[axis])
    places = [ShardedAxis(used.index(name)) if name in used else Replicated(sizes[name]) for name in sizes]
    return ShardingSpec(cuts, places)
