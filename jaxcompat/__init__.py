"""Run old JAX code on today's JAX, migrate it, and copy and save arrays exactly.

Importing this package changes nothing, and JAX is imported only when a name needs it.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from jaxcompat._base.errors import PlacementError, PlacementWarning
from jaxcompat._install.switch import install, is_installed, uninstall

if TYPE_CHECKING:
    from jax import Array as DeviceArray

    from jaxcompat import legacy
    from jaxcompat._arrays.copying import copy
    from jaxcompat._arrays.to_device import cpu, cuda, to_device
    from jaxcompat._arrays.to_host import to_host
    from jaxcompat._observe.counting import count_transfers
    from jaxcompat._pickling.dump import dump, dumps
    from jaxcompat._pickling.load import load, loads

__version__ = "0.3.0"
__all__ = [
    "DeviceArray",
    "PlacementError",
    "PlacementWarning",
    "copy",
    "count_transfers",
    "cpu",
    "cuda",
    "dump",
    "dumps",
    "install",
    "is_installed",
    "legacy",
    "load",
    "loads",
    "to_device",
    "to_host",
    "uninstall",
]

_HOMES = {
    "DeviceArray": "_jax",
    "copy": "_arrays.copying",
    "count_transfers": "_observe.counting",
    "cpu": "_arrays.to_device",
    "cuda": "_arrays.to_device",
    "dump": "_pickling.dump",
    "dumps": "_pickling.dump",
    "load": "_pickling.load",
    "loads": "_pickling.load",
    "to_device": "_arrays.to_device",
    "to_host": "_arrays.to_host",
    # Every pickle names `jaxcompat._restore`, so this entry stays for good.
    "_restore": "_pickling.arrays.building",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "legacy":
            return importlib.import_module("jaxcompat.legacy")
        if name not in _HOMES:
            raise AttributeError(f"module 'jaxcompat' has no attribute {name!r}")
        # JAX first: patches that wait for it must not meet our modules half imported.
        importlib.import_module("jax")
        value = globals()[name] = getattr(importlib.import_module(f"jaxcompat.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
