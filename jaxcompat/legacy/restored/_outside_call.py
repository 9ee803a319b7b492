"""The primitive behind host_callback. It keeps its order on each device, and any transformation may hold it.

JAX's own ordered callbacks each lack a part of that: `debug.callback` runs on one device only, and
`io_callback` is refused in `checkpoint` and in batched loops.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, Optional

import jax
import numpy as np
from jax import lax
from jax.interpreters import ad, batching, mlir

from jaxcompat._jax import context, era
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, DType, HostArray, Shape
from jaxcompat._patching.ledger import Depth, Patches

# The transformations that a tap has gone through, each with the batch axes if it is "batch".
Transforms = tuple[tuple[str, Optional[tuple[Optional[int], ...]]], ...]
# JAX gives type checkers no stable classes for these.
Aval = Any
Context = Any
Jaxpr = Any
Rule = Callable[..., object]

_core, _effects, _callback = map(find, ("jax._src:core", "jax._src:effects", "jax._src:callback"))
_register_lowering: Rule = mlir.register_lowering


class Request(NamedTuple):
    function: Callable[[Sequence[HostArray], Device, Transforms], Sequence[HostArray]]
    # None for a tap, whose results are its operands.
    results: tuple[tuple[Shape, DType], ...] | None
    # Which device sends, in a computation that the compiler spreads over several.
    device_index: int
    transforms: Transforms = ()

    def under(self, name: str, axes: tuple[int | None, ...] | None = None) -> Request:
        if self.results is not None:
            raise NotImplementedError(f"The {name} rule is implemented only for id_tap, not for call.")
        return self._replace(transforms=(*self.transforms, (name, axes)))


class _HostCallbackEffect(_effects.Effect):  # type: ignore[misc, name-defined]
    pass


_EFFECT = _HostCallbackEffect()
_KINDS = "ordered shardable_ordered lowerable control_flow_allowed remat_allowed custom_derivatives_allowed"
for _kind in _KINDS.split():
    getattr(_effects, f"{_kind}_effects").add_type(_HostCallbackEffect)

# The devices of the shard_map that is being lowered. Its mesh may be abstract.
_shard_map_devices: ContextVar[Sequence[Device]] = ContextVar("shard_map_devices")

outside_call_p = _core.Primitive("outside_call")
outside_call_p.multiple_results = True


def outside_call(operands: Sequence[object], request: Request) -> list[Array]:
    if _is_under_replicas():
        return _unordered_call(operands, request)
    if not _LOWERINGS.active:
        _LOWERINGS.start()
    return list(outside_call_p.bind(*operands, request=request))


def _is_under_replicas() -> bool:
    """Until JAX 0.8.0 pmap was not a shard_map, and refused every ordered effect."""
    has_replicas = not getattr(jax.config, "jax_pmap_shmap_merge", True)
    return has_replicas and bool(_core.unsafe_get_axis_names())


def _unordered_call(operands: Sequence[Any], request: Request) -> list[Array]:
    def receive(number: Array, *values: Array) -> list[HostArray]:
        device = jax.local_devices()[int(number) % jax.local_device_count()]
        return list(request.function([np.array(each) for each in values], device, request.transforms))

    shapes = [jax.ShapeDtypeStruct(*each) for each in request.results or ()]
    number = lax.axis_index(_core.unsafe_get_axis_names()[0])
    results = _callback.io_callback(receive, shapes, number, *lax.stop_gradient(operands))
    return list(operands if request.results is None else results)


def _run_now(*operands: Array, request: Request) -> list[Array]:
    jax.effects_barrier()
    arrays = [jax.numpy.asarray(operand) for operand in operands]
    device = min(era.devices_of(arrays[0]), key=lambda each: each.id) if arrays else context.device_in_use()
    results = request.function([np.asarray(array) for array in arrays], device, request.transforms)
    return arrays if request.results is None else [jax.numpy.array(result) for result in results]


def _result_types(*operands: Aval, request: Request) -> tuple[Sequence[Aval], set[object]]:
    results = request.results
    return operands if results is None else [_core.ShapedArray(*each) for each in results], {_EFFECT}


def _jvp(primals: Sequence[Array], tangents: object, *, request: Request) -> tuple[list[Array], object]:
    request.under("jvp")
    return outside_call(primals, request), tangents


def _transpose(cotangents: Sequence[Array], *operands: Array, request: Request) -> list[Array | None]:
    tapped = outside_call([ad.instantiate_zeros(each) for each in cotangents], request.under("transpose"))
    return [each if ad.is_undefined_primal(operand) else None for each, operand in zip(tapped, operands)]


def _batch(
    axis: object, operands: Sequence[Array], axes: Sequence[int | None], *, request: Request
) -> tuple[list[Array], Sequence[int | None]]:
    is_batched = any(each is not None for each in axes)
    return outside_call(operands, request.under("batch", tuple(axes)) if is_batched else request), axes


def _recompute(
    is_saveable: object, unknown: Sequence[bool], at_hand: Sequence[bool], equation: Jaxpr
) -> tuple[object, ...]:
    """Under `checkpoint` it runs again in the backward pass. JAX would save the results of any effect."""
    wanted = [
        each
        for each, is_there in zip(equation.invars, at_hand)
        if isinstance(each, _core.Var) and not is_there
    ]
    count = len(equation.outvars)
    return None if any(unknown) else equation, equation, [any(unknown)] * count, [True] * count, wanted


def _lower(ctx: Context, *operands: object, request: Request) -> Sequence[object]:
    place = ctx.module_context.axis_context
    mesh = getattr(place, "mesh", None)
    devices = list(place.device_assignment if mesh is None else _shard_map_devices.get())
    number_type = _core.ShapedArray((), np.dtype("int32"))
    (number,) = mlir.lower_fun(
        lambda: np.int32(request.device_index) if mesh is None else lax.axis_index(mesh.axis_names), False
    )(ctx.replace(primitive=None, avals_in=[], avals_out=[number_type]))

    def receive(number: HostArray, *values: HostArray) -> Sequence[HostArray]:
        # The values are views of buffers that the computation goes on to use again.
        return request.function([np.array(each) for each in values], devices[number], request.transforms)

    inputs, outputs = [number_type, *ctx.avals_in], [] if request.results is None else ctx.avals_out
    sender = None if mesh is not None else jax.sharding.SingleDeviceSharding(devices[request.device_index])
    results, token, _ = _callback.emit_python_callback(
        ctx.replace(avals_in=inputs, avals_out=outputs),
        receive,
        ctx.tokens_in.get(_EFFECT),
        [number, *operands],
        inputs,
        outputs,
        has_side_effect=True,
        sharding=_callback._callback_op_sharding(place, sender, outputs),
    )
    ctx.set_tokens_out(ctx.tokens_in.update_tokens(mlir.TokenSet({_EFFECT: token})))
    return operands if request.results is None else list(results)


outside_call_p.def_impl(_run_now)
outside_call_p.def_effectful_abstract_eval(_result_types)
ad.primitive_jvps[outside_call_p] = _jvp
ad.primitive_transposes[outside_call_p] = _transpose
batching.fancy_primitive_batchers[outside_call_p] = _batch
find("jax._src.interpreters.partial_eval:partial_eval_jaxpr_custom_rules")[outside_call_p] = _recompute
# A lowering holds the devices of its computation, so the next computation cannot use it again.
_has_cache = "cacheable" in inspect.signature(_register_lowering).parameters
_register_lowering(outside_call_p, _lower, **({"cacheable": False} if _has_cache else {}))
find("jax._src.dispatch:prim_requires_devices_during_lowering").add(outside_call_p)


def _batched_loop(
    *operands: Array, cond_jaxpr: Jaxpr, body_jaxpr: Jaxpr, cond_nconsts: int, body_nconsts: int
) -> list[Array]:
    """A while_loop with a condition for each row, as a loop with one condition."""
    constants, start = operands[: cond_nconsts + body_nconsts], operands[cond_nconsts + body_nconsts :]
    test = functools.partial(_core.jaxpr_as_fun(cond_jaxpr), *constants[:cond_nconsts])
    advance = functools.partial(_core.jaxpr_as_fun(body_jaxpr), *constants[cond_nconsts:])

    def step(state: tuple[Array, list[Array]]) -> tuple[Array, list[Array]]:
        running, before = state
        after = [
            lax.select(lax.broadcast_in_dim(running, old.shape, range(running.ndim)), new, old)
            for new, old in zip(advance(*before), before)
        ]
        return test(*after)[0], after

    return lax.while_loop(lambda state: state[0].any(), step, (test(*start)[0], list(start)))[1]


def _lower_while(stock: Rule, ctx: Context, *operands: object, **params: Any) -> object:
    """Given an ordered effect, JAX goes on stepping the rows that have finished, or refuses the loop."""
    condition = params["cond_jaxpr"]
    is_ours = condition.out_avals[0].shape and _EFFECT in condition.effects | params["body_jaxpr"].effects
    return (mlir.lower_fun(_batched_loop) if is_ours else stock)(ctx, *operands, **params)


def _lower_shard_map(stock: Rule, ctx: Context, *operands: object, **params: Any) -> object:
    devices = getattr(ctx.module_context.axis_context, "device_assignment", None)
    before = _shard_map_devices.set(devices or _shard_map_devices.get(()))
    try:
        return stock(ctx, *operands, **params)
    finally:
        _shard_map_devices.reset(before)


def _wrap_lowerings(patches: Patches) -> None:
    rules = find("jax._src.interpreters.mlir:_lowerings")
    shard_map_p = find("jax._src.shard_map:shard_map_p", "jax.experimental.shard_map:shard_map_p")
    for primitive, lower in ((lax.while_p, _lower_while), (shard_map_p, _lower_shard_map)):
        stock = rules[primitive]
        patches.on_stop(functools.partial(rules.__setitem__, primitive, stock))
        _register_lowering(primitive, functools.partial(lower, getattr(stock, "rule", stock)))


_LOWERINGS = Patches(Depth.LEGACY, _wrap_lowerings)
