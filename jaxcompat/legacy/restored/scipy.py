"""What `jax.scipy` has lost."""

from __future__ import annotations

import jax.numpy as jnp
import jax.scipy.linalg
import jax.scipy.special

from jaxcompat._jax.types import Array, ArrayLike
from jaxcompat.legacy import _callers


def polar_unitary(
    a: ArrayLike, *, method: str = "qdwh", eps: float | None = None, max_iterations: int | None = None
) -> Array | tuple[Array, None]:
    unitary: Array = jax.scipy.linalg.polar(a, method=method, eps=eps, max_iterations=max_iterations)[0]
    # At first it also gave an account of its iterations, which today's algorithm does not keep.
    return (unitary, None) if _callers.predates(_callers.caller(), (0, 3, 11)) else unitary


def sph_harm(m: Array, n: Array, theta: Array, phi: Array, n_max: int | None = None) -> Array:
    # The two angles have swapped their names.
    return jax.scipy.special.sph_harm_y(n, m, jnp.atleast_1d(phi), theta, n_max=n_max)
