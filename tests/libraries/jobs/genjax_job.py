"""Simulate, importance-sample and update a generative function; GenJAX interprets its jaxpr."""

import genjax
import jax
import jax.numpy as jnp
from genjax import ChoiceMapBuilder as C


@genjax.gen
def model(x):
    slope = genjax.normal(0.0, 2.0) @ "slope"
    outlier = genjax.flip(0.2) @ "outlier"
    return genjax.normal(slope * x, jnp.where(outlier, 3.0, 0.5)) @ "y"


key = jax.random.key(0)
trace = jax.jit(model.simulate)(key, (1.5,))
traces, weights = jax.jit(jax.vmap(lambda k: model.importance(k, C["y"].set(2.0), (1.5,))))(
    jax.random.split(key, 200)
)
mean = jax.nn.softmax(weights) @ traces.get_choices()["slope"]
_, change, _, _ = trace.update(key, C["slope"].set(1.0))
grad = jax.grad(lambda s: model.assess(C.d({"slope": s, "outlier": False, "y": 2.0}), (1.5,))[0])(1.0)
print("RESULT", *map(float, [trace.get_score(), trace.get_retval(), mean, change, grad]))
