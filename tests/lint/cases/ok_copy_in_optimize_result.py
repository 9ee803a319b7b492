"""scipy's OptimizeResult is a dict: the JAX array comes out of it again."""

import jax.numpy as jnp
from scipy.optimize import OptimizeResult


def minimise(guess):
    x = jnp.asarray(guess).copy()
    return OptimizeResult(x=x, success=True)


assert minimise([1.0, 2.0]).x.at[0].set(0.0).tolist() == [0.0, 2.0]
