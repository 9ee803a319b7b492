"""Exact copies that stay on their devices."""

from __future__ import annotations

from typing import Any, TypeVar, cast

import jax
import numpy as np

from jaxcompat._arrays.leaves import Leaves
from jaxcompat._base.errors import deleted_error
from jaxcompat._jax import DeviceArray, Tracer, era, keys, refs

Tree = TypeVar("Tree")


def copy(tree: Tree) -> Tree:
    """Copy every array of a pytree, in one batch and without compiling.

    A JAX array's copy has its bits, type and placement, and a buffer of its own. NumPy arrays and refs
    are copied too, and other leaves pass through. Leaves that were one object stay one object.
    """
    leaves = Leaves(tree)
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


def copy_arrays(arrays: list[Any]) -> list[Any]:
    """Copies of live JAX arrays and typed keys."""
    return list(map(keys.wrap_like, arrays, era.copy([keys.unwrap(array) for array in arrays])))


def copy_array(array: Any) -> Any:
    if array.is_deleted():
        raise deleted_error("The array to copy")
    return era.copy([array])[0]


def copy_key(key: Any) -> Any:
    return keys.with_data(key, copy_array(keys.data(key)))


def copy_tracer(tracer: Any) -> Any:
    return tracer.copy() if hasattr(tracer.aval, "copy") else jax.numpy.array(tracer, copy=True)


def _copy_other(leaf: Any) -> Any:
    if isinstance(leaf, refs.TYPES):
        return refs.copy(leaf, copy(refs.array_in(leaf)))
    if isinstance(leaf, Tracer):
        return copy_tracer(leaf)
    if isinstance(leaf, np.ndarray):
        return leaf.copy(order="K")
    # An array class that is newer than this library copies itself.
    return leaf.copy() if isinstance(leaf, DeviceArray) else leaf
