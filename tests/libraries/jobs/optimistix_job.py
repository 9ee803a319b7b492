"""Fit a curve by least squares, and differentiate through a root."""

import jax
import jax.numpy as jnp
import numpy as np
import optimistix as optx

t = jnp.linspace(0, 1, 10)
fit = optx.least_squares(
    lambda p, _: p[0] * jnp.exp(p[1] * t) - 2 * jnp.exp(-t), optx.LevenbergMarquardt(1e-5, 1e-5), jnp.ones(2)
)
np.testing.assert_allclose(fit.value, [2, -1], rtol=1e-3)
slope = jax.grad(
    lambda a: optx.root_find(lambda x, a: x**2 - a, optx.Newton(1e-5, 1e-5), jnp.array(1.0), a).value
)(jnp.array(4.0))
np.testing.assert_allclose(slope, 0.25, rtol=1e-3)
