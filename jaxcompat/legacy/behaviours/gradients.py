"""Gradients that have changed, most of them at points where they are now NaN or infinite."""

from __future__ import annotations

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history.records import names_in
from jaxcompat._jax import Tracer
from jaxcompat._jax.types import Array, ArrayLike
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy.behaviours.conversions import kind
from jaxcompat.legacy.behaviours.dtypes import as_float

Today = Callable[..., Array]
# The distributions that take xlogy or xlog1py into their own modules.
_DISTRIBUTIONS = names_in(
    "jax._src.scipy.stats", "bernoulli beta binom chi2 dirichlet gamma geom multinomial nbinom poisson"
)


def is_traced(*args: object, **kwargs: object) -> bool:
    """Only then can a gradient be taken."""
    # A generator for `any` would add a tenth to an eager call.
    for value in (*args, *kwargs.values()) if kwargs else args:  # noqa: SIM110
        if isinstance(value, Tracer):
            return True
    return False


def xlogy_at_zero(restore: Restorer) -> None:
    def xlogy(today: Today, x: ArrayLike, y: ArrayLike) -> Array:
        is_zero = jnp.equal(x, 0)
        # Both arguments are replaced, so that no NaN is there to be multiplied by the cotangent of 0.
        return jnp.where(is_zero, 0, today(jnp.where(is_zero, 1, x), jnp.where(is_zero, 1, y)))

    def entr(today: Today, x: ArrayLike) -> Array:
        is_zero = jnp.equal(x, 0)
        return jnp.where(is_zero, 0, today(jnp.where(is_zero, 1, x)))

    modules = ["jax.scipy.special", *_DISTRIBUTIONS]
    functions = [f"{module}.{name}" for module in modules for name in ("xlogy", "xlog1py")]
    restore.replace(xlogy, *functions, when=is_traced)
    restore.replace(entr, "jax.scipy.special.entr", when=is_traced)


def xlogy_of_integers(restore: Restorer) -> None:
    """JAX's rule multiplies by the tangent of `x`, and that of an integer can no longer be multiplied."""

    def xlogy(today: Today, x: ArrayLike, y: ArrayLike) -> Array:
        return today(jnp.asarray(x, jnp.result_type(x, y)), y)

    def is_integer_beside_tracer(x: object = None, y: object = None) -> bool:
        return isinstance(y, Tracer) and kind(x) in ("b", "i", "u") and jnp.issubdtype(y.dtype, jnp.floating)

    if restore.change.changed <= _callers.RUNNING:
        restore.replace(xlogy, when=is_integer_beside_tracer)


def uniform_at_its_ends(restore: Restorer) -> None:
    def cdf(today: Today, x: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Array:
        value = today(x, loc, scale)
        is_at_an_end = jnp.equal(x, loc) | jnp.equal(x, jnp.add(jnp.asarray(loc, value.dtype), scale))
        return jnp.where(is_at_an_end, (jnp.asarray(x, value.dtype) - loc) / scale, value)

    restore.replace(cdf, when=is_traced)


def hypot_at_origin(restore: Restorer) -> None:
    def hypot(today: Today, x1: ArrayLike, x2: ArrayLike) -> Array:
        at_origin = jnp.equal(x1, 0) & jnp.equal(x2, 0)
        elsewhere = today(jnp.where(at_origin, 1, x1), x2)
        # At the origin it was the greater of the two magnitudes, which share the gradient.
        return jnp.where(at_origin, jnp.maximum(jnp.abs(x1), jnp.abs(x2)), elsewhere)

    restore.replace(hypot, when=is_traced)


def zero_to_the_zero(restore: Restorer) -> None:
    def may_be_zero(base: object = None, exponent: object = 1, *others: object, **options: object) -> bool:
        # A whole exponent has its own rule, and a literal one can be read.
        is_known = isinstance(exponent, int) or (isinstance(exponent, float) and exponent != 0)
        kinds = (float, np.ndarray, jnp.ndarray)
        return isinstance(base, Tracer) and not is_known and isinstance(exponent, kinds)

    def power(today: Today, base: Array, exponent: ArrayLike) -> Array:
        return today(jnp.where((base == 0) & jnp.equal(exponent, 0), 1, base), exponent)

    def of_powers(today: Today, x: Array, *args: object, **kwargs: object) -> Array:
        # These raise `x` to the power of 0. Next to 0 the values are the same, and the gradient is finite.
        return today(x + jnp.where(x == 0, 1e-30, 0), *args, **kwargs)

    def is_traced_float(x: object = None, *args: object, **kwargs: object) -> bool:
        return isinstance(x, Tracer) and kind(x) == "f"

    restore.replace(power, "jax.numpy.power", "jax.numpy.float_power", "jax.lax.pow", when=may_be_zero)
    restore.replace(of_powers, "jax.numpy.vander", "jax.numpy.polyfit", when=is_traced_float)
    restore.replace_method(Tracer, "__pow__", power, when=may_be_zero)


def _adjoint(matrix: Array) -> Array:
    return jnp.swapaxes(matrix, -1, -2).conj()


@jax.custom_jvp
def _lower_factor(matrix: Array) -> Array:
    # The function would lead an old caller back here.
    return jnp.tril(jax.lax.linalg.cholesky_p.bind(matrix))


@_lower_factor.defjvp
def _factor_and_tangent(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """From A = L L*, so that L⁻¹ dA L⁻* is L⁻¹ dL plus its adjoint. Both triangles of dA count."""
    factor = _lower_factor(*primals)

    def divided(matrix: Array) -> Array:
        return jax.lax.linalg.triangular_solve(factor, _adjoint(matrix), left_side=True, lower=True)

    both = divided(divided(tangents[0]))
    half = jnp.tril(both) / jnp.broadcast_to(1 + jnp.eye(both.shape[-1], dtype=both.dtype), both.shape)
    return factor, jnp.matmul(factor, half, precision="highest")


def cholesky_of_both_triangles(restore: Restorer) -> None:
    def cholesky(today: Today, a: Array, lower: bool = False, *args: object, **kwargs: object) -> Array:
        matrix = as_float(a)
        return _lower_factor(matrix) if lower else _adjoint(_lower_factor(_adjoint(matrix)))

    def cho_factor(today: Today, a: Array, lower: bool = False, *args: object, **kwargs: object) -> object:
        return cholesky(today, a, lower), lower

    def of_lax(today: Today, x: Array, symmetrize_input: bool = True) -> Array:
        return today(x) if symmetrize_input else _lower_factor(x)

    restore.replace(cholesky, "jax.scipy.linalg.cholesky", when=is_traced)
    restore.replace(cho_factor, "jax.scipy.linalg.cho_factor", when=is_traced)
    restore.replace(of_lax, "jax.lax.linalg.cholesky", when=is_traced)
