"""What `jax.lax` has lost."""

from __future__ import annotations

from typing import TypeVar

Value = TypeVar("Value")


def tie_in(x: object, y: Value) -> Value:
    return y
