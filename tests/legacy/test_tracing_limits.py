"""What current code sees beside old interpreters, and what stays gone."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from tests.legacy.releases import HAS_ONE_JAXPR_CLASS
from tests.legacy.support import run

pytestmark = pytest.mark.skipif(not HAS_ONE_JAXPR_CLASS, reason="this JAX has more of it itself")


@pytest.fixture
def beside_old_code():
    with jaxcompat.legacy.install(as_of={"__main__": "0.2.28", "user": "0.2.28", "tests": "today"}):
        yield


def test_current_code_sees_an_old_jaxpr_in_todays_form(beside_old_code):
    from jax.extend.core import ClosedJaxpr, Jaxpr, primitives

    closed, _ = run("result = jax.make_jaxpr(jax.jit(lambda v: jax.lax.sin(v)))(1.0)")
    [call] = closed.eqns
    assert call.primitive is primitives.jit_p and call.primitive.name == "jit"
    assert call.params["jaxpr"].eqns[0].params == {"accuracy": None}
    assert ClosedJaxpr is Jaxpr and type(jax.make_jaxpr(jnp.sin)(1.0)) is Jaxpr
    assert not hasattr(closed.invars[0], "count")
    with pytest.raises(TypeError):
        jax.lax.top_k_p.bind(np.ones(2), k=1)
    assert not jax.jit(lambda v: issubclass(type(v), jax.Array))(1.0)


def test_a_gone_primitive_can_be_listed_but_not_bound(beside_old_code):
    primitive, _ = run("result = jax.lax.random_gamma_grad_p")
    assert primitive.name == "random_gamma_grad"
    with pytest.raises(NotImplementedError, match="random_gamma_grad_p is gone"):
        primitive.bind(1.0, 1.0)


def test_a_rule_for_a_gone_table_draws_a_warning(beside_old_code):
    _, caught = run("jax.interpreters.xla.call_translations[jax.lax.sin_p] = abs")
    assert [each.category for each in caught if "will not be used" in str(each.message)] == [UserWarning]


def test_a_custom_call_says_what_replaced_it(beside_old_code):
    code = """
p = jax.core.Primitive("p")
p.def_abstract_eval(lambda x: x)
jax.interpreters.xla.translations[p] = lambda c, x: jax.lib.xla_client.ops.CustomCall(c, b"kernel", (x,))
jax.jit(p.bind)(1.0)
"""
    with pytest.raises(NotImplementedError, match=r"ops\.CustomCall.*jax\.ffi"):
        run(code)


def test_the_numbers_of_dead_variables_are_dropped():
    from jax.extend.core import Var

    from jaxcompat.legacy.tracing import variables

    kept = Var(jax.typeof(1.0))
    label = variables.label(kept)
    for _ in range(30_000):
        variables.label(Var(kept.aval))
    assert variables.label(kept) == label and len(variables._labels) < 25_000


@pytest.mark.parametrize(
    ("registration", "use", "unused"),
    [
        ("mlir.register_lowering(p, lambda *args, **params: 1 / 0)", "jax.jit", ["lowering"]),
        ("ad.primitive_transposes[p] = lambda *args: 1 / 0", "jax.grad", ["transpose"]),
        ("ad.primitive_transposes[p] = lambda *args: 1 / 0", "jax.vmap", []),
        ("ad.primitive_transposes[p] = functools.partial(ad.call_transpose, p)", "jax.grad", []),
    ],
)
def test_a_call_primitives_own_rule_draws_a_warning_where_it_is_due(
    beside_old_code, registration, use, unused
):
    code = f"""
import functools
from jax.interpreters import ad, mlir
p = jax.core.CallPrimitive("scope")
{registration}
f = lambda x: p.bind(jax.linear_util.wrap_init(lambda v: [v.sum()]), x)[0]
{use}(f)(jnp.ones(2)), {use}(f)(jnp.ones(3))
"""
    _, caught = run(code)
    assert [str(each.message).split()[1] for each in caught if each.category is UserWarning] == unused
