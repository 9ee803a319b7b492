"""Explicit transfers from device to host."""

from __future__ import annotations

from typing import Any, overload

import numpy as np

from jaxcompat._arrays import blocks
from jaxcompat._arrays.blocks import Offset
from jaxcompat._arrays.leaves import ALL_ARRAYS, ON_DEVICE, Leaves
from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import keys
from jaxcompat._jax.types import Array, HostArray, Shape


@overload
def to_host(tree: Array | HostArray, writable: bool = False) -> HostArray: ...
@overload
def to_host(tree: object, writable: bool = False) -> Any: ...
def to_host(tree: object, writable: bool = False) -> Any:
    """Turn every JAX array of a tree into a NumPy array, in one batch. Other leaves pass through.

    Args:
        tree: An array, or any object that holds arrays.
        writable: Whether every array, NumPy ones included, becomes an independent C-contiguous copy.
            Otherwise the results are read-only, and may share memory with their sources.

    Returns:
        A tree of the same structure. Typed keys give their key data, and refs their present value.

    Raises:
        RuntimeError: An array has been deleted or donated.
        TypeError: A leaf is a tracer, or its holder cannot be rebuilt.
        PlacementError: This process holds only part of an array, or the array is unreduced.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> jaxcompat.to_host({"w": jnp.ones(2), "step": 3})
        {'w': array([1., 1.], dtype=float32), 'step': 3}
    """
    return host_values(Leaves(tree, kinds=ALL_ARRAYS if writable else ON_DEVICE), writable)


def host_values(leaves: Leaves, writable: bool) -> Any:
    """The tree of `leaves`, as `to_host` gives it."""
    leaves.read_refs()
    if writable:
        leaves.values = [leaf.copy() if isinstance(leaf, np.ndarray) else leaf for leaf in leaves.values]
    arrays = {position: keys.unwrap(array) for position, array in leaves.arrays("send to the host").items()}
    layouts = [all_blocks(leaves, position, array) for position, array in arrays.items()]
    fetched = blocks.read([buffers for _, buffers in layouts])
    for (position, array), (block_shape, _), parts in zip(arrays.items(), layouts, fetched):
        if len(parts) == 1 and not writable:
            value = next(iter(parts.values())).reshape(array.shape)
        else:
            value = blocks.join(array.shape, array.dtype, block_shape, parts)
        value.flags.writeable = writable
        leaves.values[position] = value
    return leaves.rebuild()


def all_blocks(leaves: Leaves, position: int, array: Array) -> tuple[Shape, dict[Offset, Array]]:
    """The `distinct_shards` of a leaf. Raises PlacementError unless they make up its whole value."""
    block_shape, buffers = blocks.distinct_shards(array)
    if not blocks.is_whole(array.shape, block_shape, len(buffers)):
        raise PlacementError(
            f"{leaves.path(position)} spans several processes, and this one holds only part of it. "
            "Gather it with jax.experimental.multihost_utils.process_allgather first."
        )
    return block_shape, buffers
