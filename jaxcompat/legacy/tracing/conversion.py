"""Turn today's jaxprs and operations into those that an older release would have made."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

from jax._src import core
from jax._src import linear_util as lu
from jax._src.named_sharding import UNSPECIFIED

from jaxcompat._history.versions import Version
from jaxcompat.legacy.tracing import calls, expansions, parameters, variables, views
from jaxcompat.legacy.tracing.parameters import NO_DEBUG_INFO, Operands, Params

_JAXPRS = (core.Jaxpr, vars(core).get("ClosedJaxpr", core.Jaxpr))
# The releases that ended each old form.
_JIT_IS_PJIT, _REMAT_TAKES_JAXPR = (0, 4, 4), (0, 3, 16)
_WITH_JAXPR = {
    calls.custom_jvp_call_p: ((0, 3, 17), calls.custom_jvp_call_jaxpr_p),
    calls.custom_vjp_call_p: ((0, 6, 1), calls.custom_vjp_call_jaxpr_p),
}
_GLOBAL_COUNTS, _PROMOTES_FIRST = (0, 4, 25), (0, 4, 32)
# JAX compiles a jaxpr once for each object, so an inner jaxpr must have the same view each time.
_inner: weakref.WeakKeyDictionary[core.Jaxpr, dict[tuple[Version, bool], core.Jaxpr]] = (
    weakref.WeakKeyDictionary()
)


class OldOperation(NamedTuple):
    primitive: core.Primitive
    params: Params
    # Operands that come before today's: a call took the constants of its jaxpr as arguments.
    constants: Sequence[object] = ()


def _inner_view(release: Version, is_closed: bool, value: object) -> object:
    if type(value) is tuple and value and isinstance(value[0], _JAXPRS):
        return tuple(_inner_view(release, is_closed, each) for each in value)
    if type(value) not in _JAXPRS:
        return value
    jaxpr = cast(core.Jaxpr, value)
    known = _inner.setdefault(jaxpr, {})
    if (release, is_closed) not in known:
        known[release, is_closed] = closed(release, jaxpr) if is_closed else opened(release, jaxpr, 0)
    return known[release, is_closed]


def _as_call(release: Version, primitive: calls.CallPrimitive, jaxpr: object, params: Params) -> OldOperation:
    view = _inner_view(release, False, jaxpr)
    return OldOperation(primitive, {**params, "call_jaxpr": view}, getattr(jaxpr, "consts", ()))


def operation(
    release: Version, primitive: core.Primitive, params: Mapping[str, object], operands: Operands
) -> OldOperation:
    old = parameters.as_of(release, primitive, params, operands)
    if primitive in calls.STAGED:
        return _as_call(release, calls.STAGED[primitive], old["call_jaxpr"], old)
    if primitive is core.closed_call_p and views.ARE_MERGED:
        return OldOperation(
            calls.closed_call_p, {"call_jaxpr": _inner_view(release, True, old["call_jaxpr"])}
        )
    if primitive is calls.remat_p and release < _REMAT_TAKES_JAXPR:
        jaxpr = old.pop("jaxpr")
        return _as_call(release, calls.remat_call_p, jaxpr, {**old, "concrete": False, "name": "remat"})
    if primitive is calls.jit_p and release < _JIT_IS_PJIT and not _places_arrays(old):
        body = cast(core.Jaxpr, old["jaxpr"])
        kept = ("name", "inline", "keep_unused")[: 2 if release < (0, 3, 10) else 3]
        donated = (False,) * (len(body.consts) + len(operands))
        others = {"backend": None, "device": None, "donated_invars": donated}
        return _as_call(release, calls.xla_call_p, body, {**others, **{name: old[name] for name in kept}})
    if (is_closed := primitive in views.HOLD_CLOSED) or primitive in views.HOLD_OPEN:
        old = {name: _inner_view(release, is_closed, value) for name, value in old.items()}
    changed, former = _WITH_JAXPR.get(primitive, ((), primitive))
    if release < changed:
        return OldOperation(former, {"fun_jaxpr": old.pop("call_jaxpr"), **old})
    return OldOperation(primitive, old)


def _places_arrays(params: Params) -> bool:
    shardings = (cast(Sequence[object], params[side]) for side in ("in_shardings", "out_shardings"))
    return any(each is not UNSPECIFIED for side in shardings for each in side)


def _literal(value: object) -> core.Literal:
    return core.Literal(value, core.typeof(value))


def _is_own_custom_jvp(primitive: core.Primitive, params: Params) -> bool:
    if primitive is not calls.custom_jvp_call_p:
        return False
    origin = cast(core.Jaxpr, params["call_jaxpr"]).jaxpr.debug_info.func_filename
    return origin is not None and origin.startswith(os.path.dirname(core.__file__))


def _as_python_scalar(atom: core.Atom) -> core.Atom:
    """Functions such as `logaddexp` promoted inside the call, so a Python scalar reached it as it was."""
    return (
        core.Literal(atom.val, atom.aval.update_weak_type(True)) if isinstance(atom, core.Literal) else atom
    )


def _flat(function: Callable[..., object], multiple_results: bool, *args: object) -> object:
    return function(*args) if multiple_results else [function(*args)]


def _convert(
    release: Version, jaxpr: core.Jaxpr, replaced: dict[core.Var, core.Atom], eqns: list[core.JaxprEqn]
) -> list[core.Atom]:
    """Append the old form of a jaxpr's equations to `eqns`, and return its outputs."""

    def read(atoms: Sequence[core.Atom]) -> list[core.Atom]:
        return [replaced.get(atom, atom) if isinstance(atom, core.Var) else atom for atom in atoms]

    for eqn in jaxpr.eqns:
        operands, primitive, params = read(eqn.invars), eqn.primitive, eqn.params
        if expansion := expansions.find(release, primitive, params):
            flat = functools.partial(_flat, expansion, primitive.multiple_results)
            avals = [operand.aval for operand in operands]
            with eqn.ctx.manager:
                inner, _, consts = calls.stock_trace(lu.wrap_init(flat, debug_info=NO_DEBUG_INFO), avals)
            inputs = dict(zip([*inner.constvars, *inner.invars], [*map(_literal, consts), *operands]))
            replaced.update(zip(eqn.outvars, _convert(release, inner, inputs, eqns)))
        else:
            if release < _PROMOTES_FIRST and _is_own_custom_jvp(primitive, params):
                operands = list(map(_as_python_scalar, operands))
            old = operation(release, primitive, params, operands)
            fields = (eqn.outvars[:], old.primitive, old.params, eqn.effects, eqn.source_info, eqn.ctx)
            eqns.append(views.Equation([*map(_literal, old.constants), *operands], *fields))
    return read(jaxpr.outvars)


def opened(release: Version, jaxpr: core.Jaxpr, constants: int) -> core.Jaxpr:
    """The `Jaxpr` of a release. Its first `constants` inputs are its `constvars`."""
    jaxpr = getattr(jaxpr, "jaxpr", jaxpr)
    eqns: list[core.JaxprEqn] = []
    outvars = _convert(release, jaxpr, {}, eqns)
    defined = [*jaxpr.invars, *jaxpr.constvars, *(variable for eqn in eqns for variable in eqn.outvars)]
    variables.number(defined, from_zero=release < _GLOBAL_COUNTS)
    return views.new_open(constants, jaxpr, outvars, eqns)


def closed(release: Version, jaxpr: core.Jaxpr) -> core.Jaxpr:
    """The `ClosedJaxpr` of a release."""
    return views.new_closed(opened(release, jaxpr, len(jaxpr.consts)), jaxpr.consts)
