"""What `jax.interpreters.ad` has lost."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax.core import AbstractValue
from jax.interpreters import ad

from jaxcompat._jax.types import Array


def instantiate_zeros_aval(aval: AbstractValue, tangent: object) -> object:
    return ad.zeros_like_aval(aval) if isinstance(tangent, ad.Zero) else tangent


def replace_float0s(primal: Array, tangent: Array) -> Array:
    return jnp.zeros_like(primal) if getattr(tangent, "dtype", None) == jax.dtypes.float0 else tangent


def recast_to_float0(primal: Array, tangent: Array) -> object:
    is_inexact = jnp.issubdtype(jnp.result_type(primal), jnp.inexact)
    return tangent if is_inexact else ad.Zero(jax.core.ShapedArray(jnp.shape(primal), jax.dtypes.float0))
