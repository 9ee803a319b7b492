"""What SciPy itself has removed. scipy.py has what `jax.scipy` has."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import scipy.integrate
import scipy.special
from numpy.typing import ArrayLike

from jaxcompat.legacy import _callers

if TYPE_CHECKING:
    from jaxcompat._jax.types import HostArray

# The JAX of the time of SciPy 1.11, whose Simpson's rule takes an even number of samples in a new way.
_NEW_SIMPSON = (0, 4, 13)


def simps(
    y: ArrayLike, x: ArrayLike | None = None, dx: float = 1.0, axis: int = -1, even: str | None = None
) -> object:
    """With an even number of samples, one interval was a trapezoid: the last, the first, or each in turn."""
    if even is None:
        even = "avg" if (_callers.release() or ()) < _NEW_SIMPSON else "simpson"
    if even not in ("avg", "first", "last", "simpson"):
        raise ValueError(f"even must be 'avg', 'first', 'last' or 'simpson', not {even!r}.")
    heights = np.moveaxis(np.asarray(y), axis, -1)
    places = None if x is None else np.moveaxis(np.asarray(x), axis if np.ndim(x) > 1 else 0, -1)

    def over(rule: Callable[..., HostArray], part: slice) -> HostArray:
        return rule(heights[..., part], x=None if places is None else places[..., part], dx=dx)

    # Old code's `simpson` leads here, so this needs SciPy's own.
    simpson, trapezoid = inspect.unwrap(scipy.integrate.simpson), scipy.integrate.trapezoid
    if heights.shape[-1] % 2 or even == "simpson":
        return over(simpson, slice(None))
    first = over(simpson, slice(-1)) + over(trapezoid, slice(-2, None))
    last = over(trapezoid, slice(2)) + over(simpson, slice(1, None))
    return {"first": first, "last": last, "avg": (first + last) / 2}[even]


def cumtrapz(
    y: ArrayLike, x: ArrayLike | None = None, dx: float = 1.0, axis: int = -1, initial: float | None = None
) -> HostArray:
    """`initial` was only put in front. It was not added to the sums."""
    sums: HostArray = scipy.integrate.cumulative_trapezoid(y, x, dx, axis)
    return sums if initial is None else np.insert(sums, 0, initial, axis)


def central_diff_weights(Np: int, ndiv: int = 1) -> HostArray:
    if Np % 2 == 0 or Np <= ndiv:
        raise ValueError(f"A central difference needs an odd number of points above {ndiv}, not {Np}.")
    # Row k of the inverse takes samples to the coefficient of t**k in the polynomial through them.
    to_coefficients = np.linalg.inv(np.vander(np.arange(Np) - Np // 2, increasing=True))
    weights: HostArray = math.factorial(ndiv) * to_coefficients[ndiv]
    return weights


def derivative(
    func: Callable[..., HostArray],
    x0: float,
    dx: float = 1.0,
    n: int = 1,
    args: tuple[object, ...] = (),
    order: int = 3,
) -> object:
    weights = central_diff_weights(order, n)
    return (
        sum(weight * func(x0 + (step - order // 2) * dx, *args) for step, weight in enumerate(weights))
        / dx**n
    )


def sph_harm(m: ArrayLike, n: ArrayLike, theta: ArrayLike, phi: ArrayLike) -> object:
    # The two angles have swapped their names.
    return scipy.special.sph_harm_y(np.asarray(n, int), np.asarray(m, int), phi, theta)


def lpmn(m: int, n: int, z: float) -> tuple[HostArray, ...]:
    """The values and the derivatives, with one row for each order from 0 to `m`, which may be negative."""
    if abs(m) > n or np.ndim(z) or np.iscomplexobj(z):
        raise ValueError(f"lpmn needs abs(m) <= n and one real number z, but got {m}, {n} and {z}.")
    cut, orders = 3 if abs(z) > 1 else 2, np.arange(abs(int(m)) + 1) * int(np.sign(m))
    both = scipy.special.assoc_legendre_p_all(int(n), abs(int(m)), float(z), branch_cut=cut, diff_n=1)
    return tuple(each.T[orders] for each in both)


def lpn(n: int, z: complex) -> tuple[HostArray, ...]:
    return tuple(scipy.special.legendre_p_all(int(n), z * 1.0, diff_n=1))


def binom_test(x: ArrayLike, n: int | None = None, p: float = 0.5, alternative: str = "two-sided") -> object:
    """`x` is the number of successes, or the numbers of successes and of failures."""
    counts = np.atleast_1d(x).astype(int)
    return scipy.stats.binomtest(counts[0], counts.sum() if len(counts) == 2 else n, p, alternative).pvalue


def median_absolute_deviation(
    x: ArrayLike,
    axis: int | None = 0,
    center: Callable[..., object] = np.median,
    scale: float = 1.4826,
    nan_policy: str = "propagate",
) -> object:
    """Its successor divides by `scale`, and does not scale by default."""
    return scipy.stats.median_abs_deviation(x, axis, center, 1 / scale, nan_policy)


def itemfreq(a: ArrayLike) -> HostArray:
    return np.column_stack(np.unique(a, return_counts=True))
