"""diffrax 0.5.1: an adaptive solve of exponential decay, and its gradient."""

import diffrax
import jax
import numpy as np


def solve(rate):
    term = diffrax.ODETerm(lambda t, y, args: -args * y)
    control = diffrax.PIDController(rtol=1e-5, atol=1e-6)
    return diffrax.diffeqsolve(term, diffrax.Tsit5(), 0, 1, 0.1, 1.0, rate, stepsize_controller=control).ys[0]


np.testing.assert_allclose(solve(jax.numpy.array(2.0)), np.exp(-2), atol=1e-4)
np.testing.assert_allclose(jax.grad(solve)(2.0), -np.exp(-2), atol=1e-3)
