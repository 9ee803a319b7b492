"""What `scan`, `while_loop` and `cond` used to do."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function

_ON_HOST = (int, float, complex, np.ndarray, np.generic)


def arrays_out(restore: Restorer) -> None:
    """JAX now hands back the very argument where the body returns it unchanged."""

    def call(today: Function, *args: object, **kwargs: object) -> object:
        results = today(*args, **kwargs)
        if jax.config.jax_disable_jit or not any(map(_is_on_host, jax.tree_util.tree_leaves(results))):
            return results
        restore.report()
        return jax.tree_util.tree_map(lambda leaf: jnp.asarray(leaf) if _is_on_host(leaf) else leaf, results)

    restore.replace(call, reports=False)


def _is_on_host(leaf: object) -> bool:
    return isinstance(leaf, _ON_HOST) and getattr(leaf, "dtype", None) != jax.dtypes.float0


def linear_operands(restore: Restorer) -> None:
    """The keyword only helped transposition, which now finds the linear operands itself."""
    restore.replace(
        lambda today, *args, linear, **kwargs: today(*args, **kwargs),
        when=lambda *args, **kwargs: "linear" in kwargs,
    )
