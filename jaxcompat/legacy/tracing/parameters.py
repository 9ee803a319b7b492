"""How the parameters of JAX's primitives have changed, in both directions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from typing import NamedTuple, cast

import jax
from jax._src import core
from jax._src import linear_util as lu

from jaxcompat._history import versions
from jaxcompat._history.versions import Version
from jaxcompat._jax.probe import find
from jaxcompat.legacy._callers import RUNNING

Params = dict[str, object]
# Values, abstract values or variables, by where the operation was found.
Operands = Sequence[object]
# For functions and jaxprs that old code made without saying where they came from.
NO_DEBUG_INFO = core.DebugInfo("old code", "<unknown>", None, None)
_HOMES = ("lax.lax", "lax", "pjit", "custom_derivatives", "ad_checkpoint", "random.prng", "prng", "shard_map")


def primitive_named(name: str) -> core.Primitive:
    """JAX's own, or None if this JAX has none."""
    homes = ("jax.lax", *(f"jax._src.{home}" for home in _HOMES))
    spaces = (vars(module) for home in homes if (module := find(":".join(home.rsplit(".", 1)))))
    return cast(core.Primitive, next((space[f"{name}_p"] for space in spaces if f"{name}_p" in space), None))


class _Change(NamedTuple):
    # Both edit the parameters in place. `redo` leaves today's parameters as they are.
    undo: Callable[[Params, Operands], object]
    redo: Callable[[Params, Operands], object]
    # Releases before this one did not have the parameter that the change removed.
    since: str = "0"


def _added(name: str, default: object = None) -> _Change:
    """Old code is shown a new parameter only if it has a value that old code could not have asked for."""

    def value(params: Params) -> object:
        return default(params) if callable(default) else default

    def undo(params: Params, operands: Operands) -> None:
        if name in params and params[name] == value(params):
            del params[name]

    return _Change(undo, lambda params, operands: name in params or params.update({name: value(params)}))


def _removed(name: str, value: Callable[[Operands], object], since: str = "0") -> _Change:
    return _Change(
        lambda params, operands: params.setdefault(name, value(operands)),
        lambda params, operands: params.pop(name, None),
        since,
    )


def _same(value: object) -> object:
    return value


def _renamed(
    old: str, new: str, undo: Callable[..., object] = _same, redo: Callable[..., object] = _same
) -> _Change:
    return _Change(
        lambda params, operands: new in params and params.update({old: undo(params.pop(new))}),
        lambda params, operands: old in params and params.update({new: redo(params.pop(old))}),
    )


def _count_scan_inputs(params: Params, operands: Operands) -> None:
    consts, carry, _ = find("jax._src.flattree:FTTuple").unpack(params.pop("ft_in"))
    del params["ft_out"]
    params.update(num_consts=len(consts), num_carry=len(carry))


def _group_scan_inputs(params: Params, operands: Operands) -> None:
    if "num_carry" in params:
        trees, body = find("jax._src:flattree"), cast(core.Jaxpr, params["jaxpr"])
        consts, carry = cast(int, params.pop("num_consts")), cast(int, params.pop("num_carry"))
        inputs, outputs = len(body.in_avals) - consts - carry, len(body.out_avals) - carry
        params["ft_in"] = trees.pack(tuple(map(trees.nones, (consts, carry, inputs))))
        params["ft_out"] = trees.pack(tuple(map(trees.nones, (carry, outputs))))


def _inline_as_bool(params: Params, operands: Operands) -> None:
    params["inline"] = params["inline"] in (jax.Inline.JAX_EARLY, jax.Inline.JAX_LATE)


def _inline_as_enum(params: Params, operands: Operands) -> None:
    if isinstance(params.get("inline"), bool):
        params["inline"] = jax.Inline.JAX_EARLY if params["inline"] else jax.Inline.AUTO


def _mesh_of(resource_env: object) -> object:
    mesh = getattr(resource_env, "physical_mesh", resource_env)
    return find("jax._src.mesh:empty_concrete_mesh") if mesh is None else mesh


def _layouts(shardings: str) -> Callable[[Params], object]:
    return lambda params: (None,) * len(cast(Sized, params.get(shardings, ())))


def _as_function(wrapped: lu.WrappedFun) -> Callable[..., object]:
    def thunk(*args: object) -> object:
        return wrapped.call_wrapped(*args)

    vars(thunk)["wrapped"] = wrapped
    return thunk


def _as_wrapped(thunk: Callable[..., object] | lu.WrappedFun) -> object:
    if isinstance(thunk, lu.WrappedFun):
        return thunk
    return getattr(thunk, "wrapped", None) or lu.wrap_init(thunk, debug_info=NO_DEBUG_INFO)


def _retyped(name: str) -> _Change:
    """The parameter was a plain function, and is a `WrappedFun`."""
    return _renamed(name, name, _as_function, _as_wrapped)


def _shape(operand: object) -> tuple[int, ...]:
    return tuple(cast(core.ShapedArray, getattr(operand, "aval", operand)).shape)


def _hide_last_axis(params: Params, operands: Operands) -> None:
    if params["axis"] == len(_shape(operands[0])) - 1:
        del params["axis"]


def _name_last_axis(params: Params, operands: Operands) -> None:
    if "axis" not in params:
        params["axis"] = len(_shape(operands[0])) - 1


_SCATTERS = "scatter scatter_add scatter_sub scatter_mul scatter_min scatter_max"
# The release, the primitives and what changed for them, oldest first.
_HISTORY = (
    ("0.2.22", "gather", _added("fill_value")),
    ("0.4.3", "conv_general_dilated", _removed("lhs_shape", lambda operands: _shape(operands[0]))),
    ("0.4.3", "conv_general_dilated", _removed("rhs_shape", lambda operands: _shape(operands[1]))),
    ("0.4.5", "custom_jvp_call", _added("symbolic_zeros", False)),
    ("0.4.7", "jit", _removed("in_positional_semantics", lambda operands: (None,) * len(operands))),
    ("0.4.7", "jit", _removed("out_positional_semantics", lambda operands: None)),
    ("0.4.9", "custom_vjp_call", _added("symbolic_zeros", False)),
    ("0.4.21", "jit", _added("in_layouts", _layouts("in_shardings"))),
    ("0.4.21", "jit", _added("out_layouts", _layouts("out_shardings"))),
    ("0.4.31", "cond", _removed("linear", lambda operands: (False,) * (len(operands) - 1))),
    ("0.4.31", "convert_element_type", _added("sharding")),
    ("0.4.35", "iota", _added("sharding")),
    ("0.4.36", "broadcast_in_dim reshape", _added("sharding")),
    ("0.4.36", "jit", _added("compiler_options_kvs", ())),
    ("0.5.0", "dot_general", _added("out_sharding")),
    ("0.5.0", "dot_general", _removed("out_type", lambda operands: None, since="0.4.36")),
    ("0.5.1", "custom_jvp_call", _renamed("jvp_jaxpr_thunk", "jvp_jaxpr_fun", _as_function, _as_wrapped)),
    ("0.5.1", "custom_vjp_call", _retyped("fwd_jaxpr_thunk")),
    (
        "0.5.3",
        "jit",
        _renamed("resource_env", "ctx_mesh", lambda mesh: None if mesh.empty else mesh, _mesh_of),
    ),
    ("0.6.0", "cbrt cos exp exp2 expm1 log log1p logistic rsqrt sin sqrt tan tanh", _added("accuracy")),
    ("0.7.2", "conv_general_dilated", _added("out_sharding")),
    ("0.8.0", "reduce_sum", _added("out_sharding")),
    ("0.8.1", "top_k", _Change(_hide_last_axis, _name_last_axis)),
    ("0.10.0", "mul", _added("out_dtype")),
    ("0.10.0", "scan", _removed("linear", lambda operands: (False,) * len(operands))),
    ("0.10.0", "scan", _removed("_split_transpose", lambda operands: False, since="0.4.26")),
    ("0.11.0", "scan", _Change(_count_scan_inputs, _group_scan_inputs)),
    ("0.11.0", "jit", _Change(_inline_as_bool, _inline_as_enum)),
    ("0.11.0", "top_k", _added("is_stable", True)),
    ("0.11.1", "reduce_max reduce_min", _added("out_sharding")),
    ("0.12.1", f"gather {_SCATTERS} random_bits random_split", _added("out_sharding")),
    ("0.12.1", "random_bits", _added("num_streams", 1)),
)


@functools.cache
def _changes() -> dict[core.Primitive, list[tuple[Version, _Change]]]:
    found: dict[core.Primitive, list[tuple[Version, _Change]]] = {}
    for release, names, change in _HISTORY:
        for primitive in filter(None, map(primitive_named, names.split())):
            if versions.of(release) <= RUNNING:
                found.setdefault(primitive, []).append((versions.of(release), change))
    return found


def changed_primitives() -> Iterator[core.Primitive]:
    return iter(_changes())


def as_of(
    release: Version, primitive: core.Primitive, params: Mapping[str, object], operands: Operands
) -> Params:
    """Today's parameters, as a release had them."""
    old = dict(params)
    for changed, change in reversed(_changes().get(primitive, ())):
        if versions.of(change.since) <= release < changed:
            change.undo(old, operands)
    return old


def today(primitive: core.Primitive, params: Mapping[str, object], operands: Operands) -> Params:
    """The parameters of any release, as the running JAX takes them."""
    new = dict(params)
    for _, change in _changes().get(primitive, ()):
        change.redo(new, operands)
    return new


def are_identical(first: Mapping[str, object], second: Mapping[str, object]) -> bool:
    return first.keys() == second.keys() and all(second[name] is value for name, value in first.items())
