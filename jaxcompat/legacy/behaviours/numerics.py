"""Functions that now give other values, shapes or dtypes."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history import changes
from jaxcompat._jax import Tracer
from jaxcompat._jax.types import Array, ArrayLike, DType
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy.behaviours.arguments import solving_for_vectors
from jaxcompat.legacy.behaviours.conversions import kind
from jaxcompat.legacy.behaviours.dtypes import as_float, is_weak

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
        return today(jnp.where(x.real == 0, x.imag, x.real)).astype(jnp.result_type(x))

    def logsumexp(
        today: Callable[..., tuple[Array, Array]],
        a: ArrayLike,
        axis: int | None = None,
        b: ArrayLike | None = None,
        keepdims: bool = False,
        return_sign: bool = True,
    ) -> tuple[Array, Array]:
        size, phase = today(a, axis, b, keepdims, True)
        if not jnp.iscomplexobj(phase):
            return size, phase
        # The sign was that of the sum divided by its greatest term.
        turn = 1j * jnp.max(a, axis, keepdims=keepdims).imag
        relative = phase * jnp.exp(-turn)
        old_sign = sign(jnp.sign, relative)
        return size + jnp.log(relative * old_sign) + turn, old_sign

    def wants_sign(*args: object, return_sign: object = False, **kwargs: object) -> object:
        return (return_sign or any(args[4:5])) and "where" not in kwargs

    restore.replace(sign, "jax.numpy.sign", when=lambda x=None: kind(x) == "c")
    restore.replace(logsumexp, "jax.scipy.special.logsumexp", "jax.nn.logsumexp", when=wants_sign)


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
    def is_integer(x: object = 0.0) -> bool:
        return kind(x) in ("b", "i", "u")

    def rounded(today: Today, x: ArrayLike) -> Array:
        floats = as_float(x)
        was_strong = _callers.predates(
            _callers.caller(), changes.BEHAVIOURS["dtypes.strong_from_integers"].changed
        )
        return floats.astype(floats.dtype) if was_strong else floats

    restore.replace(rounded, when=is_integer)


def isscalar(restore: Restorer) -> None:
    def isscalar(today: Today, element: object) -> bool:
        convert = getattr(element, "__jax_array__", None)
        array = element if convert is None else convert()
        # A weak array without axes is what a Python number becomes under jit.
        return np.isscalar(array) or (is_weak(array) and getattr(array, "shape", None) == ())

    restore.replace(isscalar)


def toeplitz_ravels(restore: Restorer) -> None:
    def toeplitz(today: Today, c: ArrayLike, r: ArrayLike | None = None) -> Array:
        return today(jnp.ravel(c), None if r is None else jnp.ravel(r))

    restore.replace(toeplitz)


def solve_prefers_vectors(restore: Restorer) -> None:
    def solve(today: Today, *args: object, **kwargs: object) -> object:
        return (solving_for_vectors(today, args, kwargs) or functools.partial(today, *args, **kwargs))()

    restore.replace(solve)


def empty_is_zero(restore: Restorer) -> None:
    restore.replace(lambda today, *args, **kwargs: jnp.zeros(*args, **kwargs), "jax.numpy.empty")
    restore.replace(
        lambda today, prototype, *args, **kwargs: jnp.zeros_like(prototype, *args, **kwargs),
        "jax.numpy.empty_like",
    )


def arange_on_the_host(restore: Restorer) -> None:
    def is_fractional(
        start: object = 0, stop: object = None, step: object = None, *_: object, **__: object
    ) -> bool:
        return step is not None and "f" in (kind(start), kind(step))

    def arange(
        today: Today,
        start: float,
        stop: float | None = None,
        step: float = 1,
        dtype: DType | None = None,
        **place: object,
    ) -> Array:
        bounds = [bound for bound in (start, stop) if bound is not None]
        if any(isinstance(each, Tracer) for each in (*bounds, step)) or place.get("out_sharding") is not None:
            return today(start, stop, step, dtype, **place)
        dtype = jax.dtypes.canonicalize_dtype(jnp.result_type(*bounds, step) if dtype is None else dtype)
        convert: Today = jnp.asarray
        return convert(np.arange(*[0, *bounds][-2:], step, dtype=dtype), **place)

    restore.replace(arange, when=is_fractional)


def covariance_of_one_row(restore: Restorer) -> None:
    def is_one_row(*args: object, **kwargs: object) -> bool:
        rowvar = args[2] if args[2:] else kwargs.get("rowvar", True)
        return not rowvar and bool(args) and getattr(args[0], "shape", ())[:-1] == (1,)

    # A single row was one variable, whatever `rowvar` said.
    restore.replace(lambda today, m, *args, **kwargs: today(m[0], *args, **kwargs), when=is_one_row)
