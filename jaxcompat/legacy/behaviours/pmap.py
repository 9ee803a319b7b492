"""pmap as it was before it became `jit(shard_map)`: it took inputs from any device."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any

import jax

from jaxcompat._jax import context, era, keys
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, Sharding
from jaxcompat.legacy import _wrapping
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

results: weakref.WeakSet[Function] = weakref.WeakSet()


def committed_inputs(restore: Restorer) -> None:
    if find("jax._src.lib:pmap_lib") is None or getattr(jax.config, "jax_pmap_shmap_merge", False):
        restore.replace(functools.partial(_lenient_pmap, restore), reports=False)


def _lenient_pmap(
    restore: Restorer, pmap: Callable[..., Function], fun: Function, *pmap_args: object, **options: object
) -> Function:
    mapped = pmap(fun, *pmap_args, **options)

    def call(*args: object, **kwargs: object) -> object:
        moved = _moved_inputs(args, kwargs, options)
        if moved is not None:
            restore.report()
            args, kwargs = moved
        return mapped(*args, **kwargs)

    results.add(call)
    return _wrapping.pass_for(call, mapped)


def _moved_inputs(
    args: Arguments, kwargs: Keywords, options: dict[str, Any]
) -> tuple[Arguments, Keywords] | None:
    """None if nothing has to move, or if the call is wrong in a way that pmap will report."""
    static = options.get("static_broadcasted_argnums", ())
    static = {static} if isinstance(static, int) else set(static)
    in_axes = options.get("in_axes", 0)
    if not isinstance(in_axes, (tuple, list)):
        in_axes = (in_axes,) * len(args)
    if len(in_axes) != len(args) or jax.process_count() > 1:
        return None
    dynamic = [position for position in range(len(args)) if position not in static]
    inputs = ([args[position] for position in dynamic], kwargs)
    leaves = jax.tree_util.tree_leaves(inputs)
    try:
        axes = _axis_of_each_leaf(([in_axes[position] for position in dynamic], 0), inputs)
        (size,) = {leaf.shape[axis] for leaf, axis in zip(leaves, axes) if axis is not None}
    except (ValueError, AttributeError, IndexError):
        return None
    devices = options.get("devices")
    devices = tuple(jax.devices(options.get("backend")) if devices is None else devices)[:size]
    if len(devices) != size:
        return None

    placed = [_place(leaf, devices, axis) for leaf, axis in zip(leaves, axes)]
    if all(after is before for after, before in zip(placed, leaves)):
        return None
    values, kwargs = jax.tree_util.tree_unflatten(jax.tree_util.tree_structure(inputs), placed)
    replaced = dict(zip(dynamic, values))
    return tuple(replaced.get(position, value) for position, value in enumerate(args)), kwargs


def _axis_of_each_leaf(prefix: object, tree: object) -> list[int | None]:
    axes: list[int | None] = []
    jax.tree_util.tree_map(
        lambda axis, part: axes.extend([axis] * len(jax.tree_util.tree_leaves(part))),
        prefix,
        tree,
        is_leaf=lambda node: node is None,
    )
    return axes


def _wanted(devices: tuple[Device, ...], axis: int | None) -> Sharding:
    from jaxcompat.legacy.restored.sharding import leading_axis_sharding

    return leading_axis_sharding(devices, axis)


@functools.lru_cache(maxsize=1024)
def _is_accepted(sharding: Sharding, wanted: Sharding, ndim: int, traced: bool) -> bool:
    if traced:
        return bool(sharding._device_assignment == wanted._device_assignment)
    return bool(sharding.is_equivalent_to(wanted, ndim))


def _place(leaf: Array, devices: tuple[Device, ...], axis: int | None) -> Array:
    array = context.concrete_value(leaf)
    if type(array) not in era.ARRAY_TYPES + keys.TYPES or not era.is_committed(array):
        return leaf
    wanted = _wanted(devices, None if axis is None else axis % leaf.ndim)
    if _is_accepted(era.sharding_of(array), wanted, leaf.ndim, array is not leaf):
        return leaf
    if array is leaf and len(leaf.devices()) > 1:
        # device_put would cut an array that is on several devices up on the host.
        if not leaf.is_fully_replicated:
            leaf = _gatherer(leaf.sharding._device_assignment)(leaf)
        leaf = leaf.addressable_data(0)
    placed: Array = jax.device_put(leaf, wanted)
    return placed


@functools.lru_cache(maxsize=32)
def _gatherer(devices: tuple[Device, ...]) -> Callable[[Array], Array]:
    return jax.jit(lambda array: array, out_shardings=_wanted(devices, None))
