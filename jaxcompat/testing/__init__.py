"""The contract's assertions, and Hypothesis strategies to feed them, for downstream test suites.

The assertions need only JAX. The strategies need the extra `testing`.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

# Importing JAX applies a pending `install()`, which must not find jaxcompat's modules half imported.
import jax  # noqa: F401

from jaxcompat.testing._assertions import (
    assert_contract,
    assert_independent,
    assert_no_retrace,
    assert_same,
    assert_stays_on_device,
)

if TYPE_CHECKING:
    from jaxcompat.testing._strategies import arrays, dtypes, host_arrays, placements, shapes, trees

__all__ = [
    "arrays",
    "assert_contract",
    "assert_independent",
    "assert_no_retrace",
    "assert_same",
    "assert_stays_on_device",
    "dtypes",
    "host_arrays",
    "placements",
    "shapes",
    "trees",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'jaxcompat.testing' has no attribute {name!r}")
        return getattr(importlib.import_module("jaxcompat.testing._strategies"), name)
