"""A copy that is updated with .at[] only inside a loop, and whose result later reaches a host library."""

import jax.numpy as jnp
import scipy.linalg


def shift(points, rows):
    moved = points.copy()
    for row in rows:
        moved = moved.at[row].add(1.0)
    return moved


assert scipy.linalg.norm(shift(jnp.zeros((3, 2)), [0, 2])) == 2.0
