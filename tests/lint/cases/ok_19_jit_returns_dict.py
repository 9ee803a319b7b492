import jax
import jax.numpy as jnp


@jax.jit
def summarize(v):
    return {"mean": v.mean(), "peak": v.max()}


report = summarize(jnp.array([1.0, 3.0])).copy()
report["epoch"] = 4
assert sorted(report) == ["epoch", "mean", "peak"]
assert float(report["mean"]) == 2.0
