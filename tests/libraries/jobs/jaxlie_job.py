"""Fit a rigid motion by gradient steps on its manifold."""

import jax
import jax.numpy as jnp
import jaxlie
import numpy as np

target = jaxlie.SE3.sample_uniform(jax.random.PRNGKey(0))
np.testing.assert_allclose((target @ target.inverse()).as_matrix(), np.eye(4), atol=1e-5)


def loss(step, pose):
    return jnp.sum((jaxlie.manifold.rplus(pose, step).inverse() @ target).log() ** 2)


pose, slope = jaxlie.SE3.identity(), jax.jit(jax.grad(loss))
for _ in range(80):
    pose = jaxlie.manifold.rplus(pose, -0.1 * slope(jnp.zeros(6), pose))
assert loss(jnp.zeros(6), pose) < 1e-3
