"""`+=` on a JAX array rebinds, so the history keeps every step. On NumPy all its entries are one array."""

import jax.numpy as jnp
import scipy.linalg

start = jnp.zeros(2)
position = start.copy()
history = []
for _ in range(3):
    position += 1.0
    history.append(position)
distance = scipy.linalg.norm(position)
assert [float(step[0]) for step in history] == [1.0, 2.0, 3.0]
