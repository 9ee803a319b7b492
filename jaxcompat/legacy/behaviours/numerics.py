"""Functions that now give other values, shapes or dtypes."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._jax.types import Array, ArrayLike
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _retrying
from jaxcompat.legacy._retrying import Function
from jaxcompat.legacy.behaviours.arguments import SOLVERS, solving_for_vectors

Today = Callable[..., Array]


def _given_today(adapter: Function) -> Callable[[Function], Function]:
    return lambda inner: lambda *args, **kwargs: adapter(inner, *args, **kwargs)


def _replace(patches: Patches, module: str, names: str, adapter: Function) -> None:
    """`adapter` gets today's function as its first argument."""
    for name in names.split():
        _retrying.replace(patches, f"{module}.{name}", _given_today(adapter))


def _wrapped_once(indices: ArrayLike, array: ArrayLike, axis: int | None) -> Array:
    indices = jnp.asarray(indices)
    if not jnp.issubdtype(indices.dtype, jnp.signedinteger):
        return indices
    return jnp.where(indices < 0, indices.astype(int) + jnp.size(array, axis), indices)


def take_clamps(patches: Patches) -> None:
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

    _replace(patches, "jax.numpy", "take", take)
    _replace(patches, "jax.numpy", "take_along_axis", take_along_axis)
    _retrying.replace_array_method(patches, "take", _given_today(take))


def relu6_gradient(patches: Patches) -> None:
    def relu6(today: Today, x: ArrayLike) -> Array:
        return jnp.minimum(jnp.maximum(x, 0), 6.0)

    _replace(patches, "jax.nn", "relu6", relu6)
    _replace(patches, "jax.nn", "hard_sigmoid", lambda today, x: relu6(today, x + 3.0) / 6.0)
    _replace(patches, "jax.nn", "hard_silu hard_swish", lambda today, x: x * (relu6(today, x + 3.0) / 6.0))


def masked_log_softmax(patches: Patches) -> None:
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

    _replace(patches, "jax.nn", "log_softmax", functools.partial(unmasked, jnp.asarray))
    _replace(patches, "jax.nn", "softmax", functools.partial(unmasked, jnp.exp))


def complex_sign(patches: Patches) -> None:
    def sign(today: Today, x: Array) -> Array:
        if not jnp.iscomplexobj(x):
            return today(x)
        return today(jnp.where(x.real == 0, x.imag, x.real)).astype(jnp.result_type(x))

    _replace(patches, "jax.numpy", "sign", sign)


def flat_inverse(patches: Patches) -> None:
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

    _replace(patches, "jax.numpy", "unique", unique)


def rounding_gives_floats(patches: Patches) -> None:
    def rounded(today: Today, x: ArrayLike) -> Array:
        result = today(x)
        return (
            result
            if jnp.issubdtype(result.dtype, jnp.inexact)
            else result.astype("float64" if result.dtype.itemsize == 8 else "float32")
        )

    _replace(patches, "jax.numpy", "floor ceil trunc fix", rounded)


def isscalar(patches: Patches) -> None:
    _replace(patches, "jax.numpy", "isscalar", lambda today, element: np.isscalar(element))


def toeplitz_ravels(patches: Patches) -> None:
    def toeplitz(today: Today, c: ArrayLike, r: ArrayLike | None = None) -> Array:
        return today(jnp.ravel(c), None if r is None else jnp.ravel(r))

    _replace(patches, "jax.scipy.linalg", "toeplitz", toeplitz)


def solve_prefers_vectors(patches: Patches) -> None:
    def solve(today: Today, *args: object, **kwargs: object) -> object:
        return (solving_for_vectors(today, args, kwargs) or functools.partial(today, *args, **kwargs))()

    for function in SOLVERS:
        _retrying.replace(patches, function, _given_today(solve))


def empty_is_zero(patches: Patches) -> None:
    _replace(
        patches,
        "jax.numpy",
        "empty empty_like",
        lambda today, *args, **kwargs: jnp.zeros_like(today(*args, **kwargs)),
    )
