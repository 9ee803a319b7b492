"""A pmap that takes inputs from anywhere, and compiles once for each set of shapes.

Like JAX's own it is `jit(shard_map)`. But all its results lie on one mesh, whatever the axis is called,
and jit sees every input on that mesh. For an input from another mesh, or from none, it would compile again.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
import weakref
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any, NamedTuple, Optional

import jax
import numpy as np
from jax import lax

from jaxcompat._jax import context
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, PartitionSpec, Sharding
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours._placement import is_committed, on_one_device, pmap_sharding

Axis = Optional[int]
# JAX gives type checkers no class for a tree's structure, or for a jitted function's methods.
Structure = Jitted = Any

_broadcast_prefix = find("jax._src.tree_util:broadcast_prefix")
_config: Any = jax.config
_flatten, _tree_map = jax.tree_util.tree_flatten, jax.tree_util.tree_map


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


def _is_none(node: object) -> bool:
    return node is None


def axes_of_inputs(in_axes: object, call: Call) -> tuple[Axis, ...]:
    if isinstance(in_axes, tuple):
        static = [position for position, _, _ in call.statics]
        in_axes = tuple(None if position in static else axis for position, axis in enumerate(in_axes))
    inputs = call.structure.unflatten(range(call.structure.num_leaves))
    return tuple(_broadcast_prefix((in_axes, 0), inputs, is_leaf=_is_none))


def map_results(function: Callable[[Array, Axis], Array], out_axes: object, results: object) -> object:
    leaves, structure = _flatten(results)
    return structure.unflatten(map(function, leaves, _broadcast_prefix(out_axes, results, is_leaf=_is_none)))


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


def _build(
    reference: Callable[[], Any], options: Options, call: Call, axes: tuple[Axis, ...], size: int
) -> _Program:
    devices = tuple(jax.devices(options.backend)[:size] if options.devices is None else options.devices)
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
        mesh=mesh if _config.jax_disable_jit else mesh.abstract_mesh,
        in_specs=tuple(map(spec, axes)),
        out_specs=_tree_map(spec, options.out_axes, is_leaf=_is_none),
        check_vma=False,
    )
    args, _ = call.structure.unflatten(range(len(axes)))
    given_up = [args[position] for position in positions(options.donate_argnums) if position < len(args)]
    donated = () if _config.jax_debug_nans else tuple(jax.tree_util.tree_leaves(given_up))
    shardings: list[Sharding] = [pmap_sharding(devices, axis) for axis in axes]
    placed = _tree_map(functools.partial(pmap_sharding, devices), options.out_axes, is_leaf=_is_none)
    jitted = jax.jit(mapped, in_shardings=tuple(shardings), out_shardings=placed, donate_argnums=donated)
    _WANTED[mapped] = shardings
    return _Program(shardings, donated, jitted, reference)


def _program(fun: Function, options: Options, call: Call, axes: tuple[Axis, ...], size: int) -> _Program:
    out_axes, out_structure = _flatten(options.out_axes)
    settings = (options.axis_name, options.backend, options.axis_size, positions(options.donate_argnums))
    devices = None if options.devices is None else tuple(options.devices)
    key = (call, axes, size, *settings, devices, *out_axes, out_structure, _config.jax_disable_jit)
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
        program = program_for(size, _config.jax_disable_jit)
        found = [getattr(leaf, "sharding", None) for leaf in leaves]
        return program.jitted(
            *(leaves if found == program.accepted else _move(leaves, found, program, on_move))
        )

    def cache_size() -> int:
        return sum(program.jitted._cache_size() for program in _PROGRAMS.get(fun, {}).values())

    vars(call)["_cache_size"] = cache_size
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


def placing_inputs(infer: Callable[..., object]) -> Callable[..., object]:
    """Wraps a step that jit takes only for a new kind of input, so that later calls pay nothing."""

    def infer_placed(fun: Function, info: object, args: Arguments, kwargs: Keywords) -> object:
        wanted = _WANTED.get(fun) if type(fun) is FunctionType else None
        if wanted is not None and not context.is_tracing():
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
