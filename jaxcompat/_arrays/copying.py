"""Exact copies that stay on their devices."""

from __future__ import annotations

from typing import TypeVar, cast

import jax
import numpy as np

from jaxcompat._arrays.leaves import Leaves
from jaxcompat._base.errors import deleted_error
from jaxcompat._jax import DeviceArray, Tracer, era, keys, refs
from jaxcompat._jax.types import Array

Tree = TypeVar("Tree")


def copy(tree: Tree) -> Tree:
    """Take a snapshot of a tree, which no later change or donation of the source reaches.

    All JAX arrays are copied in one batch. Each copy has its source's bits, type and placement, and a
    buffer of its own. Everything else that can change is copied too, and containers keep their order.
    Functions, classes, modules and open files are shared. Whatever was one object stays one object.

    Args:
        tree: An array, or any object that holds arrays.

    Returns:
        A tree of the same structure and classes.

    Raises:
        RuntimeError: An array has been deleted or donated.
        TypeError: A part, such as a lock or a generator, cannot be copied. The message gives its path.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> state = {"w": jnp.ones(2), "step": 3}
        >>> best = jaxcompat.copy(state)
        >>> state["w"].delete()
        >>> best["w"].tolist()
        [1.0, 1.0]
    """
    leaves = Leaves(tree, snapshot=True)
    if leaves.are_all_live_arrays():
        leaves.values = era.copy(leaves.values)
    else:
        arrays = leaves.arrays()
        copies = dict(zip(arrays, copy_arrays(list(arrays.values()))))
        leaves.values = [
            copies[position] if position in copies else _copy_other(leaf)
            for position, leaf in enumerate(leaves.values)
        ]
    return cast(Tree, leaves.rebuild())


def copy_arrays(arrays: list[Array]) -> list[Array]:
    """Copies of live JAX arrays and typed keys."""
    return list(map(keys.wrap_like, arrays, era.copy(list(map(keys.unwrap, arrays)))))


def copy_array(array: Array) -> Array:
    if array.is_deleted():
        raise deleted_error("The array to copy")
    return era.copy([array])[0]


def copy_key(key: Array) -> Array:
    return keys.with_data(key, copy_array(keys.data(key)))


def copy_tracer(tracer: Array) -> Array:
    return tracer.copy() if hasattr(tracer.aval, "copy") else jax.numpy.array(tracer, copy=True)


def _copy_other(leaf: object) -> object:
    if isinstance(leaf, refs.TYPES):
        return refs.copy(leaf, copy(refs.array_in(leaf)))
    if isinstance(leaf, Tracer):
        return copy_tracer(leaf)
    if isinstance(leaf, np.ndarray):
        return leaf.copy(order="K")
    if isinstance(leaf, np.void):  # unlike other NumPy scalars, it is a view of a structured array
        return leaf.copy()
    # An array class that is newer than this library copies itself.
    return leaf.copy() if isinstance(leaf, DeviceArray) else leaf
