"""Switch the shim on and off."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from jaxcompat._patching.ledger import Depth, Patches, stop_all


def _apply(patches: Patches) -> None:
    from jaxcompat._install import methods

    methods.apply(patches)


_PATCHES = Patches(Depth.SHIM, _apply)


def install() -> AbstractContextManager[Any]:
    """Make `copy()`, `copy.copy`, `copy.deepcopy` and pickling of JAX's own arrays exact.

    It starts no backend, and if JAX is not imported yet it waits for that. Calling it again changes
    nothing. Used in a `with` statement, it undoes this call at the end of the block.
    """
    return _PATCHES.start()


def uninstall() -> None:
    """Leave JAX as it was found: undoes `install()` and `legacy.install()`."""
    stop_all(Depth.SHIM, Depth.LEGACY)


def is_installed() -> bool:
    return _PATCHES.active
