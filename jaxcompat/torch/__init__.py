"""Convert between JAX arrays and torch tensors, with no shared memory unless it is asked for."""

from __future__ import annotations

# Importing JAX applies a pending `install()`, which must not find jaxcompat's modules half imported.
import jax  # noqa: F401

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError(
        "jaxcompat.torch needs PyTorch, which the extra jaxcompat[torch] installs: "
        "run `pip install '.[torch]'` in a clone of jaxcompat.",
        name="torch",
    ) from error

from jaxcompat.torch._collate import collate
from jaxcompat.torch._from_torch import from_torch
from jaxcompat.torch._to_torch import to_torch

__all__ = ["collate", "from_torch", "to_torch"]
