"""Results that used to have another dtype or weak type. A weak float takes the width of what it meets."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history import versions
from jaxcompat._history.changes.dtypes import STRONG_IN, STRONG_WITH_AXES_IN
from jaxcompat._jax import Tracer, era
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike, DType
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy.behaviours.conversions import kind

Today = Callable[..., Array]
_dtypes = find("jax._src:dtypes")


def is_weak(first: object = None, *others: object, **options: object) -> bool:
    """Whether a call's first argument is weakly typed. If it is not, neither is the result."""
    return getattr(first, "weak_type", False) or type(first) in (int, float)


def _is_integer(value: object) -> bool:
    return kind(value) in ("b", "i", "u")


def as_float(value: ArrayLike) -> Array:
    """As JAX promotes integers for a function of floats. A weak type stays weak."""
    if is_weak(value):
        return jnp.multiply(value, 1.0)
    array = jnp.asarray(value)
    # Looked up in its module at each call, since an old program has it replaced.
    return array.astype(_dtypes.to_inexact_dtype(array.dtype)) if _is_integer(array) else array


def strong(restore: Restorer, results: object) -> object:
    def convert(result: Array) -> Array:
        aval = getattr(result, "aval", result)
        if not (getattr(aval, "weak_type", False) and jnp.issubdtype(result.dtype, jnp.inexact)):
            return result
        restore.report()
        return jax.lax.convert_element_type(result, result.dtype)

    return jax.tree_util.tree_map(convert, results)


def strong_from_integers(restore: Restorer) -> None:
    def call(today: Today, *args: ArrayLike, **kwargs: object) -> object:
        result = today(*args, **kwargs)
        is_from_integers = result is not NotImplemented and all(
            is_weak(each) and _is_integer(each) for each in args
        )
        return strong(restore, result) if is_from_integers else result

    def is_weak_integer(first: object = None, *others: object, **options: object) -> bool:
        return type(first) is int or (getattr(first, "weak_type", False) and _is_integer(first))

    restore.replace(call, when=is_weak_integer, reports=False)
    for owner in (era.ARRAY_TYPES[0], Tracer):
        for operator in ("__truediv__", "__rtruediv__"):
            restore.replace_method(owner, operator, call, when=is_weak_integer, reports=False)


def strong_results(restore: Restorer) -> None:
    def call(releases: versions.Spans, today: Today, /, *args: object, **kwargs: object) -> object:
        result = today(*args, **kwargs)
        return strong(restore, result) if versions.is_within(_callers.release() or (), releases) else result

    def is_weak_with_axes(first: object = None, *others: object, **options: object) -> object:
        return is_weak(first) and getattr(first, "ndim", 0)

    for table, when in ((STRONG_IN, is_weak), (STRONG_WITH_AXES_IN, is_weak_with_axes)):
        for function, releases in table.items():
            restore.replace(
                functools.partial(call, versions.spans(releases)), function, when=when, reports=False
            )


def uint32_promotes_to_int64(restore: Restorer) -> None:
    def promote_types(today: Callable[[type, type], object], a: type, b: type) -> object:
        result = today(a, b)
        if result != np.int32 or np.uint32 not in (np.dtype(a), np.dtype(b)):
            return result
        restore.report()
        return np.dtype(np.int64)

    restore.replace(promote_types, reports=False)


def polyval_gives_floats(restore: Restorer) -> None:
    def are_integers(p: ArrayLike = 0.0, x: ArrayLike = 0.0, **options: object) -> bool:
        return _is_integer(p) and _is_integer(x)

    def polyval(today: Today, p: ArrayLike, x: ArrayLike, **options: object) -> Array:
        dtype = as_float(jnp.zeros((), jnp.result_type(p, x))).dtype
        return today(jnp.asarray(p, dtype), jnp.asarray(x, dtype), **options)

    restore.replace(polyval, when=are_integers)


def _first_as_float(convert: Callable[[ArrayLike], Array], restore: Restorer) -> None:
    def has_integers(first: object = 0.0, *others: object, **options: object) -> bool:
        return _is_integer(first)

    restore.replace(
        lambda today, first, *args, **kwargs: today(convert(first), *args, **kwargs), when=has_integers
    )


unwrap_gives_floats = functools.partial(_first_as_float, lambda value: jnp.asarray(value, float))
matrix_power_gives_floats = functools.partial(_first_as_float, as_float)


def histogram_of_integers(restore: Restorer) -> None:
    def histogram(
        today: Callable[..., tuple[Array, Array]],
        a: ArrayLike,
        bins: ArrayLike = 10,
        range: object = None,
        weights: ArrayLike | None = None,
        density: bool | None = None,
    ) -> tuple[Array, Array]:
        counts, edges = today(a, bins, range, weights, density)
        edges = jnp.asarray(bins) if _is_integer(bins) and jnp.ndim(bins) else edges
        counted = a if weights is None else weights
        if density or not _is_integer(counted):
            return counts, edges
        restore.report()
        return counts.astype(jnp.result_type(counted)), edges

    restore.replace(histogram, reports=False)


def spacing_in_full_width(restore: Restorer) -> None:
    def widened(bound: ArrayLike) -> ArrayLike:
        is_narrow = hasattr(bound, "dtype") and jnp.result_type(bound).itemsize < default().itemsize
        return jnp.asarray(bound, jnp.result_type(bound, default())) if is_narrow else bound

    def default() -> DType:
        return np.dtype(jax.dtypes.canonicalize_dtype(float))

    def space(today: Today, start: ArrayLike, stop: ArrayLike, *args: object, **kwargs: object) -> Array:
        bounds = widened(start), widened(stop)
        if bounds[0] is not start or bounds[1] is not stop:
            restore.report()
        return today(*bounds, *args, **kwargs)

    restore.replace(space, reports=False)


def signed_trace(restore: Restorer) -> None:
    restore.replace(
        lambda today, a, *args, **kwargs: today(a.astype(int), *args, **kwargs),
        when=lambda a=None, *args, **kwargs: getattr(a, "dtype", None) in (np.uint8, np.uint16),
    )


def whole_ranks(restore: Restorer) -> None:
    @functools.partial(jax.jit, static_argnums=(0, 2, 3), inline=True)
    def ranks(today: Today, a: Array, method: str, axis: int | None) -> Array:
        # Each NaN came after all numbers, and tied with nothing.
        is_nan = jnp.isnan(a)
        levels = today(jnp.where(is_nan, jnp.inf, a) if kind(a) == "f" else a, "dense", axis=axis)
        keys = jnp.where(is_nan.reshape(levels.shape), a.size + jnp.cumsum(is_nan, axis), levels.astype(int))
        found = today(keys, method, axis=axis)
        return found if method == "average" else found.astype(int)

    def rankdata(
        today: Today, a: Array, method: str = "average", *, axis: int | None = None, **_: object
    ) -> object:
        return ranks(today, a, method, axis)

    restore.replace(rankdata, when=lambda *args, nan_policy="propagate", **kwargs: nan_policy == "propagate")


def canonical_by_keyword(restore: Restorer) -> None:
    def dtype(today: Callable[[object], DType], x: object, *, canonicalize: bool) -> object:
        return (
            jax.dtypes.canonicalize_dtype(today(x), allow_extended_dtype=True) if canonicalize else today(x)
        )

    if restore.change.changed <= _callers.RUNNING:
        restore.replace(dtype, when=lambda *args, **kwargs: "canonicalize" in kwargs)


def scales_widen_initializers(restore: Restorer) -> None:
    def scale_of(*args: ArrayLike, **kwargs: ArrayLike) -> ArrayLike:
        return args[0] if args else kwargs.get("scale", kwargs.get("stddev", 1.0))

    def initializer(today: Callable[..., Today], *args: ArrayLike, **kwargs: ArrayLike) -> Today:
        options = {name: value for name, value in kwargs.items() if name not in ("scale", "stddev")}
        unscaled, scale = today(1.0, *args[1:], **options), scale_of(*args, **kwargs)

        @functools.wraps(unscaled)
        def init(*args: object, **kwargs: object) -> Array:
            return unscaled(*args, **kwargs) * scale

        return init

    restore.replace(initializer, when=lambda *args, **kwargs: hasattr(scale_of(*args, **kwargs), "dtype"))
