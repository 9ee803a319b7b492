"""Condition a Gaussian process with a dense and a quasiseparable kernel."""

import jax
import jax.numpy as jnp
import numpy as np
import tinygp

t = jnp.linspace(0, 5, 30)
dense, fast = (
    tinygp.GaussianProcess(kernel, t, diag=0.01)
    for kernel in (tinygp.kernels.Matern32(1.0), tinygp.kernels.quasisep.Matern32(1.0))
)
np.testing.assert_allclose(dense.log_probability(jnp.sin(t)), fast.log_probability(jnp.sin(t)), rtol=1e-2)
np.testing.assert_allclose(dense.condition(jnp.sin(t)).gp.loc, jnp.sin(t), atol=0.05)
print("RESULT", float(dense.sample(jax.random.PRNGKey(0))[0]))
