"""Functions whose results used to come in another container."""

from jaxcompat._history.records import Behaviour, Record, Rewrite, names_in

CHANGES: list[Record] = [
    Behaviour(
        "containers.grids",
        "0.11.1",
        kind="silent",
        old="meshgrid and broadcast_arrays give a list",
        advice="list() around the call",
        functions=names_in("jax.numpy", "meshgrid broadcast_arrays"),
        probe="[type(each).__name__ for each in (jnp.meshgrid(x, x), jnp.broadcast_arrays(x, 1))]",
        rewrite=Rewrite("list({call})"),
        shown_by=lambda given: f"{given['call']} + [" in given["statement"],
    ),
    Behaviour(
        "containers.at_least",
        "0.12.0",
        kind="silent",
        old="atleast_1d, atleast_2d and atleast_3d give a list for several arrays",
        advice="list() around the call",
        functions=names_in("jax.numpy", "atleast_1d atleast_2d atleast_3d"),
        probe="type(jnp.atleast_2d(x, x)).__name__",
        rewrite=Rewrite("list({call})"),
    ),
    Behaviour(
        "containers.eig",
        "0.3.22",
        kind="silent",
        old="eig gives a list",
        advice="list() around the call",
        functions=("jax.numpy.linalg.eig",),
        probe="type(jnp.linalg.eig(jnp.diag(x))) is list",
        rewrite=Rewrite("list({call})"),
    ),
    Behaviour(
        "containers.decompositions",
        "0.5.1",
        kind="silent",
        old="lax.linalg.lu and tridiagonal give a tuple",
        advice="tuple() around the call",
        functions=names_in("jax.lax.linalg", "lu tridiagonal"),
        probe="type(jax.lax.linalg.lu(jnp.diag(x))).__name__",
        rewrite=Rewrite("tuple({call})"),
    ),
    Behaviour(
        "containers.triangle_alone",
        "0.3.8",
        kind="silent",
        old="jax.scipy.linalg.qr with mode='r' gives the matrix itself, not a tuple of it",
        advice="[0] after the call",
        functions=("jax.scipy.linalg.qr",),
        probe="jax.scipy.linalg.qr(jnp.diag(x), mode='r')",
        rewrite=Rewrite("{call}[0]"),
    ),
]
