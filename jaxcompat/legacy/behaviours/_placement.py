"""Arrays that jit used to move to wherever they were needed, and that it refuses to move today."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxcompat._jax import era, keys
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, Sharding

if TYPE_CHECKING:
    from jaxcompat.legacy._restorer import Restorer

# The one axis of the mesh that holds the results of old code's pmap. The name tells them from other arrays.
PMAP_AXIS = "pmap_devices"


@functools.lru_cache(maxsize=256)
def pmap_sharding(devices: tuple[Device, ...], axis: int | None = 0) -> Sharding:
    spec = () if axis is None else (*[None] * axis, PMAP_AXIS)
    mesh = jax.sharding.Mesh(np.array(devices), (PMAP_AXIS,))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec))


def is_from_pmap(sharding: object) -> bool:
    """Also true for what has been computed from a result."""
    return getattr(getattr(sharding, "mesh", None), "axis_names", None) == (PMAP_AXIS,)


def mapped_axis(sharding: Any) -> int | None:
    """The axis along which a result of pmap lies on its devices, or None for any other sharding."""
    return sharding.spec.index(PMAP_AXIS) if is_from_pmap(sharding) and PMAP_AXIS in sharding.spec else None


def row_axis(array: Array) -> int | None:
    """Like `mapped_axis`, if each device holds exactly one row. A reshaped result may hold more."""
    axis = mapped_axis(array.sharding)
    return axis if axis is not None and array.shape[axis] == array.sharding.num_devices else None


def is_committed(value: Any) -> bool:
    return type(value) in era.ARRAY_TYPES + keys.TYPES and era.is_committed(value)


def on_one_device(array: Array) -> Array:
    """The whole array on its first device. `device_put` would take it through the host."""
    if not array.is_fully_replicated:
        array = _gatherer(tuple(array.sharding._device_assignment))(array)
    return keys.wrap_like(array, era.shards(keys.unwrap(array))[0][2])


@functools.lru_cache(maxsize=32)
def _gatherer(devices: tuple[Device, ...]) -> Callable[[Array], Array]:
    return jax.jit(lambda array: array, out_shardings=pmap_sharding(devices, None))


def _uncommitted(array: Array) -> Array:
    return keys.wrap_like(array, era.uncommit(keys.unwrap(on_one_device(array))))


def retry_with_inputs_moved(restore: Restorer, used_to_move: Callable[[Array, object], bool]) -> None:
    """Run a traced function that jit has refused again, with some of its inputs free to move.

    `used_to_move` gets an input, and its entry of `in_shardings`.
    """
    pjit = find("jax._src:pjit")
    mismatch = find("jax._src.stages:DeviceAssignmentMismatchError") or ValueError

    def wrap(inner: Callable[..., tuple[object, ...]]) -> Callable[..., tuple[object, ...]]:
        def run(*args: Any, **params: Any) -> tuple[object, ...]:
            try:
                return inner(*args, **params)
            except (mismatch, ValueError):
                moves = [
                    is_committed(arg)
                    and arg.is_fully_addressable
                    and not arg.is_deleted()
                    and used_to_move(arg, place)
                    for arg, place in zip(args, params["in_shardings"])
                ]
                if not any(moves) or not restore.applies():
                    raise
            moved = [_uncommitted(arg) if move else arg for arg, move in zip(args, moves)]
            # A moved input may share its memory with the original, which its owner has not seen given up.
            donated = tuple(given and not move for given, move in zip(params["donated_invars"], moves))
            results, _, *rest = inner(*moved, **{**params, "donated_invars": donated})
            restore.report()
            # Given the executable, jit would later hand it such inputs as they are.
            return (results, None, *rest)

        return run

    if hasattr(pjit, "_pjit_call_impl_python"):
        restore.patches.wrap(pjit, "_pjit_call_impl_python", wrap)
