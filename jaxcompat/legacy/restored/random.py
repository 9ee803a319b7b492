"""What `jax.random` has lost."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from jaxcompat._jax import keys
from jaxcompat._jax.types import Array, ArrayLike

# Libraries use this one to tell typed keys from other arrays.
PRNGKeyArray = keys.Key

threefry2x32_key = functools.partial(jax.random.PRNGKey, impl="threefry2x32")
rbg_key = functools.partial(jax.random.PRNGKey, impl="rbg")
unsafe_rbg_key = functools.partial(jax.random.PRNGKey, impl="unsafe_rbg")


def shuffle(key: Array, x: ArrayLike, axis: int = 0) -> Array:
    return jax.random.permutation(key, jnp.asarray(x), axis, independent=True)
