"""Copies used to be NumPy arrays."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable

from jaxcompat._base.callers import import_name, user_frame
from jaxcompat._jax import context, era
from jaxcompat._jax.types import Array, HostArray
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function

# Whether each method's result could be written to.
_WRITABLE = {"copy": False, "__copy__": True, "__deepcopy__": True}


def to_host(array: Array, writable: bool) -> HostArray:
    from jaxcompat._arrays import to_host  # most old programs never copy, and need not import it

    return to_host.to_host(array, writable)


def _on_host(patches: Patches, names: list[str], is_wanted: Callable[[], bool]) -> None:
    def wrap(writable: bool, inner: Function) -> Function:
        def copy(self: Array, *args: object, **kwargs: object) -> object:
            if not context.is_tracing() and is_wanted():
                return to_host(self, writable)
            return inner(self, *args, **kwargs)

        return inner if inner is MISSING else copy

    for owner in era.ARRAY_TYPES:
        for name in names:
            patches.wrap(owner, name, functools.partial(wrap, _WRITABLE[name]))


def for_packages(patches: Patches, packages: tuple[str, ...]) -> None:
    prefixes = tuple(f"{package}." for package in packages)
    _on_host(patches, list(_WRITABLE), lambda: f"{import_name(user_frame())}.".startswith(prefixes))


def method(restore: Restorer) -> None:
    _on_host(restore.patches, ["copy"], functools.partial(_is_for_old_code, restore))


def _is_for_old_code(restore: Restorer) -> bool:
    # JAX calls `x.copy()` for its own ends, and then needs an array of its own.
    return _callers.asker(sys._getframe(1)) is not _callers.STOCK and restore.overrules()


def protocols(restore: Restorer) -> None:
    def wrap(inner: Callable[[Array, int], object]) -> Callable[[Array, int], object]:
        def reduce(self: Array, protocol: int) -> object:
            return to_host(self, True).__reduce__() if restore.overrules() else inner(self, protocol)

        return reduce

    _on_host(restore.patches, ["__copy__", "__deepcopy__"], restore.overrules)
    for owner in era.ARRAY_TYPES:
        restore.patches.wrap(owner, "__reduce_ex__", wrap)
