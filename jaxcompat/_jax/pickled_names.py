"""The private modules that stock pickles name, across all of JAX's releases."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

import jax
import numpy as np

from jaxcompat._jax.keys import PRNG_MODULES
from jaxcompat._jax.probe import find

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
# Where classes were when old releases pickled them. jaxlib's are in no history of JAX's own source.
TREE_MODULES = ("jaxlib.xla_extension.pytree", "jaxlib._jax.pytree")
STRUCT_MODULES = ("jax._src.api",)
SCALAR_MODULES = ("jax.numpy", "jax._src.numpy.lax_numpy", "jax._src.numpy.scalar_types")
REGISTRY_MODULE = "jax._src.tree_util"
# These were pybind11's enums, which pickle as an empty object and then a number.
OLD_ENUMS = {
    "Precision": "jax._src.lax.lax",
    "FftType": "jaxlib.xla_extension",
    "RandomAlgorithm": "jaxlib.xla_extension.ops",
}
# Text in a pickle that shows an object which cannot be finished in place: see `readers.fast`.
SIGNS_OF_INTERNALS = (b"jaxlib", b"ml_dtypes", b"tensorflow", b"PRNGKey", b"ShapeDtypeStruct", b"jax._src.l")


def find_class(module: str, name: str) -> object | None:
    """What a name of JAX or jaxlib from any release stands for here, or None."""
    if name == "PyTreeDef":
        return type(jax.tree_util.tree_structure(0))
    if name == "ShapeDtypeStruct":
        return jax.ShapeDtypeStruct
    if name in OLD_ENUMS:
        enum: object = find(f"jax.lax:{name}", f"jax._src.lib:xla_client.{name}")
        return enum
    from jaxcompat._jax import moved  # it reads the history, which most loads never need

    return moved.find_moved(f"{module}.{name}")


def numpy_aliases() -> dict[str, ModuleType]:
    """NumPy 2's names for the modules that its pickles use, if this is NumPy 1."""
    if NUMPY_CORE == "numpy._core":
        return {}
    parts = ("", ".multiarray", ".numeric")
    return {f"numpy._core{part}": importlib.import_module(NUMPY_CORE + part) for part in parts}
