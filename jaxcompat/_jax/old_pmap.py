"""pmap as it was before it became `jit(shard_map)`: it took inputs from any device."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax

from jaxcompat._jax import context, era, keys
from jaxcompat._jax.old_names import leading_axis_sharding
from jaxcompat._jax.probe import find


def refuses_committed_inputs() -> bool:
    if find("jax._src.lib:pmap_lib") is None:
        return True
    return bool(getattr(jax.config, "jax_pmap_shmap_merge", False))


def lenient(pmap: Any, on_move: Callable[[], None]) -> Any:
    @functools.wraps(pmap)
    def lenient_pmap(fun: Any, *pmap_args: Any, **options: Any) -> Any:
        mapped = pmap(fun, *pmap_args, **options)

        @functools.wraps(mapped)
        def call(*args: Any, **kwargs: Any) -> Any:
            moved = _moved_inputs(args, kwargs, options)
            if moved is not None:
                on_move()
                args, kwargs = moved
            return mapped(*args, **kwargs)

        return call

    return lenient_pmap


def _moved_inputs(args: tuple[Any, ...], kwargs: dict[str, Any], options: dict[str, Any]) -> Any:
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


def _axis_of_each_leaf(prefix: Any, tree: Any) -> list[int | None]:
    axes: list[int | None] = []
    jax.tree_util.tree_map(
        lambda axis, part: axes.extend([axis] * len(jax.tree_util.tree_leaves(part))),
        prefix,
        tree,
        is_leaf=lambda node: node is None,
    )
    return axes


_wanted = functools.lru_cache(maxsize=256)(leading_axis_sharding)


@functools.lru_cache(maxsize=1024)
def _is_accepted(sharding: Any, wanted: Any, ndim: int, traced: bool) -> bool:
    if traced:
        return bool(sharding._device_assignment == wanted._device_assignment)
    return bool(sharding.is_equivalent_to(wanted, ndim))


def _place(leaf: Any, devices: tuple[Any, ...], axis: int | None) -> Any:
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
    return jax.device_put(leaf, wanted)


@functools.lru_cache(maxsize=32)
def _gatherer(devices: tuple[Any, ...]) -> Any:
    return jax.jit(lambda array: array, out_shardings=_wanted(devices, None))


_STANDS_IN_FOR_JAX = True
