"""Arrays with a custom layout.

JAX 0.7 to 0.10 copy the bytes of such an array and mislabel their order, in `device_put` too, so that the
copy silently holds other values. Only a compiled copy is right on every version.
"""

from __future__ import annotations

import functools
from typing import Any

import jax

from jaxcompat._jax import slow_paths


def is_custom(array: Any) -> bool:
    """Only for arrays of two or more dimensions, since the others have a single order."""
    try:
        layout = array._pjrt_layout
    except AttributeError:
        layout = getattr(getattr(array, "format", None), "layout", None)
    except RuntimeError:  # a backend without layouts
        return False
    return layout is not None and not _is_row_major(layout) and _differs_from_default(array)


@functools.lru_cache(maxsize=256)
def _is_row_major(layout: Any) -> bool:
    if hasattr(layout, "major_to_minor"):
        order = list(layout.major_to_minor)
    else:  # written from minor to major, as in {1,0:T(8,128)}
        order = [int(part) for part in reversed(str(layout).strip("{}").partition(":")[0].split(",")) if part]
    return order == sorted(order)


def _differs_from_default(array: Any) -> bool:
    """A TPU lays some shapes out in another order by itself."""
    if not hasattr(type(array), "format") or not array.size:
        return False
    device = next(iter(array.sharding.addressable_devices))
    try:
        default = device.client.get_default_layout(
            array.dtype, array.sharding.shard_shape(array.shape), device
        )
        return bool(default != array._pjrt_layout)
    except (AttributeError, TypeError, RuntimeError):
        return True


def copy(array: Any, keep_layout: bool = True) -> Any:
    with slow_paths.neutral_context(array.dtype):
        return _copier(array.format if keep_layout else array.sharding)(array)


@functools.lru_cache(maxsize=256)
def _copier(output: Any) -> Any:
    return jax.jit(jax.numpy.copy, out_shardings=output)
