"""Find, in the running JAX, what an old name only moved to."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType

from jaxcompat._history import catalogue
from jaxcompat._patching.modules import RestoredModule

# Where jaxlib keeps what its old extension module held.
_JAXLIB_HOMES = ("jaxlib._jax", "jaxlib.xla_client", "jaxlib._hlo", "jaxlib.xla_extension")
_JAXLIB_MODULES = (*_JAXLIB_HOMES, "jax.lib.xla_client", "jax.lib.xla_extension")


def find_moved(name: str) -> object | None:
    """The object that a public or private name of any JAX release stands for today, or None."""
    entry = catalogue.lookup(name)
    candidates = [entry.moved_to] if entry and entry.moved_to else []
    for later in catalogue.lineage(name):
        module, _, member = later.rpartition(".")
        candidates += [later, *(f"{home}.{member}" for home in _JAXLIB_HOMES if module in _JAXLIB_MODULES)]
    if entry and entry.removed is None and len(entry.spans) > 1:
        # A name that went and came back was private in the releases between.
        candidates.append(name.replace("jax.", "jax._src.", 1))
    return next((found for found in map(find_present, candidates) if found is not None), None)


def find_present(name: str) -> object | None:
    """What stock JAX has under a dotted name. No `__getattr__` of a module is asked, so nothing warns."""
    owner_name, _, member = name.rpartition(".")
    owner = find_present(owner_name) if owner_name else None
    if owner_name and not isinstance(owner, ModuleType):
        return None if owner is None else getattr(owner, member, None)
    if isinstance(owner, ModuleType):
        if member in vars(owner) and not is_restored_module(vars(owner)[member]):
            found: object = vars(owner)[member]
            return found
        if not hasattr(owner, "__path__"):
            return None
        name = f"{owner.__name__}.{member}"
    try:
        module = sys.modules.get(name) or importlib.import_module(name)
    except ImportError:
        return None
    return None if is_restored_module(module) else module


def is_restored_module(value: object) -> bool:
    return type(value) is RestoredModule
