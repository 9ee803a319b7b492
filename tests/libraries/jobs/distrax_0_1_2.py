"""distrax 0.1.2: densities against SciPy, sampling, and a transformed distribution."""

import distrax
import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

normal = distrax.MultivariateNormalDiag(jnp.array([0.0, 1.0]), jnp.array([1.0, 2.0]))
draws = normal.sample(seed=jax.random.PRNGKey(0), sample_shape=200)
np.testing.assert_allclose(normal.log_prob(draws), stats.norm([0, 1], [1, 2]).logpdf(draws).sum(1), atol=1e-4)
choice = distrax.Categorical(probs=jnp.array([0.2, 0.8]))
np.testing.assert_allclose(choice.entropy(), stats.entropy([0.2, 0.8]), atol=1e-5)
squashed = distrax.Transformed(distrax.Normal(0.0, 1.0), distrax.Tanh())
np.testing.assert_allclose(
    jax.jit(squashed.log_prob)(0.5), stats.norm.logpdf(np.arctanh(0.5)) - np.log(0.75), atol=1e-4
)
lognormal = distrax.Transformed(distrax.Normal(0.0, 1.0), distrax.Lambda(jnp.exp))
np.testing.assert_allclose(lognormal.log_prob(2.0), stats.lognorm(1).logpdf(2.0), atol=1e-4)
print("RESULT", float(draws.mean()))
