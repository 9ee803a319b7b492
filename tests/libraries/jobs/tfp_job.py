"""Use distributions and bijectors, and sample with HMC."""

import jax
import jax.numpy as jnp
import numpy as np
from tensorflow_probability.substrates import jax as tfp

tfd, tfb, key = tfp.distributions, tfp.bijectors, jax.random.PRNGKey(0)
skewed = tfd.TransformedDistribution(tfd.Normal(0.0, 1.0), tfb.Exp())
np.testing.assert_allclose(jax.jit(skewed.log_prob)(2.0), tfd.LogNormal(0.0, 1.0).log_prob(2.0), rtol=1e-5)
assert abs(tfd.Gamma(3.0, 2.0).sample(2000, seed=key).mean() - 1.5) < 0.1
assert tfd.MultivariateNormalTriL(jnp.zeros(2), jnp.eye(2)).sample(3, seed=key).shape == (3, 2)
kernel = tfp.mcmc.HamiltonianMonteCarlo(tfd.Normal(2.0, 1.0).log_prob, 0.5, 3)
draws = tfp.mcmc.sample_chain(500, jnp.zeros(()), kernel=kernel, trace_fn=None, seed=key)
assert abs(draws.mean() - 2) < 0.25
print("RESULT", float(draws.mean()))
