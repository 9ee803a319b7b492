"""Minimise a quadratic with two evolution strategies."""

import evosax
import jax
import jax.numpy as jnp

for kind in (evosax.CMA_ES, evosax.SimpleGA):
    strategy, key = kind(popsize=20, num_dims=3), jax.random.PRNGKey(0)
    params = strategy.default_params
    state = strategy.initialize(key, params)
    for key in jax.random.split(jax.random.PRNGKey(1), 60):
        x, state = strategy.ask(key, state, params)
        state = strategy.tell(x, jnp.sum((x - 0.5) ** 2, 1), state, params)
    assert state.best_fitness < 0.05, state.best_fitness
