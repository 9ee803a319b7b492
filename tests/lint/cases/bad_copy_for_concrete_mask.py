"""The copy made the data NumPy, so that a mask built from it stays concrete under jit."""

import jax
import jax.numpy as jnp

counts = jnp.array([0, 2, 0, 5]).copy()  # JC101


@jax.jit
def positive_total(weights):
    return weights[counts > 0].sum()


assert float(positive_total(jnp.ones(4))) == 2.0
