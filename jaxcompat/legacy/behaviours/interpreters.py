"""The old signatures of the functions that the rules of primitives are written with."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Generator, Hashable, Sequence
from typing import cast

import jax
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array
from jaxcompat.legacy import _callers, _members, tracing
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

if tracing.is_supported():
    from jax._src import ad_util, core
    from jax._src import linear_util as lu
    from jax._src.interpreters import ad, batching
    from jax._src.interpreters import partial_eval as pe

    from jaxcompat.legacy.tracing import levels, views
    from jaxcompat.legacy.tracing.parameters import NO_DEBUG_INFO

Dims = Sequence["int | None"]
# The private module, and the public one that exports its functions.
_HOMES = {
    **{name: (f"jax._src.{name}", f"jax.extend.{name}") for name in ("core", "linear_util")},
    **{
        name: (f"jax._src.interpreters.{name}", f"jax.interpreters.{name}")
        for name in ("ad", "batching", "partial_eval")
    },
}


def _replace(
    restore: Restorer, dotted: str, adapter: Function, when: Function | None = None, reports: bool = True
) -> None:
    """Under the public name and the private one. JAX's own calls of the latter stay as they are."""
    home, _, name = dotted.partition(".")
    private, public = _HOMES[home]
    restore.replace_exported(sys.modules[private], public, name, adapter, when, reports)


@tracing.if_supported
def debug_info(restore: Restorer) -> None:
    def wrap_init(today: Function, f: Function, params: object = None, debug_info: object = None) -> object:
        return today(f, params, debug_info=debug_info or NO_DEBUG_INFO)

    def abstract_eval_fun(
        today: Function, *args: object, debug_info: object = None, **params: object
    ) -> object:
        return today(*args, debug_info=debug_info or NO_DEBUG_INFO, **params)

    def trace(
        today: Function, fun: object, in_avals: object, debug_info: object = None, **options: object
    ) -> object:
        return today(fun, in_avals, **options)

    _replace(restore, "linear_util.wrap_init", wrap_init, lambda *args, **kwargs: "debug_info" not in kwargs)
    _replace(
        restore,
        "partial_eval.abstract_eval_fun",
        abstract_eval_fun,
        lambda *args, **kwargs: not kwargs.get("debug_info"),
    )
    _replace(
        restore,
        "partial_eval.trace_to_jaxpr_dynamic",
        trace,
        lambda *args, **kwargs: len(args) > 2 or "debug_info" in kwargs,
    )


@tracing.if_supported
def tracked_attributes(restore: Restorer) -> None:
    restore.replace_method(
        find("jax._src.interpreters:partial_eval"),
        "trace_to_jaxpr_dynamic",
        lambda today, *args, **kwargs: (*today(*args, **kwargs), []),
        when=lambda *args, **kwargs: (_callers.release() or ()) >= (0, 4, 24),
    )


def _run(steps: Generator[object, object, None], f: Function) -> object:
    try:
        args, kwargs = cast("tuple[Arguments, Keywords]", next(steps))
        return steps.send(f(*args, **kwargs))
    finally:
        # A transformation may hold a trace open in a `with` block, which must end if `f` fails.
        steps.close()


Steps = Callable[..., Generator[object, object, None]]


@functools.lru_cache(maxsize=1024)
def _closing(steps: Steps, has_aux: bool) -> Function:
    def transform(f: Function, *args: object, **kwargs: object) -> object:
        return _run(steps(*args, **kwargs), f)

    def transform_with_aux(f: Function, store: lu.Store, *args: object, **kwargs: object) -> object:
        result, aux = cast("tuple[object, object]", _run(steps(*args, **kwargs), f))
        store.store(aux)
        return result

    return transform_with_aux if has_aux else transform


@tracing.if_supported
def wrapped_by_hand(restore: Restorer) -> None:
    def __init__(
        today: Function,
        self: lu.WrappedFun,
        f: Function,
        transforms: Sequence[tuple[Function, Arguments]],
        stores: Sequence[lu.Store | None],
        params: Sequence[tuple[str, Hashable]],
        in_type: object = None,
        debug_info: object = None,
    ) -> None:
        made = lu.wrap_init(f, dict(params), debug_info=NO_DEBUG_INFO)
        for (transform, static), store in reversed(list(zip(transforms, stores))):
            made = made.wrap(transform, static, store)
        today(self, f, made.f_transformed, made.transforms, made.stores, made.params, None, NO_DEBUG_INFO)

    def retry(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        is_old = len(args) > 2 and isinstance(args[2], tuple)
        return functools.partial(cast(Function, __init__), today, *args, **kwargs) if is_old else None

    restore.retry_method(lu.WrappedFun, "__init__", retry)


@tracing.if_supported
def transformations_close(restore: Restorer) -> None:
    def transformation(today: Function, steps: Steps, *args: object) -> object:
        return functools.wraps(steps)(lu.transformation2(_closing(steps, False), *args))

    def transformation_with_aux(today: Function, steps: Steps, *args: object) -> object:
        return functools.wraps(steps)(lu.transformation_with_aux2(_closing(steps, True), *args))

    _replace(restore, "linear_util.transformation", transformation, reports=False)
    _replace(restore, "linear_util.transformation_with_aux", transformation_with_aux, reports=False)


def _axis(name: Hashable, size: int, spmd_name: object = None) -> batching.AxisData:
    return batching.AxisData(core.no_axis_name if name is None else name, size, spmd_name, None)


def _batch_size(values: Sequence[object], dims: Dims) -> int:
    return next((np.shape(cast(Array, x))[dim] for x, dim in zip(values, dims) if dim is not None), 1)


def _in_batch(
    f: Function, store: lu.Store, main: levels.MainTrace, dims: Dims | Callable[[], Dims], *values: object
) -> object:
    dims = dims() if callable(dims) else dims
    axis = _axis(main.payload.get("axis_name"), _batch_size(values, dims))
    batched, out_dims = batching.batch_subtrace(
        lu.wrap_init(f, debug_info=NO_DEBUG_INFO), core.TraceTag(), axis, dims
    )
    results = batched.call_wrapped(*values)
    store.store(out_dims())
    return results


@tracing.if_supported
def batching_axis(restore: Restorer) -> None:
    """An axis was a name and a size, and a `MainTrace` stood for the batch."""

    def batch_jaxpr(
        today: Function,
        jaxpr: object,
        axis_size: int,
        inputs: object = None,
        outputs: object = None,
        axis_name: Hashable = None,
        *others: object,
        **keywords: object,
    ) -> object:
        inputs = keywords.get("in_batched", keywords.get("in_axes", inputs))
        outputs = keywords.get("instantiate", keywords.get("out_axes_dest", outputs))
        spmd_name = others[0] if len(others) == 2 else keywords.get("spmd_axis_name")
        return today(jaxpr, _axis(axis_name, axis_size, spmd_name), inputs, outputs)

    def batch(
        today: Function,
        fun: lu.WrappedFun,
        axis_name: Hashable,
        axis_size: int | None,
        in_dims: Dims | Callable[[], Dims],
        out_dim_dests: object,
        main_type: object = None,
        spmd_axis_name: object = None,
    ) -> lu.WrappedFun:
        def batched(f: Function, *values: object) -> object:
            dims = in_dims() if callable(in_dims) else in_dims
            axis = _axis(
                axis_name, _batch_size(values, dims) if axis_size is None else axis_size, spmd_axis_name
            )
            found = today(lu.wrap_init(f, debug_info=NO_DEBUG_INFO), axis, dims, out_dim_dests)
            # The newest JAX takes and gives plain functions.
            run = (
                found.call_wrapped
                if isinstance(found, lu.WrappedFun)
                else today(f, axis, dims, out_dim_dests)
            )
            return cast(Callable[..., Arguments], run)(*values)[0]

        return cast(lu.WrappedFun, lu.transformation2(batched, fun)())

    def lacks_axis(*args: object, **kwargs: object) -> bool:
        return not any(isinstance(each, batching.AxisData) for each in (*args, *kwargs.values()))

    _replace(
        restore,
        "batching.batch_subtrace",
        lambda today, *args: lu.transformation_with_aux2(_in_batch, *args)(),
        lacks_axis,
    )
    _replace(restore, "batching.batch", batch, lacks_axis)
    _replace(restore, "batching.batch_jaxpr", batch_jaxpr, lacks_axis)
    _replace(restore, "batching.batch_jaxpr_axes", batch_jaxpr, lacks_axis)


@tracing.if_supported
def batching_helpers(restore: Restorer) -> None:
    def matchaxis(today: Function, *args: object, **kwargs: object) -> object:
        flags = args[-1:] if isinstance(args[-1], bool) else ()
        *axis, source, destination, x = args[: len(args) - len(flags)]
        name, size = (None, *axis) if len(axis) == 1 else axis[:2]
        return today(_axis(name, cast(int, size)), source, destination, x, *flags, **kwargs)

    def rule_of(table: object, primitive: core.Primitive) -> Function:
        rule = batching.fancy_primitive_batchers[primitive]
        return lambda values, dims, **params: rule(
            _axis(None, _batch_size(values, dims)), values, dims, **views.today(primitive, params, values)[1]
        )

    def get(table: object, primitive: core.Primitive, default: object = None) -> object:
        return rule_of(table, primitive) if primitive in batching.fancy_primitive_batchers else default

    _replace(
        restore,
        "batching.matchaxis",
        matchaxis,
        lambda first, *args, **kwargs: not isinstance(first, batching.AxisData),
    )
    _replace(
        restore,
        "batching.broadcast",
        lambda today, *args, **kwargs: today(*args, **kwargs, mesh_axis=None),
        lambda *args, **kwargs: len(args) + len(kwargs) == 3,
    )
    _replace(
        restore,
        "batching.defreducer",
        lambda today, primitive, identity: today(primitive),
        lambda *args: len(args) == 2,
    )
    _replace(
        restore,
        "core.unmapped_aval",
        lambda today, size, axis_name, axis, aval: today(size, axis, aval),
        lambda *args, **kwargs: len(args) == 4 and isinstance(args[3], core.AbstractValue),
    )
    table = type(batching.primitive_batchers)
    _members.add_attribute(restore, table, "__getitem__", rule_of)
    _members.add_attribute(restore, table, "get", get)
    _members.add_attribute(
        restore, table, "__contains__", lambda _, primitive: primitive in batching.fancy_primitive_batchers
    )


def _jvp(
    f: Function, store: lu.Store, has_aux: bool, instantiate: object, primals: Arguments, tangents: Arguments
) -> tuple[list[object], list[object]]:
    trees = find("jax._src:flattree", "jax._src.tree_util:FlatTree")

    def nodes(values: Arguments) -> object:
        return trees.flatten(tuple(values), is_leaf=lambda value: isinstance(value, ad_util.Zero))

    results, derivatives, *aux = ad.jvp(f, nodes(primals), nodes(tangents), has_aux, instantiate)
    store.store(aux[0] if has_aux else None)
    return list(results), list(derivatives)


@tracing.if_supported
def jvp_of_wrapped(restore: Restorer) -> None:
    def jvp(
        today: Function,
        fun: lu.WrappedFun,
        has_aux: bool = False,
        instantiate: object = True,
        transform_stack: bool = True,
    ) -> object:
        chosen = tuple(instantiate) if isinstance(instantiate, list) else instantiate
        transformed, aux = lu.transformation_with_aux2(_jvp, fun, has_aux, chosen)()
        return (transformed, aux) if has_aux else transformed

    def linearize(today: Function, fun: lu.WrappedFun, *primals: object, has_aux: bool = False) -> object:
        transformed, aux = lu.transformation_with_aux2(_jvp, fun, has_aux, True)()

        def flat(*values: object) -> list[object]:
            results, derivatives = transformed.call_wrapped(values[: len(primals)], values[len(primals) :])
            return [*results, *derivatives]

        known = [pe.PartialVal.known(primal) for primal in primals]
        unknown = [pe.PartialVal.unknown(core.typeof(primal).to_tangent_aval()) for primal in primals]
        jaxpr, outputs, consts = pe.trace_to_jaxpr_nounits(
            lu.wrap_init(flat, debug_info=NO_DEBUG_INFO), known + unknown
        )
        half = len(outputs) // 2
        return (
            [output.get_known() for output in outputs[:half]],
            outputs[half:],
            jaxpr,
            consts,
            *[aux()][:has_aux],
        )

    def is_wrapped(fun: object, *args: object, **kwargs: object) -> bool:
        return isinstance(fun, lu.WrappedFun)

    if restore.change.changed <= _callers.RUNNING:
        _replace(restore, "ad.jvp", jvp, is_wrapped)
        _replace(restore, "ad.linearize", linearize, is_wrapped)


@tracing.if_supported
def backward_pass(restore: Restorer) -> None:
    def adapter(today: Function, jaxpr: object, *args: object) -> object:
        *options, consts, primals, cotangents = args
        return today(jaxpr, len(options) == 2 and options[1], consts, primals, cotangents)

    _replace(
        restore,
        "ad.backward_pass",
        adapter,
        lambda *args, **kwargs: len(args) > 3 and not isinstance(args[1], bool),
    )


@tracing.if_supported
def zero_from_value(restore: Restorer) -> None:
    for name in ("from_value", "from_primal_value"):
        zero = staticmethod(lambda value: ad_util.Zero(jax.typeof(value).to_tangent_aval()))
        _members.add_attribute(restore, ad_util.Zero, name, zero)
