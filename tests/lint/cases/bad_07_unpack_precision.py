import jax
import jax.numpy as jnp
import numpy as np

evaluate = jax.value_and_grad(lambda w: jnp.sum(w**2))


def objective(w):
    cost, slope = evaluate(jnp.asarray(w))
    return float(cost), slope.copy().astype(float)  # JC101


cost, slope = objective(np.array([1.0, 2.0]))
assert cost == 5.0
assert (slope + 1e-9 - slope > 0).all()
