"""The private modules that stock pickles name, across all of JAX's releases."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from jaxcompat._jax.keys import PRNG_MODULES

_reduced: Any = np.empty(0).__reduce__()
NUMPY_CORE = str(_reduced[0].__module__).rpartition(".")[0]
ARRAY_FUNCTIONS = (
    ("jax._src.device_array", "reconstruct_device_array"),
    ("jax._src.array", "_reconstruct_array"),
)
KEY_MODULES = (
    *PRNG_MODULES,
    *(
        f"jax._src.random.{name}"
        for name in ("threefry2x32", "threefry4x32", "philox2x32", "philox4x32", "rbg")
    ),
)


def numpy_aliases() -> dict[str, ModuleType]:
    """NumPy 2's names for the modules that its pickles use, if this is NumPy 1."""
    if NUMPY_CORE == "numpy._core":
        return {}
    parts = ("", ".multiarray", ".numeric")
    return {f"numpy._core{part}": importlib.import_module(NUMPY_CORE + part) for part in parts}
