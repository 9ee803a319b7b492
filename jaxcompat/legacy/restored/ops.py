"""The indexed updates of `jax.ops`."""

from __future__ import annotations

from collections.abc import Callable

import jax.numpy as jnp

from jaxcompat._jax.types import Array, ArrayLike


def _update(name: str, method: str) -> Callable[..., Array]:
    def update(
        x: ArrayLike,
        idx: object,
        y: ArrayLike,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
    ) -> Array:
        apply: Callable[..., Array] = getattr(jnp.asarray(x).at[idx], method)
        return apply(
            jnp.asarray(y) if isinstance(y, (list, tuple)) else y,
            indices_are_sorted=indices_are_sorted,
            unique_indices=unique_indices,
        )

    # Pickle finds a function by this name.
    update.__name__ = update.__qualname__ = name
    return update


index_update = _update("index_update", "set")
index_add = _update("index_add", "add")
index_mul = _update("index_mul", "multiply")
index_min = _update("index_min", "min")
index_max = _update("index_max", "max")
