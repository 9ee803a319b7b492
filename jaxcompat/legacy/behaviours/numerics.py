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
from jaxcompat.legacy.behaviours.gradients import is_traced

Today = Callable[..., Array]
_WEAK_FROM_INTEGERS = changes.BEHAVIOURS["dtypes.strong_from_integers"].changed
_SHAPED_INVERSE = changes.BEHAVIOURS["numerics.flat_inverse"].changed


@functools.cache
def _clamping(today: Today) -> Today:
    """One compiled function, so that an eager call is one dispatch."""

    def take(a: Array, indices: Array, axis: int | None, options: tuple[tuple[str, object], ...]) -> Array:
        indices = jnp.asarray(indices)
        if kind(indices) == "i":
            indices = jnp.where(indices < 0, indices.astype(int) + jnp.size(jnp.asarray(a), axis), indices)
        return today(a, indices, axis, None, "clip", **dict(options))

    return jax.jit(take, static_argnums=(2, 3), inline=True)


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
        if mode is not None or out is not None or "fill_value" in options:
            return today(a, indices, axis, out, mode, **options)
        return _clamping(today)(a, indices, axis, tuple(options.items()))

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


@functools.partial(jax.jit, inline=True)
def _relu6(x: ArrayLike) -> Array:
    return jnp.minimum(jnp.maximum(x, 0), 6.0)


def relu6_gradient(restore: Restorer) -> None:
    hard_sigmoid = jax.jit(lambda x: _relu6(x + 3.0) / 6.0, inline=True)
    restore.replace(lambda today, x: _relu6(x), "jax.nn.relu6", when=is_traced)
    restore.replace(lambda today, x: hard_sigmoid(x), "jax.nn.hard_sigmoid", when=is_traced)
    restore.replace(
        lambda today, x: x * hard_sigmoid(x), "jax.nn.hard_silu", "jax.nn.hard_swish", when=is_traced
    )


def masked_log_softmax(restore: Restorer) -> None:
    def unmasked(
        finish: Callable[[Array], Array],
        today: Today,
        x: ArrayLike,
        axis: int = -1,
        where: ArrayLike = True,
        initial: ArrayLike | None = None,
    ) -> Array:
        floats = as_float(x)
        kept = jnp.where(where, floats, -jnp.inf)
        return finish(floats - jax.nn.logsumexp(kept, axis, keepdims=True))

    def has_mask(x: object = None, axis: object = -1, where: object = None, initial: object = None) -> bool:
        return where is not None

    restore.replace(functools.partial(unmasked, jnp.asarray), "jax.nn.log_softmax", when=has_mask)
    restore.replace(functools.partial(unmasked, jnp.exp), "jax.nn.softmax", when=has_mask)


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
        # The sign was that of the sum divided by its greatest term that has a weight.
        weighted = a if b is None else jnp.where(jnp.equal(b, 0), -jnp.inf, a)
        turn = 1j * jnp.max(weighted, axis, keepdims=keepdims).imag
        relative = phase * jnp.exp(-turn)
        old_sign = sign(jnp.sign, relative)
        return size + jnp.log(relative * old_sign) + turn, old_sign

    def wants_sign(*args: object, return_sign: object = False, **kwargs: object) -> object:
        return (return_sign or any(args[4:5])) and "where" not in kwargs

    restore.replace(sign, "jax.numpy.sign", when=lambda x=None: kind(x) == "c")
    restore.replace(logsumexp, "jax.scipy.special.logsumexp", "jax.nn.logsumexp", when=wants_sign)


def inverse_keeps_axes(restore: Restorer) -> None:
    def unique(today: Callable[..., tuple[Array, ...]], ar: ArrayLike, *args: int, **kwargs: int) -> object:
        given = {**dict(zip(("return_index", "return_inverse", "return_counts", "axis"), args)), **kwargs}
        results, axis = today(ar, *args, **kwargs), given.get("axis")
        is_due = (_callers.release() or ()) >= _SHAPED_INVERSE
        if not (is_due and given.get("return_inverse")) or axis is None:
            return results
        restore.report()
        place, shape = 1 + bool(given.get("return_index")), [1] * jnp.ndim(ar)
        shape[axis] = -1
        return (*results[:place], results[place].reshape(shape), *results[place + 1 :])

    restore.replace(unique, reports=False)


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
        if not return_inverse or results[1 + bool(return_index)].ndim == 1:
            return results
        restore.report()
        return tuple(
            result.ravel() if place == 1 + bool(return_index) else result
            for place, result in enumerate(results)
        )

    restore.replace(unique, reports=False)


def rounding_gives_floats(restore: Restorer) -> None:
    def is_integer(x: object = 0.0) -> bool:
        return kind(x) in ("b", "i", "u")

    @functools.partial(jax.jit, static_argnums=1, inline=True)
    def floats(x: Array, is_strong: bool) -> Array:
        result = as_float(x)
        return result.astype(result.dtype) if is_strong else result

    def rounded(today: Today, x: ArrayLike) -> Array:
        result: Array = floats(x, is_weak(x) and _callers.predates(_callers.caller(), _WEAK_FROM_INTEGERS))
        return result

    restore.replace(rounded, when=is_integer)


def isscalar(restore: Restorer) -> None:
    def isscalar(today: Today, element: object) -> bool:
        convert = getattr(element, "__jax_array__", None)
        array = element if convert is None else convert()
        # A weak array without axes is what a Python number becomes under jit.
        return np.isscalar(array) or (is_weak(array) and getattr(array, "shape", None) == ())

    restore.replace(isscalar, when=lambda element: not np.isscalar(element))


def toeplitz_ravels(restore: Restorer) -> None:
    def toeplitz(today: Today, c: ArrayLike, r: ArrayLike | None = None) -> Array:
        return today(jnp.ravel(c), None if r is None else jnp.ravel(r))

    restore.replace(toeplitz, when=lambda c, r=None: getattr(c, "ndim", 0) > 1 or getattr(r, "ndim", 0) > 1)


def solve_prefers_vectors(restore: Restorer) -> None:
    def solve(today: Today, *args: object, **kwargs: object) -> object:
        return (solving_for_vectors(today, args, kwargs) or functools.partial(today, *args, **kwargs))()

    restore.replace(solve, when=lambda *args, **kwargs: solving_for_vectors(jnp.asarray, args, kwargs))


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
        first, last = [0, *bounds][-2:]
        return convert(np.arange(first, last, step, dtype=dtype), **place)

    restore.replace(arange, when=is_fractional)


def covariance_of_one_row(restore: Restorer) -> None:
    def is_one_row(*args: object, **kwargs: object) -> bool:
        rowvar = args[2] if args[2:] else kwargs.get("rowvar", True)
        return not rowvar and bool(args) and getattr(args[0], "shape", ())[:-1] == (1,)

    # A single row was one variable, whatever `rowvar` said.
    restore.replace(lambda today, m, *args, **kwargs: today(m[0], *args, **kwargs), when=is_one_row)


def inverse_rotation(restore: Restorer) -> None:
    restore.replace(lambda today, quat: -today(quat), "jax._src.scipy.spatial.transform._inv")
