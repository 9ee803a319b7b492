"""Sample a Gaussian with NUTS and with a random walk of HMC."""

import blackjax
import jax
import jax.numpy as jnp


def density(x):
    return -0.5 * jnp.sum((x["a"] - 2) ** 2)


for sampler in (blackjax.nuts(density, 0.5, jnp.ones(2)), blackjax.hmc(density, 0.3, jnp.ones(2), 5)):

    def step(state, key, sampler=sampler):
        state, _ = sampler.step(key, state)
        return state, state.position["a"]

    _, draws = jax.lax.scan(
        step, sampler.init({"a": jnp.zeros(2)}), jax.random.split(jax.random.PRNGKey(0), 600)
    )
    assert abs(draws.mean() - 2) < 0.2
print("RESULT", float(draws.mean()))
