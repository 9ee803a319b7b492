"""The removed functions that traced a function to a jaxpr, for the rules of higher-order primitives."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import cast

import jax
from jax._src import core
from jax._src import linear_util as lu
from jax.tree_util import PyTreeDef

from jaxcompat.legacy import _callers
from jaxcompat.legacy.tracing import calls, conversion, levels, views
from jaxcompat.legacy.tracing.parameters import NO_DEBUG_INFO

Function = Callable[..., object]
Avals = Sequence[core.AbstractValue]
Consts = list[object]


def _trace(
    fun: lu.WrappedFun, in_avals: Avals, keep_inputs: list[bool] | None = None
) -> tuple[core.Jaxpr, Avals, Consts]:
    jaxpr, out_avals, consts = calls.stock_trace(fun, in_avals, keep_inputs=keep_inputs)
    return conversion.opened(_callers.release() or _callers.RUNNING, jaxpr, len(consts)), out_avals, consts


def trace_to_jaxpr_final(
    fun: lu.WrappedFun, in_avals: Avals, debug_info: object = None, keep_inputs: list[bool] | None = None
) -> tuple[core.Jaxpr, Avals, Consts]:
    return _trace(levels.inside_all(fun), in_avals, keep_inputs)


def annotate(f: lu.WrappedFun, in_type: Sequence[tuple[core.AbstractValue, bool]] | None) -> lu.WrappedFun:
    """Each input's type came with whether it was explicit. Only dynamic shapes, which are gone, were not."""
    avals = None if in_type is None else tuple(aval for aval, _ in in_type)
    return lu.WrappedFun(f.f, f.f_transformed, f.transforms, f.stores, f.params, avals, f.debug_info)


def trace_to_jaxpr_dynamic2(
    fun: lu.WrappedFun, debug_info: object = None
) -> tuple[core.Jaxpr, tuple[tuple[core.AbstractValue, bool], ...], Consts]:
    jaxpr, out_avals, consts = _trace(fun, cast(Avals, fun.in_type))
    return jaxpr, tuple((aval, True) for aval in out_avals), consts


def _initial_style_open_jaxpr(
    fun: Function, in_tree: PyTreeDef, in_avals: Avals, name: object = None
) -> tuple[core.Jaxpr, Consts, PyTreeDef]:
    trees: list[PyTreeDef] = []

    def flat(*leaves: object) -> object:
        results, tree = jax.tree_util.tree_flatten(fun(*in_tree.unflatten(leaves)))
        trees.append(tree)
        return results

    jaxpr, _, consts = _trace(lu.wrap_init(flat, debug_info=NO_DEBUG_INFO), in_avals)
    return jaxpr, consts, trees[0]


def _initial_style_jaxpr(
    fun: Function, in_tree: PyTreeDef, in_avals: Avals, name: object = None
) -> tuple[core.Jaxpr, Consts, PyTreeDef]:
    jaxpr, consts, tree = _initial_style_open_jaxpr(fun, in_tree, in_avals)
    return views.new_closed(views.reopened(jaxpr, 0), ()), consts, tree


def _initial_style_jaxprs_with_common_consts(
    funs: Sequence[Function], in_tree: PyTreeDef, in_avals: Avals, name: object = None
) -> tuple[list[core.Jaxpr], Consts, tuple[PyTreeDef, ...]]:
    """Each jaxpr takes the constants of all of them, and uses its own."""
    traced = [_initial_style_jaxpr(fun, in_tree, in_avals) for fun in funs]
    consts = [const for _, own, _ in traced for const in own]
    avals = [*map(core.typeof, consts), *in_avals]

    def run(jaxpr: core.Jaxpr, own: slice, *args: object) -> object:
        return core.jaxpr_as_fun(jaxpr)(*args[own], *args[len(consts) :])

    jaxprs, start = [], 0
    for jaxpr, own, _ in traced:
        padded = functools.partial(run, jaxpr, slice(start, start := start + len(own)))
        jaxprs.append(_initial_style_jaxpr(padded, jax.tree_util.tree_structure(avals), avals)[0])
    return jaxprs, consts, tuple(tree for _, _, tree in traced)


def custom_derivative_jaxpr(fun: lu.WrappedFun, in_avals: Avals) -> tuple[core.Jaxpr, Consts]:
    jaxpr, _, consts = _trace(fun, in_avals)
    return jaxpr, consts


def debug_info(*args: object, **kwargs: object) -> None:
    """What it described only went into error messages."""


def vjp(
    traceable: lu.WrappedFun, primals: Sequence[object], has_aux: bool = False, reduce_axes: object = ()
) -> object:
    differentiate: Callable[..., tuple[object, ...]] = jax.vjp
    results, pull_back, *aux = differentiate(traceable.call_wrapped, *primals, has_aux=has_aux)

    def pull_back_flat(*cotangents: object) -> object:
        return cast(Function, pull_back)(list(cotangents) if isinstance(results, list) else cotangents)

    return results, pull_back_flat, *aux


tracing_debug_info = debug_info
