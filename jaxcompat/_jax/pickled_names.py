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
# A pickle with any of this text may hold an object that the unpickler in C cannot finish in place.
TEXT_OF_INTERNALS = (b"jaxlib", b"ml_dtypes", b"tensorflow", b"PRNGKey", b"ShapeDtypeStruct", b"jax._src.l")
# Where JAX exports the functions that models keep as values, in order of preference.
PUBLIC_MODULES = (
    *("jax.nn", "jax.numpy", "jax.lax", "jax.random", "jax", "jax.nn.initializers", "jax.numpy.linalg"),
    *(
        "jax.numpy.fft",
        "jax.lax.linalg",
        "jax.scipy.special",
        "jax.scipy.linalg",
        "jax.tree_util",
        "jax.image",
    ),
)


def public_module(module: str) -> str:
    """The one of PUBLIC_MODULES that exports what a module of JAX defines."""
    path = module.replace("jax._src", "jax", 1) + "."
    return max((public for public in PUBLIC_MODULES if path.startswith(public + ".")), key=len)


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
