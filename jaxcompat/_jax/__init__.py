"""The private JAX API that the core uses, and the differences between JAX versions that it must bridge.

Differences are found by probing for features. `era` is the module for the running JAX's array class.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax
from jax.core import Tracer

from jaxcompat._jax.interface import Era

era: Era
# For a few releases both classes existed, and the flag `jax_array` chose between them.
if hasattr(jax, "Array") and getattr(jax.config, "jax_array", True):
    from jaxcompat._jax import array_era

    era = array_era
else:
    from jaxcompat._jax import device_array_era

    era = device_array_era

if TYPE_CHECKING:
    from jax import Array as DeviceArray
else:
    DeviceArray = era.DeviceArray

__all__ = ["DeviceArray", "Tracer", "era"]
