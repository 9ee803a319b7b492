"""Give the custom_vjp rules in a shard_map the cotangents that `check_rep=True` gave them.

Without the check, each device holds a share of the cotangent of a replicated value, and the shares add up to
it. With the check each device held the whole. Both end in the same gradient, unless a rule of the user's
stands in between. So the shares are added up before such a rule, and dealt out again after it.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import jax
from jax import lax

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, PartitionSpec
from jaxcompat.legacy._wrapping import Function

# The mesh axes along which a value differs from device to device.
Varying = frozenset[Hashable]
# JAX gives type checkers no stable classes for these.
Jaxpr = Any
Equation = Any

_NONE: Varying = frozenset()
_REDUCTIONS = ("psum", "pmax", "pmin")
_Literal = find("jax._src.core:Literal")
# The public one would give old code's view of a jaxpr.
_make_jaxpr = find("jax._src.api:make_jaxpr")
_evaluate = find("jax._src.core:eval_jaxpr")
_broadcast_prefix = find("jax._src.tree_util:broadcast_prefix")
_leaves = jax.tree_util.tree_leaves


def with_replicated_cotangents(body: Function, in_specs: object) -> Function:
    @functools.wraps(body)
    def adjusted(*args: object) -> object:
        specs = _broadcast_prefix(in_specs, args, is_leaf=lambda spec: spec is None)
        arrays = [(leaf, spec) for leaf, spec in zip(_leaves(args), specs) if spec is not None]
        # An eager call is not being differentiated, and its body may look at the values.
        if arrays and all(type(leaf).__name__ == "ShardMapTracer" for leaf, _ in arrays):
            return body(*args)
        varying = {id(leaf): _mentioned(spec) for leaf, spec in arrays}
        return _run(lambda: body(*args), varying)[0]

    return adjusted


def _mentioned(spec: PartitionSpec) -> Varying:
    return frozenset(_leaves(tuple(spec)))


def _run(function: Function, varying: dict[int, Varying]) -> tuple[Any, list[Varying]]:
    """The result of `function`, and how its leaves vary, given the ids of the varying values that it uses."""
    closed, shapes = _make_jaxpr(function, return_shape=True)()
    jaxpr, results = _adjust(closed.jaxpr, [], [varying.get(id(value), _NONE) for value in closed.consts])
    return jax.tree.unflatten(jax.tree.structure(shapes), _evaluate(jaxpr, closed.consts)), results


def _adjust(
    closed: Jaxpr, inputs: Sequence[Varying], constants: Sequence[Varying] = ()
) -> tuple[Jaxpr, list[Varying]]:
    """The jaxpr with its rules adjusted (the very same one if it has none), and how its results vary."""
    jaxpr: Jaxpr = getattr(closed, "jaxpr", closed)
    known = dict([*zip(jaxpr.invars, inputs), *zip(jaxpr.constvars, constants)])

    def read(atoms: Sequence[object]) -> list[Varying]:
        return [_NONE if isinstance(atom, _Literal) else known.get(atom, _NONE) for atom in atoms]

    equations = []
    for equation in jaxpr.eqns:
        adjusted, results = _adjust_equation(equation, read(equation.invars))
        known.update(zip(equation.outvars, results))
        equations.append(adjusted)
    if any(after is not before for after, before in zip(equations, jaxpr.eqns)):
        changed = jaxpr.replace(eqns=equations)
        closed = changed if closed is jaxpr else closed.replace(jaxpr=changed)
    return closed, read(jaxpr.outvars)


def _adjust_equation(equation: Equation, inputs: list[Varying]) -> tuple[Equation, list[Varying]]:
    name, params = equation.primitive.name, equation.params
    if name in _REDUCTIONS and params["axis_index_groups"] is None:
        return equation, [each.difference(params["axes"]) for each in inputs]
    if name.startswith("custom_vjp_call"):
        results = _adjust(params.get("call_jaxpr") or params["fun_jaxpr"], inputs)[1]
        return _with_whole_cotangents(equation, inputs, results), results
    if name == "cond":
        branches, each_result = zip(*(_adjust(branch, inputs[1:]) for branch in params["branches"]))
        return _with(equation, "branches", branches), [inputs[0].union(*each) for each in zip(*each_result)]
    if name == "scan":
        return _adjust_scan(equation, inputs)
    for key in ("jaxpr", "call_jaxpr"):
        if key in params and name not in ("shard_map", "pallas_call") and _is_call(equation, params[key]):
            inner, results = _adjust(params[key], inputs)
            return _with(equation, key, inner), results
    # Collectives, and loops that hold some, name their axes in their effects.
    named = (effect.name for effect in equation.effects if type(effect).__name__ == "NamedAxisEffect")
    return equation, [_NONE.union(*inputs, named)] * len(equation.outvars)


def _is_call(equation: Equation, closed: Jaxpr) -> bool:
    jaxpr: Jaxpr = getattr(closed, "jaxpr", closed)
    return (len(jaxpr.invars), len(jaxpr.outvars)) == (len(equation.invars), len(equation.outvars))


def _with(equation: Equation, key: str, value: object) -> Equation:
    return (
        equation
        if value == equation.params[key]
        else equation.replace(params={**equation.params, key: value})
    )


def _adjust_scan(equation: Equation, inputs: list[Varying]) -> tuple[Equation, list[Varying]]:
    params = equation.params
    start, count = (
        map(len, params["ft_in"].unpack()[:2])
        if "ft_in" in params
        else (params["num_consts"], params["num_carry"])
    )
    while True:
        body, results = _adjust(params["jaxpr"], inputs)
        carry = [before | after for before, after in zip(inputs[start : start + count], results)]
        if carry == inputs[start : start + count]:
            return _with(equation, "jaxpr", body), [*carry, *results[count:]]
        inputs = [*inputs[:start], *carry, *inputs[start + count :]]


def _with_whole_cotangents(equation: Equation, inputs: list[Varying], results: list[Varying]) -> Equation:
    axes = jax.sharding.get_abstract_mesh().manual_axes
    if all(each.issuperset(axes) for each in (*inputs, *results)):
        return equation
    fixed = equation.params["num_consts"]
    residuals: list[Varying] = []

    def original(*values: Array) -> list[Array]:
        params = equation.primitive.get_bind_params(equation.params)
        functions, params = params if isinstance(params, tuple) else ((), params)
        return list(equation.primitive.bind(*functions, *values, **params))

    def forward(*values: Array) -> tuple[list[Array], object]:
        (outputs, pullback), varying = _run(
            lambda: jax.vjp(functools.partial(original, *values[:fixed]), *values[fixed:]),
            dict(zip(map(id, values), inputs)),
        )
        residuals[:] = varying[len(outputs) :]
        return outputs, pullback

    def backward(pullback: Function, shares: list[Array]) -> tuple[object, ...]:
        whole = [
            share if _is_float0(share) else lax.psum(share, tuple(axis for axis in axes if axis not in each))
            for share, each in zip(shares, results)
        ]
        known = dict([*zip(map(id, _leaves(pullback)), residuals), *zip(map(id, whole), results)])
        cotangents, varying = _run(lambda: pullback(whole), known)
        dealt = [
            None if _is_float0(value) else value / lax.psum(1, tuple(set(axes) - before - after))
            for value, before, after in zip(cotangents, inputs[fixed:], varying)
        ]
        return (*[None] * fixed, *dealt)

    adjusted = jax.custom_vjp(original)
    adjusted.defvjp(forward, backward)
    traced = _make_jaxpr(adjusted)(*(atom.aval for atom in equation.invars))
    (replacement,) = traced.jaxpr.eqns
    return equation.replace(primitive=replacement.primitive, params=replacement.params)


def _is_float0(value: Array) -> bool:
    return bool(value.dtype == jax.dtypes.float0)
