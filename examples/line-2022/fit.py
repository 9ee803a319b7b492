"""Fit a line to noisy points. Written for JAX 0.2.28, of February 2022."""

import jax
import jax.numpy as jnp

x = jnp.linspace(0.0, 1.0, 16)
y = 3 * x + 1 + 0.5 * jax.random.normal(jax.random.PRNGKey(0), x.shape)
# The last index is out of bounds, and this JAX clamps it.
following = jnp.take(y, jnp.arange(16) + 1)


def loss(params):
    return jnp.mean((params["slope"] * x + params["offset"] - (y + following) / 2) ** 2)


params = {"slope": 0.0, "offset": 0.0}
gradient = jax.jit(jax.grad(loss))
for _ in range(100):
    params = jax.tree_multimap(lambda p, g: p - 0.5 * g, params, gradient(params))
print(f"slope {params['slope']:.3f}, offset {params['offset']:.3f}")
