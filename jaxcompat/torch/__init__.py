"""Explicit, safe crossings between JAX arrays and torch tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax  # noqa: F401  (first, so that patches that wait for JAX never meet our modules half imported)

try:
    import torch
except ImportError as error:
    raise ImportError(
        "jaxcompat.torch needs PyTorch, which the extra jaxcompat[torch] installs: "
        "run `pip install '.[torch]'` in a clone of jaxcompat.",
        name="torch",
    ) from error

from jaxcompat.torch._from_torch import from_torch
from jaxcompat.torch._to_torch import to_torch

__all__ = ["collate", "from_torch", "to_torch"]


def collate(batch: Sequence[Any], *, int64: bool = False) -> Any:
    """A `collate_fn` for a DataLoader whose samples hold JAX arrays. `int64` is as in `to_torch`."""
    return torch.utils.data.default_collate(to_torch(list(batch), "cpu", int64=int64))
