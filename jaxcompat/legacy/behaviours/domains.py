"""Arguments outside a function's domain, for which it used to give a number and now gives NaN or -inf."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from jaxcompat._jax.types import Array, ArrayLike
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy.behaviours.conversions import kind

Today = Callable[..., Array]


def _compiled(adapter: Today) -> Today:
    """An eager call is then one dispatch, and not one for each operation."""
    return jax.jit(adapter, static_argnums=0, inline=True)


@jax.jit
def _one_for_nan_times_zero(x: ArrayLike, y: ArrayLike) -> Array:
    return jnp.where(jnp.equal(x, 0) & jnp.isnan(y), 1, y)


def zero_times_nan(restore: Restorer) -> None:
    restore.replace(lambda today, x, y: today(x, _one_for_nan_times_zero(x, y)))


def quantiles_saturate(restore: Restorer) -> None:
    @_compiled
    def ndtri(today: Today, p: Array) -> Array:
        is_outside = (p <= 0) | (p >= 1)
        return jnp.where(
            is_outside, jnp.where(p > 0, jnp.inf, -jnp.inf), today(jnp.where(is_outside, 0.5, p))
        )

    # norm.ppf and norm.isf call it through the private module.
    restore.replace(ndtri, "jax.scipy.special.ndtri", "jax._src.scipy.special.ndtri")


def _is_pole(x: Array) -> Array:
    return (x <= 0) & (x % 1 == 0)


def gamma_at_poles(restore: Restorer) -> None:
    def at_poles(value: float, today: Today, x: Array) -> Array:
        return today(x) if kind(x) == "c" else jnp.where(_is_pole(x), value, today(x))

    # These two divide by gamma, and were 0 where only the divisor has a pole.
    def beta(today: Today, a: Array, b: Array) -> Array:
        return jnp.where(_is_pole(a + b) & ~_is_pole(a) & ~_is_pole(b), 0, today(a, b))

    def poch(today: Today, z: Array, m: Array) -> Array:
        return jnp.where(_is_pole(z) & ~_is_pole(z + m), 0, today(z, m))

    def has_two(*args: object, **kwargs: object) -> bool:
        return len(args) == 2

    restore.replace(_compiled(beta), "jax.scipy.special.beta", when=has_two)
    restore.replace(_compiled(poch), "jax.scipy.special.poch", when=has_two)
    restore.replace(_compiled(functools.partial(at_poles, jnp.inf)), "jax.scipy.special.gamma")
    restore.replace(_compiled(functools.partial(at_poles, 1.0)), "jax.scipy.special.gammasgn")


def _special(name: str, *args: ArrayLike) -> Array:
    """Looked up at each call, so that an old caller gets the old function."""
    function: Today = getattr(importlib.import_module("jax.scipy.special"), name)
    return function(*args)


def _bernoulli(k: Array, p: ArrayLike, loc: ArrayLike = 0) -> Array:
    x = jnp.subtract(k, loc)
    inside = _special("xlogy", x, p) + _special("xlog1py", 1 - x, jnp.negative(p))
    return jnp.where((x < 0) | (x > 1), -jnp.inf, inside)


def _geom(k: Array, p: ArrayLike, loc: ArrayLike = 0) -> Array:
    x = jnp.subtract(k, loc)
    return jnp.where(x <= 0, -jnp.inf, _special("xlog1py", x - 1, jnp.negative(p)) + jnp.log(p))


def _log_choices(first: Array, second: Array) -> Array:
    """The logarithm of the number of ways to interleave so many things of two kinds."""
    return lax.lgamma(first + second + 1.0) - lax.lgamma(first + 1.0) - lax.lgamma(second + 1.0)


def _binom(k: Array, n: ArrayLike, p: ArrayLike, loc: ArrayLike = 0) -> Array:
    x = jnp.subtract(k, loc)
    rest = jnp.subtract(n, x)
    inside = _log_choices(x, rest) + _special("xlogy", x, p) + _special("xlog1py", rest, jnp.negative(p))
    return jnp.where((x >= 0) & (rest > -1), inside, -jnp.inf)


def _nbinom(k: Array, n: ArrayLike, p: ArrayLike, loc: ArrayLike = 0) -> Array:
    x = jnp.subtract(k, loc)
    chances = _special("xlogy", n, p) + _special("xlogy", x, jnp.subtract(1, p))
    return jnp.where(x < 0, -jnp.inf, _log_choices(x, jnp.subtract(n, 1)) + chances)


def _poisson(k: Array, mu: ArrayLike, loc: ArrayLike = 0) -> Array:
    x = jnp.subtract(k, loc)
    return jnp.where(x < 0, -jnp.inf, _special("xlogy", x, mu) - lax.lgamma(x + 1) - mu)


def _may_be_fractional(k: ArrayLike = 0, *args: object, **kwargs: object) -> bool:
    return kind(k) not in ("b", "i", "u")


def _replace_masses(restore: Restorer, name: str, logpmf: Today) -> None:
    def logarithm(today: Today, *args: ArrayLike, **kwargs: ArrayLike) -> Array:
        dtype = jnp.result_type(*args, *kwargs.values())

        def promoted(value: ArrayLike) -> ArrayLike:
            return jnp.asarray(value, dtype) if kind(value) != "f" else value

        args, kwargs = jax.tree_util.tree_map(promoted, (args, kwargs))
        return logpmf(*args, **kwargs)

    module = f"jax.scipy.stats.{name}"
    restore.replace(logarithm, f"{module}.logpmf", when=_may_be_fractional)
    restore.replace(
        lambda *args, **kwargs: jnp.exp(logarithm(*args, **kwargs)), f"{module}.pmf", when=_may_be_fractional
    )


def fractional_counts(restore: Restorer) -> None:
    def betabinom(today: Today, k: Array, *args: object, **kwargs: object) -> Array:
        return today(jnp.floor(k), *args, **kwargs)

    formulas: dict[str, Today] = {"bernoulli": _bernoulli, "geom": _geom, "binom": _binom, "nbinom": _nbinom}
    for name, logpmf in formulas.items():
        _replace_masses(restore, name, logpmf)
    masses = ("jax.scipy.stats.betabinom.logpmf", "jax.scipy.stats.betabinom.pmf")
    restore.replace(betabinom, *masses, when=_may_be_fractional)


def fractional_poisson(restore: Restorer) -> None:
    _replace_masses(restore, "poisson", _poisson)


def zeta_of_large_powers(restore: Restorer) -> None:
    @_compiled
    def zeta(today: Today, x: Array, q: Array) -> Array:
        value = today(x, q)
        # XLA's series overflows there, although only the first term counts.
        return jnp.where(
            jnp.isnan(value) & (x > 1) & (q > 0), lax.stop_gradient(q ** -jnp.asarray(x, value.dtype)), value
        )

    restore.replace(zeta, when=lambda *args, **kwargs: len(args) == 2 and args[1] is not None)
