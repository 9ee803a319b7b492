"""Explicit transfers from device to host."""

from __future__ import annotations

from typing import Any

import numpy as np

from jaxcompat._arrays import blocks as _blocks
from jaxcompat._arrays.blocks import Offset, Shape
from jaxcompat._arrays.leaves import Leaves
from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import keys


def to_host(tree: Any, writable: bool = False) -> Any:
    """Turn every JAX array of a pytree into a NumPy array, in one batch. Typed keys give their key data.

    The results are read-only and may share memory with their sources. With `writable=True` every array,
    NumPy ones included, is an independent C-contiguous copy. Other leaves pass through.
    """
    return host_values(Leaves(tree), writable)


def host_values(leaves: Leaves, writable: bool) -> Any:
    leaves.read_refs()
    if writable:
        leaves.values = [leaf.copy() if isinstance(leaf, np.ndarray) else leaf for leaf in leaves.values]
    arrays = {position: keys.unwrap(array) for position, array in leaves.arrays("send to the host").items()}
    layouts = [all_blocks(leaves, position, array) for position, array in arrays.items()]
    fetched = _blocks.read([buffers for _, buffers in layouts])
    for (position, array), (block_shape, _), blocks in zip(arrays.items(), layouts, fetched):
        if len(blocks) == 1 and not writable:
            value = next(iter(blocks.values())).reshape(array.shape)
        else:
            value = _blocks.join(array.shape, array.dtype, block_shape, blocks)
        value.flags.writeable = writable
        leaves.values[position] = value
    return leaves.rebuild()


def all_blocks(leaves: Leaves, position: int, array: Any) -> tuple[Shape, dict[Offset, Any]]:
    """`distinct_shards` of a leaf, if they make up its whole value."""
    block_shape, buffers = _blocks.distinct_shards(array)
    if not _blocks.is_whole(array.shape, block_shape, len(buffers)):
        raise PlacementError(
            f"{leaves.path(position)} spans several processes, and this one holds only part of it. "
            "Gather it with jax.experimental.multihost_utils.process_allgather first."
        )
    return block_shape, buffers
