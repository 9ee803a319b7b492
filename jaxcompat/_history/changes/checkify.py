"""Checks that run inside compiled functions."""

from jaxcompat._history.records import Behaviour, Record, Rename

_MODULE = "jax.experimental.checkify"

CHANGES: list[Record] = [
    Rename((f"{_MODULE}.assert_",), f"{_MODULE}.check"),
    Rename((f"{_MODULE}.user_asserts",), f"{_MODULE}.user_checks"),
    *(
        Rename((f"{_MODULE}.{kind}_errors",), f"{_MODULE}.{kind}_checks")
        for kind in ("float", "index", "automatic")
    ),
    Behaviour(
        "checkify.categories",
        "0.4.1",
        kind="refused",
        old="checkify's ErrorCategory has the members NAN, OOB, DIV and USER_CHECK",
        advice="nan_checks, index_checks, div_checks or user_checks",
        probe="""
            from jax.experimental import checkify
            error, _ = checkify.checkify(jnp.sin, errors={checkify.ErrorCategory.NAN})(x * np.inf)
            error.get().startswith("nan generated")
        """,
    ),
]
