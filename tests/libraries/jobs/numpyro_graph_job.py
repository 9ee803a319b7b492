"""A model's dependencies, which a jaxpr interpreter tracks, and SVI with TraceGraph_ELBO, which uses them."""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro.infer import SVI, TraceGraph_ELBO
from numpyro.infer.inspect import get_dependencies, get_model_relations

data = jnp.array([0.5, 1.2, 0.8, 1.9])


def model(data):
    z = numpyro.sample("z", dist.Bernoulli(0.4))
    m = numpyro.sample("m", dist.Normal(jnp.where(z, 1.0, -1.0), 1))
    s = numpyro.sample("s", dist.LogNormal(0, 0.3))
    with numpyro.plate("N", len(data)):
        numpyro.sample("obs", dist.Normal(m, s), obs=data)


def guide(data):
    numpyro.sample("z", dist.Bernoulli(logits=numpyro.param("l", 0.0)))
    numpyro.sample("m", dist.Normal(numpyro.param("loc", 0.0), 0.3))
    numpyro.sample("s", dist.LogNormal(numpyro.param("ls", 0.0), 0.1))


def bits(graph):
    return sum(2 ** ["z", "m", "s", "obs"].index(n) for n in graph)


deps = get_dependencies(model, (data,))
out = [bits(v) for kind in sorted(deps) for _, v in sorted(deps[kind].items())]
out += [bits(v) for _, v in sorted(get_model_relations(model, (data,))["sample_sample"].items())]
fit = SVI(model, guide, numpyro.optim.Adam(0.05), TraceGraph_ELBO()).run(
    jax.random.PRNGKey(0), 30, data, progress_bar=False
)
print("RESULT", *map(float, [*out, fit.losses[-1], fit.params["l"], fit.params["loc"]]))
