"""Every private JAX import and every difference between JAX versions lives in this package.

Differences are found by probing for features. `era` is the module for the running JAX's array class.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax

# For a few releases both classes existed, and the flag `jax_array` chose between them.
if TYPE_CHECKING or (hasattr(jax, "Array") and getattr(jax.config, "jax_array", True)):
    from jaxcompat._jax import array_era as era
else:
    from jaxcompat._jax import device_array_era as era

DeviceArray: Any = era.DeviceArray
Tracer: Any = jax.core.Tracer

__all__ = ["DeviceArray", "Tracer", "era"]
