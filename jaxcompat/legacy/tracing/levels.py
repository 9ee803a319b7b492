"""`core.new_main`, and the traces that were ordered by level.

JAX used to hand an operation to the trace of its operand with the highest level. Today it hands every
operation to the current trace, which passes it on to its parent. So `new_main` makes a `_Dispatcher` current.
That gives the old trace those operations that involve its tracers, and passes the others on.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import jax
from jax._src import core
from jax._src import linear_util as lu
from jax._src.interpreters import batching
from jax._src.interpreters import partial_eval as pe

from jaxcompat.legacy import _gone
from jaxcompat.legacy.restored.core import cur_sublevel
from jaxcompat.legacy.tracing import traces
from jaxcompat.legacy.tracing.parameters import Operands, Params

Function = Callable[..., object]
# The releases that began to pass `symbolic_zeros` to a trace.
_SYMBOLIC_ZEROS = {"jvp": (0, 4, 5), "vjp": (0, 4, 9)}


class MainTrace:
    def __init__(self, level: int, trace_type: type[LevelTrace], **payload: object) -> None:
        self.level, self.trace_type, self.payload = level, trace_type, payload

    def __repr__(self) -> str:
        return f"MainTrace({self.level},{self.trace_type.__name__})"

    def with_cur_sublevel(self) -> LevelTrace:
        return self.trace_type(self, cur_sublevel(), **self.payload)

    def owns(self, value: object) -> bool:
        return isinstance(value, core.Tracer) and value._trace.main is self


class LevelTrace(traces.OldTrace):
    """A subclass says how a value becomes one of its tracers, in `pure`, `lift` and `sublift`."""

    __slots__ = ()
    # These hide JAX's properties of the same names, which cannot be set.
    main: MainTrace = None  # type: ignore[assignment]
    level = sublevel = 0
    pure: Function
    lift: Function

    def __init__(self, main: MainTrace, sublevel: int) -> None:
        vars(self).update(main=main, level=main.level, sublevel=sublevel)

    def sublift(self, tracer: object) -> object:
        return tracer

    def full_raise(self, x: object) -> object:
        if not isinstance(x, core.Tracer):
            return self.pure(x)
        if not self.main.owns(x):
            return self.lift(x)
        return self.sublift(x) if x._trace.sublevel < self.sublevel else x

    def process_call(
        self, primitive: core.Primitive, f: lu.WrappedFun, tracers: Operands, params: Params
    ) -> object:
        return f.call_wrapped(*tracers)


def _reentering(fun: lu.WrappedFun, main: MainTrace) -> lu.WrappedFun:
    """JAX may run `fun` under a new trace, where the tracers that it makes or closes over must still work."""

    def enter(f: Function, *args: object) -> object:
        with core.set_current_trace(_Dispatcher(main, core.trace_ctx.trace, is_dynamic=False)):
            return f(*args)

    return cast(lu.WrappedFun, lu.transformation2(enter, fun)())


def inside_all(fun: lu.WrappedFun) -> lu.WrappedFun:
    """`fun`, for a trace that ranks below all the old traces that are under way."""
    for trace in reversed(core.unsafe_get_trace_stack(core.trace_ctx.trace)):
        if isinstance(trace, _Dispatcher):
            fun = _reentering(fun, trace.old_main)
    return fun


class _Escapes:
    """The function of a call may return tracers that were not among its arguments.

    The old trace then takes them apart in a `post_process_*` method, and says how to wrap the call's results.
    """

    def __init__(self, main: MainTrace) -> None:
        self._main = main
        self._wrap: Function = list

    def caught(self, fun: lu.WrappedFun, method: str, before: Operands, *after: object) -> lu.WrappedFun:
        def unwrap(f: Callable[..., Operands], *args: object) -> object:
            results = f(*args)
            if not any(map(self._main.owns, results)) or not hasattr(self._main.trace_type, method):
                return results
            trace = self._main.with_cur_sublevel()
            values, self._wrap, *_ = getattr(trace, method)(
                *before, list(map(trace.full_raise, results)), *after
            )
            return list(values)

        return _reentering(lu.transformation2(unwrap, fun)(), self._main)

    def wrapped(self, results: object) -> object:
        return list(map(core.full_lower, cast(Operands, self._wrap(results))))


class _Dispatcher(core.Trace):
    processes_calls = True

    def __init__(self, main: MainTrace, parent_trace: core.Trace, is_dynamic: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.old_main, self.parent_trace, self._is_dynamic = main, parent_trace, is_dynamic
        self._release = main.trace_type._release

    def takes(self, args: Operands) -> bool:
        return self._is_dynamic or any(map(self.old_main.owns, args))

    def _hand_over(
        self, method: str, before: Operands, args: Operands, *after: object, **keywords: object
    ) -> object:
        # This stays the current trace, since a rule may apply operations to its own tracers.
        with core.set_current_trace(self):
            trace = self.old_main.with_cur_sublevel()
            result = getattr(trace, method)(*before, list(map(trace.full_raise, args)), *after, **keywords)
            is_multiple = cast(core.Primitive, before[0]).multiple_results
            return list(map(core.full_lower, result)) if is_multiple else core.full_lower(result)

    def _pass_on(self, primitive: core.Primitive, args: Operands, params: Params) -> object:
        return primitive.bind_with_trace(self.parent_trace, args, tuple(map(core.typeof, args)), params)

    def stage_value(self, val: object) -> object:
        return val if self.old_main.owns(val) else self.parent_trace.stage_value(val)

    def process_primitive(self, primitive: core.Primitive, args: Operands, params: Params, /) -> object:
        if not self.takes(args):
            return self._pass_on(primitive, args, params)

        def process(primitive: core.Primitive, args: Operands, params: Params) -> object:
            return self._hand_over("process_primitive", [primitive], args, params)

        return traces.process_as_of(self._release, self, process, primitive, args, params)

    def dispatch_call(
        self, primitive: core.Primitive, f: lu.WrappedFun, args: Operands, params: Params
    ) -> object:
        if self.takes(args):
            return self._hand_over("process_call", [primitive, f], args, params)
        escapes = _Escapes(self.old_main)
        f = escapes.caught(f, "post_process_call", [primitive], params)
        with core.set_current_trace(self.parent_trace):
            results = primitive.bind(f, *args, **params)
        return escapes.wrapped(results)

    def _hand_over_rule(
        self,
        kind: str,
        primitive: core.Primitive,
        functions: Sequence[lu.WrappedFun],
        args: Operands,
        params: Params,
    ) -> object:
        if self._release < _SYMBOLIC_ZEROS[kind] and not params["symbolic_zeros"]:
            del params["symbolic_zeros"]
        unnamed = [function.with_unknown_names() for function in functions]
        return self._hand_over(f"process_custom_{kind}_call", [primitive, *unnamed], args, **params)

    def process_custom_jvp_call(
        self,
        primitive: core.Primitive,
        fun: lu.WrappedFun,
        jvp: lu.WrappedFun,
        args: Operands,
        /,
        **params: object,
    ) -> object:
        if self.takes(args):
            return self._hand_over_rule("jvp", primitive, (fun, jvp), args, params)
        escapes = _Escapes(self.old_main)
        fun = escapes.caught(fun, "post_process_custom_jvp_call", [], False)
        jvp = escapes.caught(jvp, "post_process_custom_jvp_call", [], True)
        return escapes.wrapped(self._pass_on(primitive, args, {**params, "subfuns": (fun, jvp)}))

    def process_custom_vjp_call(
        self,
        primitive: core.Primitive,
        fun: lu.WrappedFun,
        fwd: lu.WrappedFun,
        bwd: lu.WrappedFun,
        args: Operands,
        /,
        **params: object,
    ) -> object:
        if self.takes(args):
            return self._hand_over_rule("vjp", primitive, (fun, fwd, bwd), args, params)
        escapes = _Escapes(self.old_main)
        fun = escapes.caught(fun, "post_process_custom_vjp_call", [], None)
        fwd = escapes.caught(fwd, "post_process_custom_vjp_call_fwd", [], params["out_trees"])
        functions = (fun, fwd, _reentering(bwd, self.old_main))
        return escapes.wrapped(self._pass_on(primitive, args, {**params, "subfuns": functions}))

    def process_shard_map(
        self, primitive: core.Primitive, fun: Function, args: Operands, **params: object
    ) -> object:
        if any(map(self.old_main.owns, args)):
            raise _gone.GoneError(
                f"{self.old_main.trace_type.__name__} cannot trace through pmap or shard_map, since "
                "JAX no longer calls process_map. Apply the transformation inside the mapped function."
            )
        return self._pass_on(primitive, args, {**params, "subfuns": (fun,)})


@contextlib.contextmanager
def new_main(trace_type: type[LevelTrace], dynamic: bool = False, **payload: object) -> Iterator[MainTrace]:
    parent = core.trace_ctx.trace
    main = MainTrace(len(core.unsafe_get_trace_stack(parent)), trace_type, **payload)
    if issubclass(trace_type, LevelTrace):
        with core.set_current_trace(_Dispatcher(main, parent, dynamic)):
            yield main
    elif trace_type is batching.BatchTrace:
        # `batch_subtrace` makes the trace, once it knows the size of the batch.
        yield main
    else:
        raise _gone.GoneError(
            f"jax.core.new_main cannot start a {trace_type.__name__}, since JAX's own traces no longer "
            "have levels. Use the public transformation, such as jax.jvp or jax.make_jaxpr."
        )


new_base_main = functools.partial(new_main, dynamic=True)


def find_top_trace(today: Function, xs: Operands) -> object:
    current = core.trace_ctx.trace
    if isinstance(current, _Dispatcher) and current.takes(jax.tree_util.tree_leaves(list(xs))):
        return current.old_main.with_cur_sublevel()
    return today(xs)


def raise_as_much_as_possible(value: object) -> object:
    """Make a value a tracer of each old trace that began inside its own, so that they all see it used."""
    inner: list[MainTrace] = []
    own = getattr(value, "_trace", None)
    for trace in reversed(core.unsafe_get_trace_stack(core.trace_ctx.trace)):
        if isinstance(trace, _Dispatcher) and not trace.old_main.owns(value):
            inner.append(trace.old_main)
        elif isinstance(trace, (_Dispatcher, pe.DynamicJaxprTrace)) or (own and trace.main is own.main):
            break
    for main in reversed(inner):
        value = main.with_cur_sublevel().full_raise(value)
    return value
