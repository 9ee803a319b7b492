"""Iterative algorithms that now take other steps."""

from jaxcompat._history.records import Behaviour, Record, names_in

_MINIMIZE = """
    from jax.scipy.optimize import minimize
    def valley(p):
        return (p[0] ** 2 + p[1] - 11) ** 2 + (p[0] + p[1] ** 2 - 7) ** 2
"""

CHANGES: list[Record] = [
    Behaviour(
        "solvers.line_search_goes_on",
        "0.3.14",
        kind="silent",
        old="The line search of minimize goes on when its bracket is tiny or reversed, and does not give up",
        advice="a check of result.success",
        functions=("jax.scipy.optimize.minimize",),
        probe=_MINIMIZE + "    minimize(valley, jnp.zeros(2), method='BFGS').x",
    ),
    Behaviour(
        "solvers.line_search_keeps_the_low_end",
        "0.8.2",
        kind="silent",
        old="When its bracket turns round, the line search of minimize interpolates through the old low end",
        advice="today's steps",
        functions=("jax.scipy.optimize.minimize",),
        probe=_MINIMIZE
        + "    minimize(valley, jnp.array([-6.0, 0.0]), method='BFGS', options={'maxiter': 3}).x",
    ),
    Behaviour(
        "solvers.gradients_start_at_x0",
        "0.12.1",
        kind="silent",
        old="The solve for the gradient of cg and bicgstab also starts at x0, and not at zero",
        advice="enough iterations to converge",
        functions=names_in("jax.scipy.sparse.linalg", "cg bicgstab"),
        probe="""
            from jax.scipy.sparse.linalg import bicgstab, cg
            [jax.grad(lambda b: f(jnp.diag(x), b, x / 100, maxiter=1)[0].sum())(x) for f in (cg, bicgstab)]
        """,
    ),
    Behaviour(
        "solvers.first_ode_step",
        "0.4.2",
        kind="silent",
        old="The first step of odeint is a little shorter, which moves the results within their tolerance",
        advice="today's steps",
        functions=("jax.experimental.ode.odeint",),
        probe="""
            from jax.experimental.ode import odeint
            odeint(lambda y, t: -y, x, jnp.arange(4.0), rtol=0.1, atol=0.1)
        """,
    ),
    Behaviour(
        "solvers.ode_takes_the_width_of_time",
        "0.3.14",
        kind="silent",
        old="odeint widens the state to the dtype of the times",
        advice="y0.astype(t.dtype)",
        functions=("jax.experimental.ode.odeint",),
        probe="""
            from jax.experimental.ode import odeint
            odeint(lambda y, t: -y, x.astype("float16"), jnp.arange(2.0), rtol=1e-3).dtype.name
        """,
    ),
]
