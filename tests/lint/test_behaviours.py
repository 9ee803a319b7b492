"""Changes of behaviour that the source shows without a trace."""

import pytest

from tests.lint.support import PRELUDE, fix, lint
from tests.support import needs_today

HEAD = PRELUDE + "x, key = jnp.ones(2), jax.random.PRNGKey(0)\n"
REFUSED = [
    "jnp.linalg.norm([3.0, 4.0])",
    "jnp.atleast_2d([1])",
    "jnp.hstack([x, [1.0]])",
    "jnp.array([1.0, None])",
    "jax.nn.one_hot(1, 6 / 2)",
    "jnp.uint32(-1)",
    "jnp.array_equal(x, None)",
    "np.stack(x * n for n in range(2))",
    "np.array([1.0], copy=False)",
]
SILENT = [
    "x.take(x.argmax() - 1)",
    "jnp.empty(2)",
    "jax.random.t(key, 3.0)",
    "jax.random.normal(key, (2,), jnp.bfloat16)",
    "jax.random.gamma(key, 0.5)",
]
UNCHANGED = [
    "jnp.hstack([x, x[[0] * 2 == 0]]), jnp.vstack([x, jnp.array([1, 2])]), jnp.linalg.norm(x)",
    "jnp.array([1.0 if x is None else 2.0]), jnp.int32(-1), jax.nn.one_hot(1, 6 // 2)",
    "np.stack([x for _ in 'ab']), np.stack((x, x)), np.array(np.ones(1), copy=False)",
    "jnp.take(x, 0, mode='fill'), jax.random.normal(key, (2,))",
]


@needs_today
@pytest.mark.parametrize("call", REFUSED)
def test_a_call_that_is_refused_is_reported_whatever_its_age(call):
    with pytest.raises((TypeError, ValueError, OverflowError)):
        exec(HEAD + call, {})
    (finding,) = lint(HEAD + call)
    assert finding.code == "JC401"
    if finding.fix:
        exec(fix(HEAD + call), {})


@pytest.mark.parametrize("call", SILENT)
def test_a_silent_change_is_reported_only_in_code_from_before_it(call):
    assert [each.code for each in lint(HEAD + call, as_of="0.2.28", release="0.12.1")] == ["JC402"]
    assert not lint(HEAD + call) and not lint(HEAD + call, as_of="today")


@pytest.mark.parametrize("call", UNCHANGED)
def test_a_call_that_only_looks_alike_is_not_reported(call):
    assert not lint(HEAD + call, as_of="0.2.28")


def test_recent_code_is_reported_only_if_the_user_gives_its_date():
    code = HEAD + "jax.device_put_sharded\njnp.empty(2)"  # so it is for JAX 0.9 or earlier
    assert [each.code for each in lint(code, release="0.12.1")] == ["JC301"]
    assert [each.code for each in lint(code, as_of="0.9.0", release="0.12.1")] == ["JC301", "JC402"]


def test_at_possible_each_call_of_a_changed_function_is_listed():
    (finding,) = lint(HEAD + "jnp.floor(y)", "possible", as_of="0.4.30")[-1:]
    assert "numerics.rounding_gives_floats" in finding.message and finding.fix is None
