"""Solve a decay with adaptive steps, and differentiate the result."""

import diffrax
import jax
import jax.numpy as jnp
import numpy as np


def final(rate):
    term, control = diffrax.ODETerm(lambda t, y, _: -rate * y), diffrax.PIDController(rtol=1e-5, atol=1e-6)
    return diffrax.diffeqsolve(
        term, diffrax.Tsit5(), 0.0, 1.0, 0.1, jnp.ones(()), stepsize_controller=control
    ).ys[0]


np.testing.assert_allclose(jax.value_and_grad(final)(2.0), [np.exp(-2), -np.exp(-2)], rtol=1e-3)
