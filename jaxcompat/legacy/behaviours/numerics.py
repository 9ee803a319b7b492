"""Functions that now give other values, shapes or dtypes."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._jax.types import Array, ArrayLike
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy.behaviours.arguments import solving_for_vectors

Today = Callable[..., Array]


def _wrapped_once(indices: ArrayLike, array: ArrayLike, axis: int | None) -> Array:
    indices = jnp.asarray(indices)
    if not jnp.issubdtype(indices.dtype, jnp.signedinteger):
        return indices
    return jnp.where(indices < 0, indices.astype(int) + jnp.size(array, axis), indices)


def take_clamps(restore: Restorer) -> None:
    def take(
        today: Today,
        a: ArrayLike,
        indices: ArrayLike,
        axis: int | None = None,
        out: None = None,
        mode: str | None = None,
        **options: object,
    ) -> Array:
        if mode is None and "fill_value" not in options:
            indices, mode = _wrapped_once(indices, a, axis), "clip"
        return today(a, indices, axis, out, mode, **options)

    def take_along_axis(
        today: Today,
        arr: ArrayLike,
        indices: ArrayLike,
        axis: int | None = -1,
        mode: str | None = None,
        **options: object,
    ) -> Array:
        return today(
            arr, indices, axis, "clip" if mode is None and "fill_value" not in options else mode, **options
        )

    restore.replace(take, "jax.numpy.take")
    restore.replace(take_along_axis, "jax.numpy.take_along_axis")
    restore.replace_array_method("take", take)


def relu6_gradient(restore: Restorer) -> None:
    def relu6(today: Today, x: ArrayLike) -> Array:
        return jnp.minimum(jnp.maximum(x, 0), 6.0)

    restore.replace(relu6, "jax.nn.relu6")
    restore.replace(lambda today, x: relu6(today, x + 3.0) / 6.0, "jax.nn.hard_sigmoid")
    restore.replace(
        lambda today, x: x * (relu6(today, x + 3.0) / 6.0), "jax.nn.hard_silu", "jax.nn.hard_swish"
    )


def masked_log_softmax(restore: Restorer) -> None:
    def unmasked(
        finish: Callable[[Array], Array],
        today: Today,
        x: ArrayLike,
        axis: int = -1,
        where: ArrayLike | None = None,
        initial: ArrayLike | None = None,
    ) -> Array:
        if where is None:
            return today(x, axis)
        kept = jnp.where(where, x, -jnp.inf)
        return finish(jnp.asarray(x) - jax.nn.logsumexp(kept, axis, keepdims=True))

    restore.replace(functools.partial(unmasked, jnp.asarray), "jax.nn.log_softmax")
    restore.replace(functools.partial(unmasked, jnp.exp), "jax.nn.softmax")


def complex_sign(restore: Restorer) -> None:
    def sign(today: Today, x: Array) -> Array:
        if not jnp.iscomplexobj(x):
            return today(x)
        return today(jnp.where(x.real == 0, x.imag, x.real)).astype(jnp.result_type(x))

    restore.replace(sign)


def flat_inverse(restore: Restorer) -> None:
    def unique(
        today: Callable[..., tuple[Array, ...]],
        ar: ArrayLike,
        return_index: bool = False,
        return_inverse: bool = False,
        *args: object,
        **options: object,
    ) -> object:
        results = today(ar, return_index, return_inverse, *args, **options)
        if not return_inverse:
            return results
        return tuple(
            result.ravel() if place == 1 + bool(return_index) else result
            for place, result in enumerate(results)
        )

    restore.replace(unique)


def rounding_gives_floats(restore: Restorer) -> None:
    def rounded(today: Today, x: ArrayLike) -> Array:
        result = today(x)
        return (
            result
            if jnp.issubdtype(result.dtype, jnp.inexact)
            else result.astype("float64" if result.dtype.itemsize == 8 else "float32")
        )

    restore.replace(rounded)


def isscalar(restore: Restorer) -> None:
    restore.replace(lambda today, element: np.isscalar(element))


def toeplitz_ravels(restore: Restorer) -> None:
    def toeplitz(today: Today, c: ArrayLike, r: ArrayLike | None = None) -> Array:
        return today(jnp.ravel(c), None if r is None else jnp.ravel(r))

    restore.replace(toeplitz)


def solve_prefers_vectors(restore: Restorer) -> None:
    def solve(today: Today, *args: object, **kwargs: object) -> object:
        return (solving_for_vectors(today, args, kwargs) or functools.partial(today, *args, **kwargs))()

    restore.replace(solve)


def empty_is_zero(restore: Restorer) -> None:
    restore.replace(
        lambda today, *args, **kwargs: jnp.zeros_like(today(*args, **kwargs)),
    )
