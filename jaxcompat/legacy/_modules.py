"""Give modules attributes that they lack, and stand in for modules that are gone."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from jaxcompat._patching.ledger import MISSING, Patches

# Returns None for a name that it does not have.
Supply = Callable[[str], Any]


def exists(module: str) -> bool:
    try:
        return module in sys.modules or importlib.util.find_spec(module) is not None
    except (ImportError, AttributeError):
        return False


def extend(patches: Patches, module: str, supply: Supply) -> None:
    """`supply` is asked for a name only after the module's own `__getattr__` has refused it."""

    def wrap(inner: Any) -> Any:
        def __getattr__(name: str) -> Any:
            try:
                if inner is MISSING:
                    raise AttributeError(f"module {module!r} has no attribute {name!r}")
                return inner(name)
            except AttributeError:
                value = supply(name)
                if value is None:
                    raise
                return value

        return __getattr__

    if not exists(module):
        stand_in = ModuleType(module, "Restored by jaxcompat.")
        stand_in.__spec__ = ModuleSpec(module, None)
        patches.add_item(sys.modules, module, stand_in)
    patches.after_import(module, lambda: patches.wrap(sys.modules[module], "__getattr__", wrap))
