import jax.numpy as jnp


def drop_first(weights: jnp.ndarray):
    flat = weights.copy().flatten()  # JC101
    flat[0] = 0
    return flat


jobs = [(drop_first, jnp.ones((2, 2)))]
results = [job(arg) for job, arg in jobs]
assert results[0].tolist() == [0, 1, 1, 1]
