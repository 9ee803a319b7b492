"""Arguments outside a function's domain, for which it used to give a number and now gives NaN or -inf."""

from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in

_BERNOULLI = """
def _bernoulli_logpmf(k, p, loc=0):
    # A label may lie between 0 and 1.
    x = k - loc
    inside = jax.scipy.special.xlogy(x, p) + jax.scipy.special.xlog1py(1 - x, -p)
    return jax.numpy.where((x < 0) | (x > 1), -jax.numpy.inf, inside)
"""


def _masses(distributions: str) -> tuple[str, ...]:
    return tuple(
        f"{each}.{mass}" for each in names_in("jax.scipy.stats", distributions) for mass in ("logpmf", "pmf")
    )


CHANGES: list[Record] = [
    Behaviour(
        "domains.zero_times_nan",
        "0.10.2",
        kind="silent",
        old="xlogy and xlog1py give 0 where x is 0, even if y is NaN",
        advice="jnp.where(x == 0, 1, y) for y",
        functions=names_in("jax.scipy.special", "xlogy xlog1py"),
        probe="import jax.scipy.special; jax.scipy.special.xlogy(x - 10, jnp.array([np.nan, 2, 3]))",
    ),
    Behaviour(
        "domains.quantiles_saturate",
        "0.4.27",
        kind="silent",
        old="The normal quantile of a number below 0 or above 1 is infinite",
        advice="jnp.clip(p, 0, 1)",
        functions=names_in("jax.scipy", "special.ndtri stats.norm.ppf stats.norm.isf"),
        probe="import jax.scipy.stats; jax.scipy.stats.norm.ppf(jnp.array([-0.5, 0.25, 1.5]))",
    ),
    Behaviour(
        "domains.gamma_at_poles",
        "0.4.36",
        kind="silent",
        old="At the negative integers gamma is infinite and gammasgn is 1",
        advice="jnp.where for those points",
        functions=names_in("jax.scipy.special", "gamma gammasgn beta poch"),
        probe="import jax.scipy.special; jax.scipy.special.gamma(jnp.array([-2.0, 3.0]))",
    ),
    Behaviour(
        "domains.fractional_counts",
        "0.12.1",
        kind="silent",
        old="A discrete distribution gives a mass to a count that is not whole, such as a soft label",
        advice="the formula itself, with xlogy",
        functions=_masses("bernoulli betabinom binom geom nbinom"),
        probe="""
            from jax.scipy import stats
            k = jnp.array([0.5, 1.0, 2.5])
            [stats.bernoulli.logpmf(k, 0.3), stats.geom.pmf(k, 0.3), stats.nbinom.logpmf(k, 3, 0.4)]
        """,
        rewrite=(
            Rewrite(
                "_bernoulli_logpmf({rest})",
                helper=_BERNOULLI,
                when=lambda given: given["function"].endswith("bernoulli.logpmf"),
            ),
            Rewrite(
                "jax.numpy.exp(_bernoulli_logpmf({rest}))",
                helper=_BERNOULLI,
                when=lambda given: given["function"].endswith("bernoulli.pmf"),
            ),
        ),
    ),
    Behaviour(
        "domains.fractional_poisson",
        "0.4.27",
        kind="silent",
        old="The Poisson distribution gives a mass to a count that is not whole",
        advice="xlogy(k, mu) - gammaln(k + 1) - mu",
        functions=_masses("poisson"),
        probe="import jax.scipy.stats; jax.scipy.stats.poisson.logpmf(jnp.array([0.5, 2.0]), 1.5)",
    ),
    Behaviour(
        "domains.zeta_of_large_powers",
        "0.4.16",
        kind="silent",
        old="zeta of a power in the thousands is a number, and not NaN",
        advice="q ** -x there",
        functions=("jax.scipy.special.zeta",),
        probe="import jax.scipy.special; jax.scipy.special.zeta(jnp.array([1e5, 2, 1e10]), x / 10)",
    ),
]
