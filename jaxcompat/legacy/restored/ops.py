"""The indexed updates of `jax.ops`."""

from __future__ import annotations

from collections.abc import Callable

import jax.numpy as jnp

from jaxcompat._jax.types import Array, ArrayLike


def _update(method: str) -> Callable[..., Array]:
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

    return update


index_update, index_add, index_mul = _update("set"), _update("add"), _update("multiply")
index_min, index_max = _update("min"), _update("max")
