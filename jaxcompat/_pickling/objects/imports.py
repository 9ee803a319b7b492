"""Import what a trusted pickle names, wherever NumPy or JAX keeps it today."""

from __future__ import annotations

import functools
import importlib
import sys

from jaxcompat._jax import pickled_names
from jaxcompat._pickling.errors import refusal, summary

JAX_PACKAGES = ("jax", "jaxlib")


def import_name(module: str, name: str) -> object:
    """Raises UnpicklingError if there is no such thing here."""
    sys.audit("pickle.find_class", module, name)
    parts = module.split(".", 2)
    if parts[0] == "numpy" and parts[1:2] in (["core"], ["_core"]):
        module = ".".join([pickled_names.NUMPY_CORE, *parts[2:]])
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        moved = pickled_names.find_class(module, name) if parts[0] in JAX_PACKAGES else None
        if moved is not None:
            return moved
        raise refusal(
            f"The data names {module}.{name}, which cannot be imported here ({summary(error)}). Install the "
            "package that has it, or pass on_unknown='stub' to load the rest. `jaxcompat inspect` lists "
            "what a file needs."
        ) from error
