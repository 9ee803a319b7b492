"""Results that used to be 64 bits wide wherever 64-bit types were on."""

from jaxcompat._history import versions
from jaxcompat._history.records import Behaviour, Record, names_in

# Functions that went on turning narrow integers into float64, each with the first release that did not.
WIDE_UNTIL = {"jax.numpy.gradient": (0, 3, 24), "jax.scipy.signal.istft": (0, 6, 1)}


def _with_x64(expression: str) -> str:
    return f"""
        jax.config.update("jax_enable_x64", True)
        try:
            result = {expression}
        finally:
            jax.config.update("jax_enable_x64", False)
        result
    """


CHANGES: list[Record] = [
    Behaviour(
        "x64.integers_to_float64",
        "0.3.14",
        kind="silent",
        old="With x64 on, functions of floats turn booleans and narrow integers into float64, not float32",
        advice="astype(float)",
        follows_program=True,
        probe=_with_x64("(jnp.sqrt(outside * outside), outside / 3, jnp.mean(x > 15))"),
    ),
    Behaviour(
        "x64.later_functions",
        versions.show(max(WIDE_UNTIL.values())),
        kind="silent",
        old="With x64 on, gradient and istft turn narrow integers into float64",
        advice="astype(float)",
        functions=tuple(WIDE_UNTIL),
        is_gradual=True,
        probe=_with_x64("jnp.gradient(outside)"),
    ),
    Behaviour(
        "x64.wide_indices",
        "0.3.14",
        kind="silent",
        old="With x64 on, searchsorted and digitize give int64",
        advice="astype(int)",
        functions=names_in("jax.numpy", "searchsorted digitize"),
        probe=_with_x64("jnp.searchsorted(x, x)"),
    ),
    Behaviour(
        "x64.choice_draws_float64",
        "0.3.15",
        kind="silent",
        old="With x64 on, choice draws float64 numbers, whatever the dtype of p",
        advice="p.astype(float)",
        functions=("jax.random.choice",),
        probe=_with_x64("jax.random.choice(key, x, (9,), p=x / 60)"),
    ),
]
