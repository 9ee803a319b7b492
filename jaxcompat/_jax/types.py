"""Names for annotations. A type checker sees today's JAX, and at run time they exist on every JAX."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Union

if TYPE_CHECKING:
    import numpy as np
    from jax import Array, Device
    from jax.sharding import Mesh, PartitionSpec, Sharding
    from jax.typing import ArrayLike

    DType = np.dtype[Any]
    HostArray = np.ndarray[Any, DType]
else:
    Array = ArrayLike = Device = Mesh = PartitionSpec = Sharding = DType = HostArray = Any

Shape = tuple[int, ...]
# Which part of an array a shard holds. Only pmap's shards have integers here.
Index = tuple[Union[slice, int], ...]
# What a caller may name as an array's destination.
Place = Union[str, Device, Sharding, PartitionSpec]

__all__ = [
    "Array",
    "ArrayLike",
    "DType",
    "Device",
    "HostArray",
    "Index",
    "Mesh",
    "PartitionSpec",
    "Place",
    "Shape",
    "Sharding",
]
