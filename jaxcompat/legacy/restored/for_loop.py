"""The loop over mutable references that some libraries took from JAX's private modules."""

from __future__ import annotations

from collections.abc import Callable

import jax
import jax.numpy as jnp

scan = jax.lax.scan


def for_loop(
    nsteps: int,
    body: Callable[[object, object], None],
    init_state: object,
    *,
    reverse: bool = False,
    unroll: int = 1,
) -> object:
    def step(state: object, i: object) -> tuple[object, None]:
        references = jax.tree_util.tree_map(jax.new_ref, state)
        body(i, references)
        return jax.tree_util.tree_map(lambda reference: reference[...], references), None

    state = jax.tree_util.tree_map(jnp.asarray, init_state)
    return jax.lax.scan(step, state, jnp.arange(nsteps), reverse=reverse, unroll=unroll)[0]
