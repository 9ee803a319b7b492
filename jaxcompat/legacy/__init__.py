"""The names and behaviours that JAX has removed, for code that still uses them."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from jaxcompat._patching.ledger import Depth, Patches, stop_all

__all__ = ["install", "uninstall"]
# `count_transfers` watches what restored functions move, as it does for JAX's own.
_STANDS_IN_FOR_JAX = True


def _apply(patches: Patches) -> None:
    from jaxcompat.legacy import _behaviours, _methods, _names
    from jaxcompat.legacy.behaviours import pickles

    for part in (_names, _methods, _behaviours, pickles):
        part.apply(patches)


def _apply_host_copies(packages: tuple[str, ...], patches: Patches) -> None:
    from jaxcompat.legacy import _host_copies

    _host_copies.apply(patches, packages)


_PATCHES = Patches(Depth.LEGACY, _apply)


def install(host_copies: Iterable[str] = ()) -> AbstractContextManager[Any]:
    """Restore what the running JAX has removed. Each use gives a DeprecationWarning with today's spelling.

    Eager copies made by the packages in `host_copies` return NumPy arrays, as they did on JAX 0.2.28.
    Used in a `with` statement, it undoes this call at the end of the block.
    """
    packages = (host_copies,) if isinstance(host_copies, str) else tuple(host_copies)
    for package in packages:
        if not isinstance(package, str) or not all(part.isidentifier() for part in package.split(".")):
            raise ValueError(f"host_copies takes names as they are imported, like 'trax', not {package!r}.")
    handle = ExitStack()
    handle.enter_context(_PATCHES.start())
    if packages:
        handle.enter_context(Patches(Depth.LEGACY, functools.partial(_apply_host_copies, packages)).start())
    return handle


def uninstall() -> None:
    """Undo every `legacy.install()`. The shim of `jaxcompat.install()` stays."""
    stop_all(Depth.LEGACY)
