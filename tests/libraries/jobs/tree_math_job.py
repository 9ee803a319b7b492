"""Descend a gradient with arithmetic on a whole tree."""

import jax
import jax.numpy as jnp
import numpy as np
import tree_math

vector = tree_math.Vector({"w": jnp.zeros(2), "b": jnp.zeros(())})
for _ in range(50):
    vector = vector - 0.25 * jax.grad(lambda v: (v - 3) @ (v - 3))(vector)
np.testing.assert_allclose(jnp.append(vector.tree["w"], vector.tree["b"]), 3, atol=1e-4)
