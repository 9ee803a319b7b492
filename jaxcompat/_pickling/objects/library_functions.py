"""The functions that the default load hands out by name, such as an activation. It never calls one.

The program will call them, with arguments that the file may choose, so they are those that only compute.
"""

from __future__ import annotations

import importlib
import sys
from types import FunctionType

from jaxcompat._jax import pickled_names
from jaxcompat._pickling.format.stubs import find_imported

# These libraries' layers keep their default functions as attributes.
_LAYER_PACKAGES = ("equinox.nn.", "flax.linen.", "flax.nnx.nn.", "optax.")
_READ_OR_WRITE_FILES = ("load", "save", "savez", "fromfile")


def find(module: str, name: str) -> object | None:
    """What is imported under a name. A private name of any JAX release may also give the public one."""
    if module.partition(".")[0] != "jax":
        return find_imported(module, name)
    public = pickled_names.public_module(module)
    importlib.import_module(public)
    found = find_imported(module, name)
    return find_imported(public, name) if found is None else found


def is_known(function: object) -> bool:
    if issubclass(type(function), type) or not callable(function):
        return False
    for module in pickled_names.PUBLIC_MODULES:
        for name, value in list(getattr(sys.modules.get(module), "__dict__", {}).items()):
            if value is function:
                return name not in _READ_OR_WRITE_FILES and not name.startswith("_")
    is_function = issubclass(type(function), FunctionType)
    return is_function and f"{function.__module__}.".startswith(_LAYER_PACKAGES)
