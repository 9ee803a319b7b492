"""Functions that `jax` itself has lost."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import jax
import numpy as np

from jaxcompat._jax import context, era
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike, Device
from jaxcompat.legacy.behaviours._placement import pmap_sharding

Tree = TypeVar("Tree")


def device_put_sharded(shards: Sequence[Tree], devices: Sequence[Device]) -> Tree:
    if not isinstance(shards, Sequence) or len(shards) != len(devices) or not len(devices):
        raise ValueError(
            f"device_put_sharded needs a list with one shard for each of {len(devices)} devices."
        )
    sharding = pmap_sharding(tuple(devices))

    def stack(*values: ArrayLike) -> Array:
        rows = [jax.device_put(_with_leading_axis(value), device) for value, device in zip(values, devices)]
        if len({(row.shape, row.dtype) for row in rows}) > 1:
            found = ", ".join(f"{row.dtype}{list(row.shape[1:])}" for row in rows)
            raise ValueError(f"The shards must have one shape and dtype, but they are {found}.")
        stacked = jax.make_array_from_single_device_arrays((len(rows), *rows[0].shape[1:]), sharding, rows)
        return _weaken(stacked) if all(map(_is_weak, values)) else stacked

    stacked: Tree = jax.tree_util.tree_map(stack, *shards)
    return stacked


def _is_weak(value: ArrayLike) -> bool:
    return type(value) in (int, float, complex) or getattr(value, "weak_type", False)


def _weaken(array: Array) -> Array:
    aval = jax.typeof(array).update(weak_type=True)
    return type(array)(aval, array.sharding, [shard for _, _, shard in era.shards(array)], True)


def _with_leading_axis(value: ArrayLike) -> ArrayLike:
    return value[None] if isinstance(value, era.DeviceArray) else np.array(value)[None]


def device_put_replicated(x: Tree, devices: Sequence[Device]) -> Tree:
    if not len(devices):
        raise ValueError("device_put_replicated needs at least one device.")
    return device_put_sharded([x] * len(devices), devices)


def _with_axes(fun: Callable[..., object], axis_env: Sequence[tuple[str, int]]) -> Callable[..., object]:
    """The function on a mesh of these axes, which needs no devices since it is never run."""
    names, sizes = zip(*axis_env)
    mesh = jax.sharding.AbstractMesh(sizes, names, (jax.sharding.AxisType.Auto,) * len(names))
    whole = jax.sharding.PartitionSpec()

    @functools.wraps(fun)
    def call(*args: object, **kwargs: object) -> object:
        bound = functools.partial(fun, *args, **kwargs)
        return find("jax:shard_map")(bound, mesh=mesh, in_specs=(), out_specs=whole, check_vma=False)()

    return call


def xla_computation(
    fun: Callable[..., object],
    static_argnums: int | Sequence[int] = (),
    axis_env: Sequence[tuple[str, int]] | None = None,
    in_parts: object = None,
    out_parts: object = None,
    backend: str | None = None,
    tuple_args: bool = False,
    instantiate_const_outputs: bool | None = None,
    return_shape: bool = False,
    donate_argnums: int | Sequence[int] = (),
) -> Callable[..., object]:
    if in_parts is not None or out_parts is not None:
        raise NotImplementedError("xla_computation cannot partition. Use jax.jit(f, in_shardings=...).lower.")
    named = _with_axes(fun, axis_env) if axis_env else fun
    jitted = jax.jit(named, static_argnums=static_argnums, donate_argnums=donate_argnums, keep_unused=True)

    def lower(*args: object, **kwargs: object) -> jax.stages.Lowered:
        if not axis_env:
            return jitted.lower(*args, **kwargs)
        traced = jitted.trace(*args, **kwargs)
        lowered: jax.stages.Lowered = traced.lower(lowering_platforms=(backend or jax.default_backend(),))
        return lowered

    def computation(*args: object, **kwargs: object) -> object:
        with context.default_device(jax.local_devices(backend=backend)[0] if backend else None):
            module = lower(*args, **kwargs).compiler_ir("stablehlo")
        # The result was a tuple even if there was only one.
        convert = find("jaxlib._jax:mlir", "jaxlib.xla_extension:mlir").mlir_module_to_xla_computation
        built = convert(str(module), use_tuple_args=tuple_args, return_tuple=True)
        return (built, jitted.eval_shape(*args, **kwargs)) if return_shape else built

    return computation


class _Pmapped(type):
    def __instancecheck__(cls, instance: object) -> bool:
        # That is the name of jaxlib's class, where it still has one, and of the layer's.
        return type(instance).__name__ == cls.__name__


class PmapFunction(metaclass=_Pmapped):
    """What `jax.pmap` returns is an instance."""


def invertible(fun: Tree) -> Tree:
    """It saved memory in the backward pass, and changed no result."""
    return fun


def spmd_mode(new_val: str) -> AbstractContextManager[object]:
    return nullcontext()


def enable_x64(new_val: bool = True) -> AbstractContextManager[object]:
    switch: AbstractContextManager[object] = context.enable_x64(new_val)
    return switch


def disable_x64() -> AbstractContextManager[object]:
    return enable_x64(False)
