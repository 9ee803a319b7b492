"""Gradients that have changed, most of them at points where they are now NaN or infinite."""

from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in

_XLOGY = """
def _{name}(x, y):
    # Where x is 0 the gradient is 0 too, and not NaN.
    is_zero = x == 0
    return jax.numpy.where(
        is_zero, 0, jax.scipy.special.{name}(jax.numpy.where(is_zero, 1, x), jax.numpy.where(is_zero, 1, y))
    )
"""
_HYPOT = """
def _hypot(x1, x2):
    # At the origin the gradient is finite, and not NaN.
    at_origin = (x1 == 0) & (x2 == 0)
    elsewhere = jax.numpy.hypot(jax.numpy.where(at_origin, 1, x1), x2)
    return jax.numpy.where(at_origin, jax.numpy.maximum(abs(x1), abs(x2)), elsewhere)
"""

CHANGES: list[Record] = [
    Behaviour(
        "gradients.xlogy_at_zero",
        "0.4.9",
        kind="silent",
        old="The gradients of xlogy, xlog1py and entr are 0 where x is 0",
        advice="jnp.where to keep both arguments from 0 there",
        functions=names_in("jax.scipy.special", "xlogy xlog1py entr"),
        probe="""
            from jax.scipy import special, stats
            zero = jnp.zeros(())
            by_xlogy = jax.grad(special.xlogy, (0, 1))(zero, zero)
            by_xlogy, jax.grad(special.entr)(zero), jax.grad(stats.poisson.logpmf, 1)(0, zero)
        """,
        rewrite=(
            Rewrite(
                "_xlogy({rest})",
                helper=_XLOGY.format(name="xlogy"),
                when=lambda given: given["function"].endswith("xlogy"),
            ),
            Rewrite(
                "_xlog1py({rest})",
                helper=_XLOGY.format(name="xlog1py"),
                when=lambda given: given["function"].endswith("xlog1py"),
            ),
        ),
    ),
    Behaviour(
        "gradients.hypot_at_origin",
        "0.12.1",
        kind="silent",
        old="The gradient of hypot is finite at the origin",
        advice="jnp.where to keep the arguments from the origin",
        functions=("jax.numpy.hypot",),
        probe="jax.grad(lambda a, b: jnp.hypot(a, b).sum(), (0, 1))(x - 10, x * 0)",
        rewrite=Rewrite("_hypot({rest})", helper=_HYPOT),
    ),
    Behaviour(
        "gradients.zero_to_the_zero",
        "0.3.17",
        kind="silent",
        old="The gradient of x ** 0.0 is 0 where x is 0",
        advice="exponents of an integer dtype",
        functions=("jax.lax.pow", *names_in("jax.numpy", "power float_power vander polyfit")),
        probe="jax.grad(lambda a: (a ** jnp.arange(3.0) + jnp.power(a, 0.0)).sum())(0.0)",
    ),
    Behaviour(
        "gradients.cholesky_of_both_triangles",
        "0.11.2",
        kind="silent",
        old="The gradient of a Cholesky factor reaches the triangle that is not read",
        advice="today's gradient, which is the same wherever the matrix is built to be symmetric",
        functions=names_in("jax", "scipy.linalg.cholesky scipy.linalg.cho_factor lax.linalg.cholesky"),
        probe="jax.grad(lambda a: jax.scipy.linalg.cholesky(a).sum())(jnp.diag(x) + 3)",
    ),
    Behaviour(
        "gradients.xlogy_of_integers",
        "0.4.34",
        kind="refused",
        old="xlogy and xlog1py can be differentiated where x is an integer",
        advice="a float for x",
        functions=names_in("jax.scipy.special", "xlogy xlog1py"),
        probe="import jax.scipy.special; jax.grad(lambda p: jax.scipy.special.xlogy(outside, p).sum())(0.5)",
    ),
    Behaviour(
        "gradients.uniform_at_its_ends",
        "0.12.0",
        kind="silent",
        old="At the ends of its range uniform.cdf has the slope that it has within, and not half of that",
        advice="jnp.where at the ends",
        functions=("jax.scipy.stats.uniform.cdf",),
        probe="import jax.scipy.stats; jax.vmap(jax.grad(jax.scipy.stats.uniform.cdf))(x / 20 - 0.5)",
    ),
]
