"""What the `Trace` and `Tracer` subclasses of old code inherit, beside JAX's classes of those names."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, cast

from jax import lax
from jax._src import core
from jax._src import linear_util as lu

from jaxcompat._history.versions import Version
from jaxcompat.legacy.tracing import calls, conversion, expansions, views
from jaxcompat.legacy.tracing.parameters import Operands, Params

if TYPE_CHECKING:
    from typing_extensions import Self

Process = Callable[[core.Primitive, Operands, Params], object]


def process_as_of(
    release: Version,
    trace: core.Trace,
    process: Process,
    primitive: core.Primitive,
    args: Operands,
    params: Params,
) -> object:
    """Give `process` one of today's operations in the form that a release had. `trace` is the current one."""
    if expansion := expansions.find(release, primitive, params):
        with core.set_current_trace(trace):
            return expansion(*args)
    old = conversion.operation(release, primitive, params, args)
    if isinstance(old.primitive, calls.CallPrimitive):
        [function], others = old.primitive.get_bind_params(old.params)
        with core.set_current_trace(trace):
            return old.primitive.bind(function, *old.constants, *args, **others)
    return process(old.primitive, args, old.params)


class OldTracer(core.Tracer):  # type: ignore[type-arg]
    """A subclass computed its own `aval`, where today it hands one to `__init__`."""

    __slots__ = ()

    def __init__(self, trace: core.Trace, aval: core.AbstractValue | None = None) -> None:
        self._trace = trace
        if aval is not None:
            self.aval = aval


class OldTrace(core.Trace):
    __slots__ = ()
    # The JAX release of the package that defines the subclass.
    _release: ClassVar[Version]

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        # A subclass did not have to call `__init__`.
        trace = object.__new__(cls)
        core.Trace.__init__(trace)
        return trace

    def process_call(
        self, primitive: core.Primitive, f: lu.WrappedFun, tracers: Operands, params: Params
    ) -> object:
        with core.set_current_trace(self):
            return f.call_wrapped(*tracers)


class ContextTrace(OldTrace):
    """For traces that are made current with `set_current_trace`, as today's are."""

    __slots__ = ()
    processes_calls = True

    def stage_value(self, val: object) -> object:
        if isinstance(val, core.Tracer):
            return val
        aval = core.typeof(val)
        params = {"new_dtype": aval.dtype, "weak_type": aval.weak_type, "sharding": None}
        return cast(Process, self.process_primitive)(lax.convert_element_type_p, [val], params)

    def dispatch_call(
        self, primitive: core.Primitive, f: lu.WrappedFun, args: Operands, params: Params
    ) -> object:
        with core.take_current_trace():
            return self.process_call(primitive, f, args, params)


def given_old_operations(method: Callable[..., object]) -> Callable[..., object]:
    """Wrap a `ContextTrace`'s `process_primitive`. A subclass may call it with an old operation."""

    @functools.wraps(method)
    def process_primitive(
        self: ContextTrace, primitive: core.Primitive, args: Operands, params: Params
    ) -> object:
        process = cast(Process, functools.partial(method, self))
        primitive, params = views.today(primitive, params, args)
        return process_as_of(self._release, self, process, primitive, args, params)

    return process_primitive
