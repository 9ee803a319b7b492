"""Call primitives, which took a Python function as their first operand. Today's take a jaxpr."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from jax._src import core
from jax._src import linear_util as lu
from jax._src.interpreters import ad, batching, mlir
from jax._src.interpreters import partial_eval as pe
from jax._src.named_sharding import UNSPECIFIED

from jaxcompat._base.callers import warn_user
from jaxcompat._jax.probe import find
from jaxcompat.legacy.tracing import views
from jaxcompat.legacy.tracing.parameters import NO_DEBUG_INFO, Params, primitive_named
from jaxcompat.legacy.tracing.views import FormerPrimitive, Operation

jit_p, remat_p = primitive_named("jit"), primitive_named("remat")
custom_jvp_call_p, custom_vjp_call_p = primitive_named("custom_jvp_call"), primitive_named("custom_vjp_call")
# JAX's own functions, taken before the wrappers that serve old code are put under their names.
stock_trace = pe.trace_to_jaxpr_dynamic
stock_prune: Callable[..., tuple[core.Jaxpr, list[bool]]] = pe.dce_jaxpr
_stock_bind_params: dict[core.Primitive, Callable[[Params], Params]] = {
    each: each.get_bind_params for each in (custom_jvp_call_p, custom_vjp_call_p)
}
# Under these alone a call makes no difference, and its function may branch on its arguments.
_EAGER = (core.EvalTrace, ad.JVPTrace, ad.LinearizeTrace, batching.BatchTrace)
# For each primitive that stands for a call primitive in today's jaxprs, that call primitive.
STAGED: dict[core.Primitive, CallPrimitive] = {}
# The rules that a library could give its call primitive, with the traces under which each would be needed.
_RULES: tuple[tuple[str, Mapping[core.Primitive, object], tuple[type, ...]], ...] = (
    ("lowering", mlir._lowerings, (pe.DynamicJaxprTrace,)),
    ("transpose", ad.primitive_transposes, (ad.JVPTrace, ad.LinearizeTrace, pe.DynamicJaxprTrace)),
)
_warned: set[tuple[core.Primitive, str]] = set()


def _is_own(rule: object) -> bool:
    """Whether a library wrote a rule itself, and did not just name one of JAX's."""
    function = getattr(rule, "rule", rule)
    while isinstance(function, functools.partial):
        function = function.func
    return function is not None and not str(function.__module__).startswith(("jax.", "jaxcompat."))


def as_function(jaxpr: core.Jaxpr) -> lu.WrappedFun:
    return lu.wrap_init(
        functools.partial(core.eval_jaxpr, jaxpr, getattr(jaxpr, "consts", ())), debug_info=NO_DEBUG_INFO
    )


def _closed(jaxpr: object) -> core.Jaxpr:
    opened = cast(core.Jaxpr, views.plain(jaxpr))
    return opened if views.ARE_MERGED else pe.close_jaxpr(opened)


def call_impl(f: lu.WrappedFun, *args: object, **params: object) -> object:
    return f.call_wrapped(*args)


class CallPrimitive(FormerPrimitive):
    call_primitive = True

    def bind(self, fun: lu.WrappedFun, *args: object, **params: object) -> object:  # type: ignore[override]
        trace = core.trace_ctx.trace
        if getattr(trace, "processes_calls", False):
            return trace.dispatch_call(self, fun, args, params)
        self._warn_of_own_rules(trace)
        if self._runs_directly(trace, params):
            return self.impl(fun, *args, **params)
        jaxpr, _, consts = stock_trace(fun.with_unknown_names(), list(map(core.typeof, args)))
        primitive, params = views.today(self, {**params, "call_jaxpr": pe.convert_constvars_jaxpr(jaxpr)})
        return primitive.bind(*consts, *args, **params)

    def _warn_of_own_rules(self, trace: core.Trace) -> None:
        """Such rules worked on JAX's internals, and nearly all of them only asked for a plain call."""
        traces = core.unsafe_get_trace_stack(trace)
        for kind, rules, users in _RULES:
            is_due = any(isinstance(each, users) for each in traces)
            if is_due and _is_own(rules.get(self)) and (self, kind) not in _warned:
                _warned.add((self, kind))
                warn_user(
                    f"The {kind} rule of the call primitive {self.name!r} will not be used. JAX no longer "
                    "has such rules, so jaxcompat compiles and differentiates it as a plain call.",
                    UserWarning,
                )

    def _runs_directly(self, trace: core.Trace, params: Params) -> bool:
        return all(isinstance(each, _EAGER) for each in core.unsafe_get_trace_stack(trace))

    def impl(self, f: lu.WrappedFun, *args: object, **params: object) -> object:
        return f.call_wrapped(*args)

    def get_bind_params(self, params: Params) -> tuple[list[lu.WrappedFun], Params]:
        others = dict(params)
        return [as_function(cast(core.Jaxpr, others.pop("call_jaxpr")))], others

    @functools.cached_property
    def _staged(self) -> core.Primitive:
        create = find("jax._src.lax.eval_jaxpr:create_call_primitive")
        if create is None:
            return core.closed_call_p
        staged: core.Primitive = create(self.name)
        STAGED[staged] = self
        return staged

    def successor(self, params: Params) -> Operation:
        return self._staged, {**params, "call_jaxpr": _closed(params["call_jaxpr"])}


class _ClosedCall(CallPrimitive):
    def successor(self, params: Params) -> Operation:
        return core.closed_call_p, {"call_jaxpr": views.plain(params["call_jaxpr"])}


class _XlaCall(CallPrimitive):
    def _runs_directly(self, trace: core.Trace, params: Params) -> bool:
        return bool(params.get("inline")) or super()._runs_directly(trace, params)

    def successor(self, params: Params) -> Operation:
        jaxpr = _closed(params["call_jaxpr"])
        inputs, outputs = len(jaxpr.in_avals), len(jaxpr.out_avals)
        return jit_p, {
            "jaxpr": jaxpr,
            "in_shardings": (UNSPECIFIED,) * inputs,
            "out_shardings": (UNSPECIFIED,) * outputs,
            "resource_env": None,
            "donated_invars": (False,) * inputs,
            "name": params.get("name", "call"),
            "keep_unused": params.get("keep_unused", False),
            "inline": bool(params.get("inline")),
        }


class _RematCall(CallPrimitive):
    def _runs_directly(self, trace: core.Trace, params: Params) -> bool:
        return bool(params.get("concrete")) and super()._runs_directly(trace, params)

    def successor(self, params: Params) -> Operation:
        defaults: Params = {"prevent_cse": True, "differentiated": False, "policy": None}
        kept = {name: params.get(name, default) for name, default in defaults.items()}
        return remat_p, {"jaxpr": params["call_jaxpr"], **kept}


class _WithJaxpr(FormerPrimitive):
    """The form that a call with a custom derivative had in a jaxpr. It was bound without functions."""

    def __init__(self, today: core.Primitive) -> None:
        super().__init__(f"{today.name}_jaxpr")
        self._today = today

    def successor(self, params: Params) -> Operation:
        return self._today, {"call_jaxpr": params.pop("fun_jaxpr"), **params}

    def bind(self, *args: object, **params: object) -> object:
        primitive, params = views.today(self, params)
        return primitive.bind(*args, **_stock_bind_params[primitive](params))

    impl = bind


def extract_call_jaxpr(primitive: core.Primitive, params: Params) -> tuple[object, Params]:
    if not isinstance(primitive, CallPrimitive):
        return None, params
    others = dict(params)
    return others.pop("call_jaxpr"), others


def with_functions(args: Sequence[object], params: Params) -> tuple[Sequence[object], Params]:
    """Functions used to come before the operands of `bind`, and are a parameter now."""
    count = next((i for i, arg in enumerate(args) if not isinstance(arg, lu.WrappedFun)), len(args))
    return (args[count:], {**params, "subfuns": tuple(args[:count])}) if count else (args, params)


call_p, named_call_p = CallPrimitive("call"), CallPrimitive("named_call")
xla_call_p, remat_call_p = _XlaCall("xla_call"), _RematCall("remat_call")
custom_jvp_call_jaxpr_p, custom_vjp_call_jaxpr_p = (
    _WithJaxpr(custom_jvp_call_p),
    _WithJaxpr(custom_vjp_call_p),
)
closed_call_p = _ClosedCall("closed_call")
