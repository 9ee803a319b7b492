"""Parameters whose order or default has changed. The generated tables say which, and when."""

from jaxcompat._history import signatures, versions
from jaxcompat._history.records import Behaviour, Record


def _last_change(spans: list[versions.Spans]) -> str:
    return versions.show(max(end for each in spans for _, end in each if end))


CHANGES: list[Record] = [
    Behaviour(
        "signatures.reordered",
        _last_change([order.spans for order in signatures.restored_orders() if order.is_silent]),
        kind="silent",
        old="A positional argument goes to another parameter, as in solve(a, b, sym_pos, lower)",
        advice="keywords",
        functions=signatures.functions(lambda order: order.is_silent),
        is_gradual=True,
        probe="jax.scipy.linalg.solve(jnp.array([[2.0, 0], [1, 3]]), x[1:], True, True)",
    ),
    Behaviour(
        "signatures.defaults",
        _last_change([default.spans for default in signatures.restored_defaults()]),
        kind="silent",
        old="A parameter has another default, such as a dtype of 32 bits even when 64-bit types are on",
        advice="the old default as an argument",
        functions=tuple(dict.fromkeys(default.function for default in signatures.restored_defaults())),
        is_gradual=True,
        probe="""
            jax.config.update("jax_enable_x64", True)
            try:
                grid = jnp.indices((2,))
            finally:
                jax.config.update("jax_enable_x64", False)
            grid.dtype.name
        """,
    ),
]
