"""Copy and build arrays through JAX's public API alone."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import cast

import jax
import jax.numpy as jnp

from jaxcompat._jax import context
from jaxcompat._jax.host_buffers import aligned_copy
from jaxcompat._jax.types import Array, Device, DType, HostArray, Shape, Sharding

# Some releases before 0.6 accept may_alias=False, and then share the buffer anyway or copy through the host.
CAN_REFUSE_ALIAS = getattr(jax, "__version_info__", (0,)) >= (0, 6)


def neutral_context(*dtypes: DType) -> ExitStack:
    """Sets aside the caller's trace, mesh and x64 setting, any of which would change a result."""
    stack = ExitStack()
    stack.enter_context(jax.ensure_compile_time_eval())
    stack.enter_context(context.x64_for(*dtypes))
    if context.set_mesh is not None:
        # Inside jit, and on older versions, the mesh cannot be unset.
        with suppress(ValueError, AssertionError):
            stack.enter_context(context.set_mesh(None))
    return stack


def copy(arrays: list[Array]) -> list[Array]:
    with neutral_context(*(array.dtype for array in arrays)):
        return list(jax.device_put(arrays, may_alias=False))


@jax.jit
def _select_itself(array: Array) -> Array:
    # JAX hands back the argument of a jitted identity without running anything.
    return jax.lax.select(jnp.ones((), bool), array, array)


def compiled_copy(shard: Array, device: Device) -> Array:
    """A compiled copy, for an accelerator under a JAX that has no other way to copy within one device."""
    with neutral_context(shard.dtype), context.default_device(device):
        return cast(Array, _select_itself(shard))


def build(
    shape: Shape,
    weak_type: bool,
    sharding: Sharding,
    targets: Sequence[Sharding],
    committed: bool,
    pieces: Sequence[HostArray],
) -> Array:
    """An array from host pieces. `targets` has a single-device sharding for each piece."""
    # device_put may keep the memory it is given, so it gets memory that nobody else has.
    pieces = [aligned_copy(piece) for piece in pieces]
    with neutral_context(pieces[0].dtype):
        if not committed and len(sharding.device_set) == 1:
            with context.default_device(next(iter(sharding.device_set))):
                array: Array = jax.device_put(pieces[0])
                return _weaken(array) if weak_type else array
        shards = [jax.device_put(piece, target) for piece, target in zip(pieces, targets)]
        array = jax.make_array_from_single_device_arrays(shape, sharding, shards)
        return jax.device_put(_weaken(array), sharding) if weak_type else array


def _weaken(array: Array) -> Array:
    # `full_like` takes its weak type from a Python scalar; nothing else public sets one.
    scalar = {"i": 0, "c": 0j, "b": False}.get(array.dtype.kind, 0.0)

    if not array.size:
        with context.enable_x64(context.is_wide(array.dtype)):
            return jnp.full(array.shape, scalar)

    weaken: Callable[[Array], Array] = functools.partial(jax.lax.full_like, scalar)
    for _ in array.shape:
        weaken = jax.vmap(weaken)
    with context.enable_x64(context.is_wide(array.dtype)):
        weak: Array = jax.jit(weaken)(array)
    return weak if weak.dtype == array.dtype else array
