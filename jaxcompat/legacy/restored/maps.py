"""`jax.experimental.maps`: xmap as one vmap for each named axis, which jit spreads over the mesh."""

from __future__ import annotations

import functools
import re
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax._src.interpreters.batching import fancy_primitive_batchers
from jax._src.util import weakref_lru_cache
from jax.extend.core import Primitive
from jax.interpreters import ad, mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxcompat._jax import context
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, HostArray
from jaxcompat.legacy._wrapping import Function

if TYPE_CHECKING:
    from jax._src.interpreters.batching import AxisData
    from jax.stages import Wrapped
    from jax.tree_util import PyTreeDef

# For each named axis, the axes of the mesh that it is spread over.
_Resources = tuple[tuple[Hashable, tuple[Hashable, ...]], ...]

_tree_map = jax.tree_util.tree_map
_resources = find("jax._src.mesh:thread_resources")
_loops: list[Hashable] = []


def mesh(devices: HostArray, axis_names: Sequence[str]) -> Mesh:
    return Mesh(devices, tuple(axis_names))


def ResourceEnv(physical_mesh: Mesh, loops: object = ()) -> object:
    return type(_resources.env)(physical_mesh)


class SerialLoop(NamedTuple):
    """It saved memory and changed no result. The axis is vectorized whole."""

    length: int


@contextmanager
def serial_loop(name: Hashable, length: int) -> Iterator[None]:
    _loops.append(name)
    try:
        yield
    finally:
        _loops.remove(name)


class _Axes:
    """Where an array has each of its named axes."""

    def __init__(self, entry: Any) -> None:
        pairs = entry.items() if isinstance(entry, dict) else enumerate(entry)
        self.places = {name: place for place, name in pairs if name is not None and name is not ...}
        if min(self.places.values(), default=0) < 0:
            raise ValueError(f"xmap takes no negative axes, but got {entry!r}. Count them from the front.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Axes) and self.places == other.places

    def __hash__(self) -> int:
        return hash(frozenset(self.places.items()))

    def place(self, name: Hashable, outer: Sequence[Hashable]) -> int | None:
        """The position of an axis once the `outer` ones have been mapped away."""
        if (place := self.places.get(name)) is None:
            return None
        return place - sum(self.places.get(other, place) < place for other in outer)

    def constrain(
        self, tree: object, mesh: Mesh, resources: Mapping[Hashable, tuple[Hashable, ...]]
    ) -> object:
        by_place = {place: resources.get(name) or None for name, place in self.places.items()}
        spec = PartitionSpec(*map(by_place.get, range(max(by_place, default=-1) + 1)))
        return lax.with_sharding_constraint(tree, NamedSharding(mesh, spec))


def _is_entry(node: object) -> bool:
    if isinstance(node, dict):
        return all(isinstance(key, int) for key in node)
    if not isinstance(node, (tuple, list)) or node == ():
        return False
    return all(name is None or not isinstance(name, (tuple, list, dict)) for name in node)


def _parse(axes: object) -> object:
    def parse(entry: object) -> _Axes:
        if not _is_entry(entry):
            raise TypeError(
                "xmap's in_axes and out_axes hold lists of axis names, such as ['batch', ...], "
                f"or dicts from positions to names, but got {entry!r}."
            )
        return _Axes(entry)

    return _tree_map(parse, axes, is_leaf=_is_entry)


class _Plan(NamedTuple):
    """The arguments of an xmap, in a form that a cache can compare."""

    axes: tuple[_Axes, ...]
    structure: PyTreeDef
    sizes: tuple[tuple[Hashable, int | None], ...]
    donated: int | tuple[int, ...]


# Old code often calls `xmap(f, ...)(x)` in a loop, which compiled only once.
@weakref_lru_cache
def _compiled(fun: Function, plan: _Plan, mesh: Mesh | None, resources: _Resources) -> Wrapped:
    inputs, outputs = plan.structure.unflatten(plan.axes)
    names, reference = [name for name, _ in plan.sizes], weakref.ref(fun)

    # The entry lasts as long as the function, so it must not keep that alive.
    def mapped(*args: object) -> object:
        return cast(Function, reference())(*args)

    for depth, (name, size) in reversed(list(enumerate(plan.sizes))):
        places = functools.partial(_tree_map, functools.partial(_Axes.place, name=name, outer=names[:depth]))
        mapped = jax.vmap(mapped, places(inputs), places(outputs), axis_name=name, axis_size=size)

    def spread(axes: object, tree: object) -> Any:
        if mesh is None or not any(mesh_axes for _, mesh_axes in resources):
            return tree
        return _tree_map(lambda entry, part: entry.constrain(part, mesh, dict(resources)), axes, tree)

    def run(*args: object) -> object:
        return spread(outputs, mapped(*spread(inputs, args)))

    run.__name__ = getattr(fun, "__name__", "xmapped")
    return jax.jit(run, donate_argnums=plan.donated)


def xmap(
    fun: Function,
    in_axes: object,
    out_axes: object,
    *,
    axis_sizes: Mapping[Hashable, int] | None = None,
    axis_resources: Mapping[Hashable, object] | None = None,
    donate_argnums: int | Sequence[int] = (),
    backend: str | None = None,
) -> Function:
    inputs = _parse(tuple(in_axes) if isinstance(in_axes, list) and not _is_entry(in_axes) else in_axes)
    outputs, sizes = _parse(out_axes), dict(axis_sizes or {})
    names = list({**sizes, **{name: 0 for axes in jax.tree_util.tree_leaves(inputs) for name in axes.places}})
    mentioned = {name for axes in jax.tree_util.tree_leaves(outputs) for name in axes.places}
    if unknown := mentioned.union(axis_resources or ()).difference(names):
        raise ValueError(f"The axes {unknown} must also appear in xmap's in_axes or axis_sizes.")
    axes, structure = jax.tree_util.tree_flatten((inputs, outputs))
    donated = donate_argnums if isinstance(donate_argnums, int) else tuple(donate_argnums)
    plan = _Plan(tuple(axes), structure, tuple((name, sizes.get(name)) for name in names), donated)

    def compiled() -> Wrapped:
        mesh = context.current_mesh()
        resources = tuple((name, _mesh_axes(given, mesh)) for name, given in (axis_resources or {}).items())
        return _compiled(fun, plan, mesh, resources)

    @functools.wraps(fun)
    def call(*args: object) -> object:
        if jax.process_count() > 1 and axis_resources:
            raise NotImplementedError("xmap is restored for one process only. Use jax.shard_map.")
        with context.default_device(
            jax.local_devices(backend=backend)[0] if backend else context.chosen_device()
        ):
            return compiled()(*args)

    vars(call)["lower"] = lambda *args: compiled().lower(*args)
    return call


def _mesh_axes(given: object, mesh: Mesh | None) -> tuple[Hashable, ...]:
    resources = given if type(given) is tuple else (given,)
    axes = tuple(each for each in resources if not isinstance(each, SerialLoop) and each not in _loops)
    if missing := set(axes).difference(mesh.axis_names if mesh else ()):
        raise ValueError(f"xmap's axis_resources name {missing}. Call it inside a mesh that has those axes.")
    return axes


def soft_pmap(fun: Function, axis_name: Hashable = None, in_axes: object = 0) -> Function:
    name = "_soft_pmap_axis" if axis_name is None else axis_name
    axes = _tree_map(
        lambda axis: {} if axis is None else {axis: name}, in_axes, is_leaf=lambda axis: axis is None
    )
    mapped = xmap(fun, axes, {0: name}, axis_resources={name: "devices"})

    @functools.wraps(fun)
    def call(*args: object) -> object:
        with Mesh(np.array(jax.local_devices()), ("devices",)):
            return mapped(*args)

    return call


# It is `psum`, but its transpose hands each cotangent on as it is, where that of `psum` sums them.
_contract_p = Primitive("contract")


def _psum(x: Array, *, axes: tuple[Hashable, ...]) -> Array:
    total: Array = lax.psum(x, axes)
    return total


def _contract_batch(
    axis: AxisData, operands: Sequence[Array], dims: Sequence[int | None], *, axes: tuple[Hashable, ...]
) -> tuple[Array, int | None]:
    [x], [dim] = operands, dims
    if axis.name in axes:
        x, dim = x * axis.size if dim is None else x.sum(dim, x.dtype), None
    return _contracted(x, tuple(name for name in axes if name != axis.name)), dim


def _contracted(x: Array, axis_name: Hashable) -> Array:
    axes = tuple(axis_name) if isinstance(axis_name, (tuple, list)) else (axis_name,)
    return _contract_p.bind(x, axes=axes) if axes else x


_contract_p.def_impl(_psum)
_contract_p.def_abstract_eval(lambda x, axes: x)
mlir.register_lowering(_contract_p, mlir.lower_fun(_psum, multiple_results=False))
ad.deflinear2(_contract_p, lambda cotangent, x, axes: [cotangent])
fancy_primitive_batchers[_contract_p] = _contract_batch


def pdot(
    x: Array,
    y: Array,
    axis_name: Hashable,
    pos_contract: Any = ((), ()),
    pos_batch: Any = ((), ()),
    precision: lax.PrecisionLike = None,
) -> Array:
    return _contracted(lax.dot_general(x, y, (pos_contract, pos_batch), precision), axis_name)


def xeinsum(spec: str, *operands: Array) -> Array:
    """einsum where each operand also lists its named axes in braces."""
    before, after = (
        set(re.findall(r"\w+", " ".join(re.findall("{(.*?)}", side)))) for side in spec.split("->")
    )
    return _contracted(jnp.einsum(re.sub("{.*?}", "", spec), *operands), tuple(sorted(before - after)))
