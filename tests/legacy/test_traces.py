"""Transformations that old libraries wrote with their own `Trace`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.legacy.releases import linear_util, written_for

WITH_LEVELS = ("0.2.28", "0.3.17", "0.4.13", "0.4.30")
close = functools.partial(np.testing.assert_allclose, rtol=1e-5)


def cosine_for_sine():
    """A transformation that turns each sine of its argument into a cosine, and the names that it has met."""
    from jax import core

    lu, seen = linear_util(), []

    class Tracer(core.Tracer):
        def __init__(self, trace, value):
            super().__init__(trace)
            self.value = value

        aval = property(lambda self: core.get_aval(self.value))

        def full_lower(self):
            return self

    @lu.transformation
    def inside(main, *values):
        trace = main.with_cur_sublevel()
        results = yield [Tracer(trace, value) for value in values], {}
        yield [trace.full_raise(result).value for result in results]

    @lu.transformation
    def outside(*values):
        with core.new_main(Trace) as main:
            results = yield (main, *values), {}
        yield results

    def transform(function):
        flat = lu.wrap_init(lambda *args: jax.tree_util.tree_leaves(function(*args)))
        return outside(inside(flat)).call_wrapped

    class Trace(core.Trace):
        def pure(self, value):
            return Tracer(self, value)

        lift = pure

        def sublift(self, tracer):
            return Tracer(self, tracer.value)

        def process_primitive(self, primitive, tracers, params):
            seen.append(primitive.name)
            values = [tracer.value for tracer in tracers]
            if primitive.name == "pjit":
                results = transform(core.jaxpr_as_fun(params["jaxpr"]))(*values)
            else:
                results = (lax.cos_p if primitive is lax.sin_p else primitive).bind(*values, **params)
            return list(map(self.pure, results)) if primitive.multiple_results else self.pure(results)

        def process_call(self, primitive, function, tracers, params):
            seen.append(primitive.name)
            results = primitive.bind(inside(function, self.main), *(t.value for t in tracers), **params)
            return list(map(self.pure, results))

        def post_process_call(self, primitive, tracers, params):
            main = self.main
            return [t.value for t in tracers], lambda values: list(map(main.with_cur_sublevel().pure, values))

        def process_custom_jvp_call(self, primitive, function, jvp, tracers, **options):
            rules = inside(function, self.main), inside(jvp, self.main)
            return list(map(self.pure, primitive.bind(*rules, *(t.value for t in tracers), **options)))

    return lambda function: lambda x: transform(function)(x)[0], seen


@written_for(*WITH_LEVELS)
def test_a_trace_composes_with_jax_on_either_side():
    swap, _ = cosine_for_sine()

    def function(x):
        return jax.jit(jnp.sin)(x) * x

    x = jnp.float32(0.5)
    close(swap(function)(x), np.cos(x) * x)
    close(jax.jit(jax.grad(swap(function)))(x), np.cos(x) - np.sin(x) * x)
    close(jax.vmap(swap(function))(jnp.stack([x, x])), [np.cos(x) * x] * 2)
    close(swap(jax.vmap(function))(jnp.stack([x, x])), [np.cos(x) * x] * 2)
    close(swap(jax.grad(function))(x), np.cos(x) + np.cos(x) * x)


@written_for(*WITH_LEVELS)
def test_a_trace_gets_only_operations_on_its_own_tracers():
    swap, seen = cosine_for_sine()
    close(swap(lambda x: lax.mul(lax.sin(x), lax.sin(2.0)))(1.0), np.cos(1) * np.sin(2))
    assert seen == ["sin", "mul"]
    close(
        swap(lambda x: lax.add(lax.sin(x), swap(lambda y: lax.mul(lax.sin(y), x))(2.0)))(1.0),
        np.cos(1) + np.cos(2),
    )


@written_for(*WITH_LEVELS)
def test_a_custom_derivative_passes_through_a_trace():
    swap, _ = cosine_for_sine()
    function = jax.custom_jvp(lambda x: lax.sin(x))
    function.defjvp(lambda primals, tangents: (function(*primals), lax.mul(tangents[0], 5.0)))
    close(jax.jit(jax.value_and_grad(swap(function)))(1.0), [np.cos(1), 5])
    close(jax.jit(swap(function))(1.0), np.cos(1))


@written_for(*WITH_LEVELS, needs_newest=True)
def test_a_call_primitive_of_a_library_stays_in_sight():
    from jax import core

    (swap, seen), lu = cosine_for_sine(), linear_util()
    scope = core.CallPrimitive("scope")
    scope.def_impl(core.call_impl)

    def scoped(x):
        return scope.bind(lu.wrap_init(lambda v: [lax.sin(v)]), x, name="a")[0]

    def closing_over(x):
        return scope.bind(lu.wrap_init(lambda: [lax.sin(x)]), name="a")[0]

    close(swap(scoped)(1.0), np.cos(1))
    assert seen == ["scope", "sin"]
    [eqn] = jax.make_jaxpr(swap(scoped))(1.0).jaxpr.eqns
    assert eqn.primitive is scope and eqn.params["call_jaxpr"].eqns[0].primitive is lax.cos_p
    closed = jax.make_jaxpr(swap(closing_over))(1.0)
    close(core.eval_jaxpr(closed.jaxpr, closed.consts, 1.0), [np.cos(1)])


@written_for(*WITH_LEVELS)
def test_an_error_ends_the_trace():
    swap, _ = cosine_for_sine()
    with pytest.raises(ZeroDivisionError) as kept:
        swap(lambda x: 1 / 0)(1.0)
    assert jax.core.trace_state_clean() and kept.traceback


@written_for("0.6.2")
def test_a_trace_that_is_made_current_gets_old_operations():
    from jax import core

    seen = []

    class Tracer(core.Tracer):
        def __init__(self, trace, value):
            self._trace, self.value = trace, value

        aval = property(lambda self: jax.typeof(self.value))

        def full_lower(self):
            return self

    class Trace(core.Trace[Tracer]):
        def __init__(self, parent):
            super().__init__()
            self.parent = parent

        def process_primitive(self, primitive, args, params):
            seen.append((primitive.name, sorted(params)))
            values = [getattr(arg, "value", arg) for arg in args]
            return Tracer(self, primitive.bind_with_trace(self.parent, values, params))

    with core.take_current_trace() as parent:
        trace = Trace(parent)
        x = Tracer(trace, np.arange(3, dtype="float32"))
        with core.set_current_trace(trace):
            result = lax.reduce_sum(lax.mul(x, x), (0,))
    assert result.value == 5 and seen == [("mul", []), ("reduce_sum", ["axes"])]


@written_for("0.4.13", "0.6.2")
def test_dispatch_on_the_array_class_finds_tracers():
    kind = functools.singledispatch(lambda x: 0)
    kind.register(jax.Array, lambda x: 1)
    assert jax.jit(kind)(1.0) == 1 and kind("text") == 0
