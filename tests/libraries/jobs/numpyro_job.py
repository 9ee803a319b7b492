"""numpyro: NUTS and SVI on a regression, checked against least squares."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS, SVI, Predictive, Trace_ELBO
from numpyro.infer.autoguide import AutoNormal

rs = np.random.RandomState(0)
x = rs.randn(50).astype("float32")
y = (2 * x + 0.3 * rs.randn(50)).astype("float32")


def model(x, y=None):
    slope = numpyro.sample("slope", dist.Normal(0.0, 5.0))
    noise = numpyro.sample("noise", dist.HalfNormal(1.0))
    with numpyro.plate("rows", len(x)):
        numpyro.sample("y", dist.Normal(slope * x, noise), obs=y)


best = x @ y / (x @ x)
mcmc = MCMC(NUTS(model), num_warmup=100, num_samples=200, progress_bar=False)
mcmc.run(jax.random.PRNGKey(0), x, y)
mcmc.print_summary()
draws = mcmc.get_samples()
assert abs(draws["slope"].mean() - best) < 0.05
assert Predictive(model, draws)(jax.random.PRNGKey(1), x)["y"].shape == (200, 50)
guide = AutoNormal(model)
fit = SVI(model, guide, numpyro.optim.Adam(0.03), Trace_ELBO()).run(
    jax.random.PRNGKey(2), 3000, x, y, progress_bar=False
)
slope = float(guide.median(fit.params)["slope"])
assert abs(slope - best) < 0.15, slope
print("RESULT", float(draws["slope"].mean()), slope)
