"""Copies that return NumPy arrays, as on JAX 0.2.28, for the packages that rely on it."""

from __future__ import annotations

import functools
from typing import Any

from jaxcompat._arrays.to_host import to_host
from jaxcompat._base.callers import import_name, user_frame
from jaxcompat._jax import context, era
from jaxcompat._patching.ledger import MISSING, Patches


def apply(patches: Patches, packages: tuple[str, ...]) -> None:
    prefixes = tuple(f"{package}." for package in packages)

    def wrap(writable: bool, inner: Any) -> Any:
        def copy(self: Any, *args: Any, **kwargs: Any) -> Any:
            if f"{import_name(user_frame())}.".startswith(prefixes) and not context.is_tracing():
                return to_host(self, writable)
            return inner(self, *args, **kwargs)

        return inner if inner is MISSING else copy

    for owner in era.ARRAY_TYPES:
        for name, writable in (("copy", False), ("__copy__", True), ("__deepcopy__", True)):
            patches.wrap(owner, name, functools.partial(wrap, writable))
