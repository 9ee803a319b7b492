"""`jax.experimental.loops`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.legacy.releases import written_for


def alternating_powers(x):
    from jax.experimental import loops

    with loops.Scope() as s:
        s.total, s.seen = 0.0, {"indices": np.zeros(4, "int32")}
        for i in s.range(3, -1, -1):
            s.total = s.total * x + 1
            s.seen["indices"] = s.seen["indices"].at[i].set(i)
            for _ in s.cond_range(i % 2 == 0):
                s.total = -s.total
        return s.total, s.seen["indices"]


@written_for("0.2.28")
def test_ranges_nest_and_can_be_transformed():
    total, indices = alternating_powers(2.0)
    assert total == 9 and indices.tolist() == [0, 1, 2, 3]
    assert jax.jit(jax.grad(lambda x: alternating_powers(x)[0]))(2.0) == 15
    assert jax.vmap(alternating_powers)(jnp.array([0.0, 2.0]))[0].tolist() == [-1, 9]
    assert [eqn.primitive.name for eqn in jax.make_jaxpr(alternating_powers)(2.0).eqns].count("scan") == 1


@written_for("0.2.28")
def test_a_while_range_has_a_traced_bound():
    from jax.experimental import loops

    def doublings(limit):
        with loops.Scope() as s:
            s.value, s.count = 1, 0
            for _ in s.while_range(lambda: s.value < limit):
                s.value, s.count = 2 * s.value, s.count + 1
            return s.count

    assert [jax.jit(doublings)(limit) for limit in (1, 100)] == [0, 7]


@written_for("0.2.28")
def test_leaving_a_range_early_is_an_error_and_ends_its_trace():
    from jax.experimental import loops

    with pytest.raises(ValueError, match="range"), loops.Scope() as s:
        for _ in s.range(3):
            break
    with pytest.raises(ValueError, match="'late'"), loops.Scope() as s:
        for _ in s.range(3):
            s.late = 1
    assert float(jnp.ones(2).sum()) == 2
