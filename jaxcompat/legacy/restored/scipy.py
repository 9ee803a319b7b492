"""What `jax.scipy` has lost."""

from __future__ import annotations

import jax.numpy as jnp
import jax.scipy.linalg
import jax.scipy.special

from jaxcompat._jax.types import Array, ArrayLike


def polar_unitary(
    a: ArrayLike, *, method: str = "qdwh", eps: float | None = None, max_iterations: int | None = None
) -> Array:
    unitary: Array = jax.scipy.linalg.polar(a, method=method, eps=eps, max_iterations=max_iterations)[0]
    return unitary


def sph_harm(m: Array, n: Array, theta: Array, phi: Array, n_max: int | None = None) -> Array:
    # The two angles have swapped their names.
    return jax.scipy.special.sph_harm_y(n, m, jnp.atleast_1d(phi), theta, n_max=n_max)
