"""What `jax.numpy` has lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import jax.numpy as jnp

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike
from jaxcompat.legacy import _callers
from jaxcompat.legacy._wrapping import Function
from jaxcompat.legacy.restored.libraries import NINF, NZERO, PZERO, issubsctype

__all__ = ["NINF", "NZERO", "PZERO", "issubsctype"]


def in1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, invert: bool = False) -> Array:
    return jnp.isin(jnp.ravel(ar1), ar2, invert=invert)


def msort(a: ArrayLike) -> Array:
    return jnp.sort(a, axis=0)


def promote_dtypes(*args: ArrayLike) -> Sequence[ArrayLike]:
    """Before JAX 0.3.22 a single argument came back as it was, so a NumPy array stayed one."""
    if len(args) < 2 and _callers.predates(_callers.caller(), (0, 3, 22)):
        return args
    promoted: list[Array] = find("jax._src.numpy.util:promote_dtypes")(*args)
    return promoted


def documented_as(fun: object, *args: object, **options: object) -> Callable[[Function], Function]:
    """`_wraps`, later `implements`, with which a function took the name and the docstring of NumPy's."""

    def decorate(function: Function) -> Function:
        function.__doc__ = fun.__doc__
        function.__name__ = getattr(fun, "__name__", function.__name__)
        return function

    return decorate
