"""The arguments of pmap and of a pmapped function, and the map that needs no devices."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Optional

import jax
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

Axis = Optional[int]
# JAX gives type checkers no class for a tree's structure.
Structure = Any

_broadcast_prefix = find("jax._src.tree_util:broadcast_prefix")
_flatten: Callable[[object], tuple[list[Array], Structure]] = jax.tree_util.tree_flatten


class Options(NamedTuple):
    """The arguments of `jax.pmap`."""

    axis_name: Hashable = None
    in_axes: object = 0
    out_axes: object = 0
    static_broadcasted_argnums: int | Sequence[int] = ()
    devices: Sequence[Device] | None = None
    backend: str | None = None
    axis_size: int | None = None
    donate_argnums: int | Sequence[int] = ()


class Call(NamedTuple):
    """What decides the program for a call, apart from the shapes of its arrays."""

    structure: Structure
    # For each static argument its position, type and value.
    statics: tuple[tuple[int, type, object], ...]

    def arguments(self, leaves: Sequence[object]) -> tuple[list[object], Keywords]:
        args, kwargs = self.structure.unflatten(leaves)
        args = list(args)
        for position, _, value in self.statics:
            args[position] = value
        return args, kwargs


def positions(numbers: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(np.ravel(numbers).tolist()))


def split(static: tuple[int, ...], args: Arguments, kwargs: Keywords) -> tuple[list[Array], Call]:
    statics = tuple((position, type(args[position]), args[position]) for position in static)
    if static:
        args = tuple(None if position in static else value for position, value in enumerate(args))
    leaves, structure = _flatten((args, kwargs))
    return leaves, Call(structure, statics)


def is_none(node: object) -> bool:
    return node is None


def axes_of_inputs(in_axes: object, call: Call) -> tuple[Axis, ...]:
    if isinstance(in_axes, tuple):
        static = [position for position, _, _ in call.statics]
        in_axes = tuple(None if position in static else axis for position, axis in enumerate(in_axes))
    inputs = call.structure.unflatten(range(call.structure.num_leaves))
    return tuple(_broadcast_prefix((in_axes, 0), inputs, is_leaf=is_none))


def map_results(function: Callable[[Array, Axis], Array], out_axes: object, results: object) -> object:
    leaves, structure = _flatten(results)
    return structure.unflatten(map(function, leaves, _broadcast_prefix(out_axes, results, is_leaf=is_none)))


def on_this_device(fun: Function, options: Options, args: Arguments, kwargs: Keywords) -> object:
    """The same numbers from vmap, for an axis that cannot have devices of its own."""
    leaves, call = split(positions(options.static_broadcasted_argnums), args, kwargs)

    def body(*rows: Array) -> object:
        args, kwargs = call.arguments(rows)
        return fun(*args, **kwargs)

    mapped = jax.vmap(body, axes_of_inputs(options.in_axes, call), axis_name=options.axis_name)
    return map_results(
        lambda result, axis: result[0] if axis is None else jax.numpy.moveaxis(result, 0, axis),
        options.out_axes,
        mapped(*leaves),
    )
