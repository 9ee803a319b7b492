"""The rules that old code gave for derivatives, batching and compilation."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.legacy.releases import linear_util, written_for

close = functools.partial(np.testing.assert_allclose, rtol=1e-5)


def primitive():
    made = jax.core.Primitive("made")
    made.def_abstract_eval(lambda x, *others, **params: jax.core.ShapedArray(x.shape, x.dtype))
    return made


@written_for("0.2.28", "0.3.17", "0.4.30")
def test_a_rule_runs_once_and_computes_with_integer_tangents():
    scale, calls = jax.custom_jvp(lambda x, n: (x * n, n + 1)), []

    @scale.defjvp
    def rule(primals, tangents):
        calls.append(tangents[1].dtype)
        return scale(*primals), (tangents[0] * primals[1] + primals[0] * tangents[1], tangents[1])

    assert jax.grad(lambda x: scale(x, jnp.int32(3))[0])(1.0) == 3 and calls == [np.int32]


@written_for("0.2.28", "0.3.17")
def test_a_nondiff_argument_may_be_traced():
    power = jax.custom_jvp(lambda x, k: k["scale"] * x ** k["n"], nondiff_argnums=(1,))
    power.defjvp(lambda k, p, t: (power(*p, k), 10 * k["scale"] * p[0] * t[0]))
    function = jax.jit(lambda scale, x: power(x, {"scale": scale, "n": 2}))
    close(jax.value_and_grad(function, 1)(2.0, 3.0), [18, 60])
    close(jax.grad(jax.grad(function, 1), 1)(2.0, 3.0), 20)


@written_for("0.2.28", "0.4.13")
def test_an_unused_cotangent_may_have_any_shape():
    clip = jax.custom_vjp(lambda low, x, mask: x)
    clip.defvjp(lambda low, x, mask: (x, low), lambda low, g: (g, jnp.maximum(g, low), 0.0))

    def loss(x):
        return clip(2.0, x, jnp.ones(5)).sum()

    for gradient in (jax.grad(loss), jax.grad(jax.jit(loss)), jax.jit(jax.grad(loss))):
        close(gradient(jnp.ones(3)), [2, 2, 2])


@written_for("0.2.28")
def test_concrete_remat_branches_on_values():
    function = jax.remat(lambda x, double: x * 2 if double and x > 0 else x, concrete=True)
    assert [jax.grad(function)(x, True) for x in (1.0, -1.0)] == [2, 1]


@written_for("0.2.28", "0.4.30")
def test_a_loop_gives_arrays_for_what_it_leaves_unchanged():
    results = (
        lax.scan(lambda c, x: (c, x), 0.0, jnp.ones(2))[0],
        lax.fori_loop(0, 2, lambda i, c: c, np.ones(2)),
    )
    assert all(hasattr(result, "at") for result in results)


@written_for("0.2.28", "0.3.17")
def test_a_translation_rule_builds_operations():
    from jax.interpreters import xla
    from jax.lib import xla_client

    ops, made = xla_client.ops, primitive()

    def rule(builder, x, y, *, offset):
        shift = ops.Constant(builder, np.array(offset, builder.get_shape(x).numpy_dtype()))
        return ops.Add(ops.Mul(x, ops.Exp(y)), shift)

    xla.backend_specific_translations["cpu"][made] = rule
    xla.translations[made] = xla.lower_fun(lambda x, y, offset: x, multiple_results=False)
    close(jax.jit(functools.partial(made.bind, offset=1))(jnp.arange(2.0), jnp.ones(2)), [1, np.e + 1])


@written_for("0.2.28")
def test_a_translation_rule_can_use_another():
    from jax.interpreters import xla

    made, doubled = primitive(), xla.lower_fun(lambda x: 2 * x, multiple_results=False, new_style=True)
    xla.register_translation(made, lambda context, *rest: doubled(context, *rest), platform="cpu")
    assert jax.jit(made.bind)(2.0) == 4


@written_for("0.2.28", "0.3.17", needs_newest=True)
def test_rules_can_be_derived_from_an_implementation():
    from jax.interpreters import ad, batching, partial_eval

    lu, made = linear_util(), jax.core.Primitive("derived")
    made.multiple_results = True
    made.def_impl(lambda x: [jnp.sin(x) * x.sum()])
    made.def_abstract_eval(lambda x: partial_eval.abstract_eval_fun(made.impl, x))
    ad.primitive_jvps[made] = lambda primals, tangents: ad.jvp(lu.wrap_init(made.impl)).call_wrapped(
        primals, tangents
    )

    def batch(args, dims):
        batched, out_dims = batching.batch_subtrace(lu.wrap_init(made.impl))
        with jax.core.new_main(batching.BatchTrace, axis_name=jax.core.no_axis_name) as main:
            return batched.call_wrapped(main, dims, *args), out_dims()

    batching.primitive_batchers[made] = batch
    x = jnp.arange(6.0).reshape(2, 3)
    for transform in (jax.vmap, jax.jacfwd):
        close(transform(lambda v: made.bind(v)[0])(x), transform(lambda v: made.impl(v)[0])(x))
    assert jax.eval_shape(made.bind, x)[0].shape == (2, 3)


@written_for("0.4.13", "0.4.30", needs_newest=True)
def test_the_helpers_of_rules_take_their_old_arguments():
    from jax.interpreters import ad, batching

    x = jnp.arange(3.0)
    closed = jax.make_jaxpr(lambda v: 2 * v)(x)
    batched, _ = batching.batch_jaxpr(closed, 5, [True], True, None, None, batching.BatchTrace)
    assert batched.out_avals[0].shape == batching.broadcast(x, 5, 0).shape == (5, 3)
    assert batching.matchaxis(None, 5, None, 1, x).shape == (3, 5)
    close(batching.primitive_batchers[lax.sin_p]([x], [0])[0], np.sin(x))
    undefined = ad.UndefinedPrimal(closed.in_avals[0])
    close(ad.backward_pass(closed.jaxpr, (), False, closed.consts, [undefined], [x])[0], 2 * x)
    assert ad.Zero.from_value(x).aval.shape == (3,)
    assert jax.core.unmapped_aval(5, None, 0, closed.in_avals[0]).shape == (5, 3)


@written_for("0.3.17", "0.4.30")
def test_a_primitive_can_have_its_own_bind():
    class Negating(jax.core.Primitive):
        def bind_with_trace(self, trace, args, params):
            return super().bind_with_trace(trace, args, {"sign": -params["sign"]})

    made = Negating("negating")
    made.def_impl(lambda x, sign: sign * x)
    made.def_custom_bind(lambda x: jax.core.Primitive.bind(made, x, sign=1))
    assert made.bind(jnp.float32(2)) == -2


@written_for("0.4.30", needs_newest=True)
def test_the_rules_of_jax_take_an_equations_parameters():
    from jax.interpreters import ad

    lu = linear_util()
    results, _, jaxpr, _ = ad.linearize(lu.wrap_init(lambda v: [lax.sin(v)]), 0.5)
    [eqn] = jaxpr.eqns
    operands = [ad.UndefinedPrimal(eqn.invars[0].aval), lax.cos(0.5)]
    close(ad.get_primitive_transpose(eqn.primitive)(2.0, *operands, **eqn.params)[0], 2 * np.cos(0.5))
    close(results, [np.sin(0.5)])


@written_for("0.4.30")
def test_batch_takes_a_name_and_a_size():
    from jax.interpreters import batching

    summed = batching.batch(linear_util().wrap_init(lambda v: [lax.psum(v, "i") + v]), "i", 3, [0], [0])
    close(summed.call_wrapped(jnp.arange(3.0))[0], [3, 4, 5])


@written_for("0.4.30")
def test_a_custom_transpose_is_used():
    from jax.custom_transpose import custom_transpose

    solve = custom_transpose(lambda a, b: b / a)
    solve.def_transpose(lambda a, g: 10 * g / a)
    transposed = jax.linear_transpose(lambda b: solve(jax.core.ShapedArray((), "float32"), 2.0, b), 1.0)
    close(transposed(1.0), [5])


@written_for("0.3.17", "0.4.30")
def test_a_custom_transpose_gives_its_own_transpose_too():
    from jax.custom_transpose import custom_transpose

    scalar = jax.core.ShapedArray((), "float32")
    scale = custom_transpose(lambda a, b: a * b)
    scale.def_transpose(lambda a, g: scale(scalar, a + 1, g))

    def transposed(f):
        return lambda g: jax.linear_transpose(f, 1.0)(g)[0]

    close(jax.jit(transposed(transposed(lambda b: scale(scalar, 1.0, b))))(1.0), 3)
