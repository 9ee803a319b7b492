"""A pmap that takes inputs from anywhere, and compiles once for each set of shapes.

Like JAX's own it is `jit(shard_map)`. But all its results lie on one mesh, whatever the axis is called,
and jit sees every input on that mesh. For an input from another mesh, or from none, it would compile again.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
import weakref
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import jax
import numpy as np
from jax import lax

from jaxcompat._jax import context
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, PartitionSpec, Sharding
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours._placement import is_committed, on_one_device, pmap_sharding
from jaxcompat.legacy.behaviours._pmap_arguments import (
    Axis,
    Call,
    Options,
    axes_of_inputs,
    is_none,
    map_results,
    positions,
    split,
)

# JAX gives type checkers no class with a jitted function's methods.
Jitted = Any

_config: Any = jax.config
_flatten, _tree_map = jax.tree_util.tree_flatten, jax.tree_util.tree_map


@dataclasses.dataclass
class _Program:
    shardings: list[Sharding]
    donated: tuple[int, ...]
    jitted: Jitted
    function: Callable[[], Function | None]
    # The shardings of the last inputs that could be passed on as they were.
    accepted: list[Sharding | None] | None = None


# As in JAX, `pmap(f)` finds the programs of an earlier `pmap(f)`.
_PROGRAMS: weakref.WeakKeyDictionary[Function, dict[object, _Program]] = weakref.WeakKeyDictionary()
# The shardings that each program's function wants for its inputs.
_WANTED: weakref.WeakKeyDictionary[Function, list[Sharding]] = weakref.WeakKeyDictionary()


def _may_run_eagerly() -> bool:
    """To find where a NaN came from, JAX runs the function again without jit."""
    return bool(_config.jax_disable_jit or _config.jax_debug_nans or _config.jax_debug_infs)


def _build(
    reference: Callable[[], Any], options: Options, call: Call, axes: tuple[Axis, ...], size: int
) -> _Program:
    devices = tuple(jax.devices(options.backend) if options.devices is None else options.devices)[:size]
    if len(devices) != size or options.axis_size not in (None, size):
        raise ValueError(
            f"pmap maps over an axis of size {size} and requires as many replicas, "
            f"but has {options.axis_size or len(devices)} devices for it."
        )
    name = "_unnamed_pmap_axis" if options.axis_name is None else options.axis_name

    def spec(axis: Axis) -> PartitionSpec:
        return jax.sharding.PartitionSpec(*([] if axis is None else [*[None] * axis, name]))

    def body(*blocks: Array) -> object:
        args, kwargs = call.arguments(
            [block if axis is None else lax.squeeze(block, [axis]) for block, axis in zip(blocks, axes)]
        )
        results = reference()(*args, **kwargs)
        return map_results(
            lambda result, axis: result if axis is None else lax.expand_dims(result, [axis]),
            options.out_axes,
            results,
        )

    mesh = jax.sharding.Mesh(np.array(devices), (name,))
    body.__name__ = getattr(reference(), "__name__", "pmapped")
    mapped = find("jax:shard_map")(
        body,
        # A compiled program with callbacks may hold only one concrete mesh, which is that of the inputs.
        mesh=mesh if _may_run_eagerly() else mesh.abstract_mesh,
        in_specs=tuple(map(spec, axes)),
        out_specs=_tree_map(spec, options.out_axes, is_leaf=is_none),
        check_vma=False,
    )
    args, _ = call.structure.unflatten(range(len(axes)))
    given_up = [args[position] for position in positions(options.donate_argnums) if position < len(args)]
    donated = () if _config.jax_debug_nans else tuple(jax.tree_util.tree_leaves(given_up))
    shardings: list[Sharding] = [pmap_sharding(devices, axis) for axis in axes]
    placed = _tree_map(functools.partial(pmap_sharding, devices), options.out_axes, is_leaf=is_none)
    jitted = jax.jit(mapped, in_shardings=tuple(shardings), out_shardings=placed, donate_argnums=donated)
    _WANTED[mapped] = shardings
    return _Program(shardings, donated, jitted, reference)


def _program(fun: Function, options: Options, call: Call, axes: tuple[Axis, ...], size: int) -> _Program:
    out_axes, out_structure = _flatten(options.out_axes)
    settings = (options.axis_name, options.backend, options.axis_size, positions(options.donate_argnums))
    devices = None if options.devices is None else tuple(options.devices)
    key = (call, axes, size, *settings, devices, *out_axes, out_structure, _may_run_eagerly())
    programs = _PROGRAMS.setdefault(fun, {})
    if key not in programs:
        programs[key] = _build(weakref.ref(fun), options, call, axes, size)
    return programs[key]


def pmap(fun: Function, options: Options, stock: Function, on_move: Callable[[], None]) -> Function:
    """`stock` is JAX's pmap of the same function. It serves several processes, and explains a wrong call."""
    static = positions(options.static_broadcasted_argnums)
    # Programs are shared between equal functions, such as bound methods, and need the first to stay alive.
    originals = set()

    @functools.lru_cache(maxsize=256)
    def prepare(call: Call) -> tuple[int, int, Callable[[int, bool], _Program]] | None:
        """Which leaf and axis give the size of the map, and the program for each size."""
        axes = axes_of_inputs(options.in_axes, call)

        @functools.cache
        def program(size: int, is_eager: bool) -> _Program:
            found = _program(fun, options, call, axes, size)
            originals.add((id(found), found.function()))
            return found

        mapped = ((place, axis, program) for place, axis in enumerate(axes) if axis is not None)
        return next(mapped, None) if jax.process_count() == 1 else None

    def call(*args: object, **kwargs: object) -> object:
        try:
            leaves, description = split(static, args, kwargs)
            place, axis, program_for = prepare(description)  # type: ignore[misc]
            size = leaves[place].shape[axis]
        except (ValueError, TypeError, AttributeError, IndexError):
            program_for = None
        if program_for is None:
            return stock(*args, **kwargs)
        program = program_for(size, _may_run_eagerly())
        found = [getattr(leaf, "sharding", None) for leaf in leaves]
        return program.jitted(
            *(leaves if found == program.accepted else _move(leaves, found, program, on_move))
        )

    return call


def _move(
    leaves: list[Array], found: list[Sharding | None], program: _Program, on_move: Callable[[], None]
) -> list[Array]:
    """Put in their places the inputs that jit would refuse. It moves the others itself, and more quickly."""
    _check_sizes(leaves, program.shardings)
    if context.is_tracing():
        return leaves
    moved = list(leaves)
    for place, (leaf, sharding, wanted) in enumerate(zip(leaves, found, program.shardings)):
        if sharding is None or sharding == wanted:
            continue
        if is_committed(leaf) and not _is_equivalent(sharding, wanted, leaf.ndim):
            on_move()
            moved[place] = jax.device_put(on_one_device(leaf), wanted, may_alias=False)
        elif place in program.donated and wanted.num_devices == 1:
            # Its owner only ever gave up the row that was cut from it.
            moved[place] = jax.device_put(leaf, wanted, may_alias=False)
    if all(map(operator.is_, moved, leaves)):
        program.accepted = found
    return moved


def placing_inputs(on_reuse: Callable[[], None], infer: Callable[..., object]) -> Callable[..., object]:
    """Wraps a step that jit takes only for a new kind of input, so that later calls pay nothing."""
    first_seen: weakref.WeakKeyDictionary[Function, list[bool]] = weakref.WeakKeyDictionary()

    def infer_placed(fun: Function, info: object, args: Arguments, kwargs: Keywords) -> object:
        wanted = _WANTED.get(fun) if type(fun) is FunctionType else None
        if wanted is not None and not context.is_tracing():
            in_place = [getattr(arg, "sharding", None) == each for arg, each in zip(args, wanted)]
            if first_seen.setdefault(fun, in_place) != in_place:
                on_reuse()
            args = tuple(jax.device_put(list(args), wanted))
        return infer(fun, info, args, kwargs)

    return infer_placed


def _check_sizes(leaves: list[Array], shardings: Sequence[Any]) -> None:
    for leaf, sharding in zip(leaves, shardings):
        axis = len(sharding.spec) - 1
        if axis >= 0 and getattr(leaf, "shape", ())[axis : axis + 1] != (sharding.num_devices,):
            raise ValueError(
                f"pmap got inconsistent sizes for array axes to be mapped: one has size "
                f"{sharding.num_devices}, and another is axis {axis} of shape {np.shape(leaf)}."
            )


@functools.lru_cache(maxsize=1024)
def _is_equivalent(sharding: Sharding, wanted: Sharding, ndim: int) -> bool:
    return bool(sharding.is_equivalent_to(wanted, ndim))
