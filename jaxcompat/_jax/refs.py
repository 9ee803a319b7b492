"""`jax.Ref`, the mutable array of JAX 0.8 and later."""

from __future__ import annotations

import copy as copying
from typing import Any

import jax

TYPES: tuple[type, ...] = (jax.Ref,) if hasattr(jax, "Ref") else ()


def array_in(ref: Any) -> Any:
    """The array that holds its value now. None for a traced ref, or where JAX keeps that elsewhere."""
    return getattr(getattr(ref, "_refs", None), "_buf", None) if type(ref) in TYPES else None


def copy(ref: Any, array: Any) -> Any:
    """A new ref like `ref`. It takes over `array`, which is a copy of `array_in(ref)` or None."""
    if array is None:
        return jax.new_ref(ref[...])
    # The memo puts the copy in the original's place. The types are immutable, and may hold a mesh.
    return copying.deepcopy(ref, {id(array_in(ref)): array, id(ref.aval): ref.aval})
