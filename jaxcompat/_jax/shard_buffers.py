"""An array's single-device arrays, without working out which part of it each one holds."""

from __future__ import annotations

from typing import Any

from jaxcompat._jax import era
from jaxcompat._jax.types import Array


def take(array: Any, positions: list[int]) -> list[Array]:
    """The buffers of these entries of `era.shards(array)`."""
    buffers = getattr(array, "_arrays", None) or [buffer for _, _, buffer in era.shards(array)]
    return [buffers[position] for position in positions]
