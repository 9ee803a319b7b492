"""Each expected value is also what real JAX 0.4.30 gives, on which these tests run as they are."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import CPUS

pytestmark = [
    pytest.mark.skipif(RUNNING < (0, 4, 30), reason="shard_map was still taking shape"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]
X = np.array([1.0, 2.0, 3.0, 4.0], "float32")


@pytest.fixture(autouse=True)
def old():
    jaxcompat.legacy.install(as_of="0.4.30")


def P(*entries):
    return jax.sharding.PartitionSpec(*entries)


def mapped(body, in_specs, out_specs, shape=(4,), **options):
    from jax.experimental.shard_map import shard_map

    mesh = jax.sharding.Mesh(np.array(CPUS[:4]).reshape(shape), tuple("xy"[: len(shape)]))
    return shard_map(body, mesh, in_specs, out_specs, **options)


def with_rule(function, rule):
    custom = jax.custom_vjp(function)
    custom.defvjp(lambda *args: (function(*args), args), rule)
    return custom


def clip_cotangent(value):
    return with_rule(lambda v: v, lambda _, cotangent: (jnp.minimum(cotangent, 7.0),))(value)


@pytest.mark.parametrize("compile", [jax.jit, lambda function: function])
def test_a_gradient_in_the_body_is_each_devices_own(compile):
    def step(w, x):
        return lax.pmean(jax.grad(lambda w: (w * x).sum())(w), "x")

    assert compile(mapped(step, (P(), P("x")), P()))(1.0, X) == 2.5


def test_psum_transposes_to_psum_in_the_body():
    def body(x):
        return jax.linear_transpose(lambda v: lax.psum(v, "x"), x)(x)[0]

    assert jax.jit(mapped(body, P("x"), P("x")))(X).tolist() == [10] * 4


def test_a_carry_and_a_cotangent_may_start_from_a_constant():
    def body(x):
        total = lax.scan(lambda total, v: (total + v, None), jnp.zeros(()), x)[0]
        return jax.vjp(jnp.square, total)[1](jnp.ones(()))[0][None]

    assert jax.jit(mapped(body, P("x"), P("x"), (2, 2)))(X).tolist() == [6, 14]


@pytest.mark.parametrize(
    "within",
    [
        lambda function: function,
        lambda function: jax.checkpoint(jax.jit(function)),
        lambda function: lambda w: lax.scan(lambda c, _: (function(c), None), w, None, 2)[0],
    ],
)
def test_a_custom_rule_sees_the_whole_cotangent_of_a_replicated_value(within):
    loss = mapped(lambda w, x: lax.psum((within(clip_cotangent)(w) * x).sum(), "x"), (P(), P("x")), P())
    assert jax.jit(jax.grad(loss))(1.0, X) == 7


def test_without_the_check_it_sees_each_devices_share():
    def body(w, x):
        return lax.psum((clip_cotangent(w) * x).sum(), "x")

    assert jax.jit(jax.grad(mapped(body, (P(), P("x")), P(), check_rep=False)))(1.0, X) == 10


@pytest.mark.parametrize("gather", [lambda value: value, lambda value: lax.psum(value, "x")])
def test_a_custom_rule_may_add_up_the_gradient_or_leave_that_to_shard_map(gather):
    scale = with_rule(jnp.multiply, lambda args, c: (gather((c * args[1]).sum()), c * args[0]))
    loss = mapped(lambda w, x: lax.psum(scale(w, x).sum(), "x"), (P(), P("x")), P())
    gradients = jax.grad(loss, (0, 1))(jnp.float32(3), X)
    assert gradients[0] == 10 and gradients[1].tolist() == [3] * 4


def test_auto_axes_are_left_to_a_shard_map_within():
    inner = mapped(lambda v: lax.psum(v, "y"), P(None, "y"), P(), (2, 2), check_rep=False)
    outer = mapped(inner, P("x"), P("x"), (2, 2), check_rep=False, auto=frozenset("y"))
    assert jax.jit(outer)(X.reshape(2, 2)).tolist() == [[3], [7]]


def test_an_eager_body_may_branch_on_a_replicated_value_and_on_no_other():
    assert mapped(lambda v: -v if lax.psum(v, "x") > 9 else v, P("x"), P("x"))(X).tolist() == [-1, -2, -3, -4]
    with pytest.raises(jax.errors.ConcretizationTypeError):
        mapped(lambda v: -v if v > 2 else v, P("x"), P("x"))(X)
