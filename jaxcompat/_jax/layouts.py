"""Arrays with a custom layout: one that is not their device's default for their shape.

JAX 0.7 to 0.10 copy the bytes of such an array and mislabel their order, in `device_put` too, so that the
copy silently holds other values. Only a compiled copy is right on every version.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

from jaxcompat._jax import context
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, DType, Shape, Sharding

_Layout = find("jax.experimental.layout:DeviceLocalLayout", "jax.experimental.layout:Layout")
_CAN_LAY_OUT = find("jax.experimental.layout:Format") is not None


@functools.cache
def _defaults_vary() -> bool:
    """A CPU or GPU lays every shape out by rows. A TPU chooses an order and tiles for each."""
    try:
        return bool(jax.devices("tpu"))
    except RuntimeError:
        return False


@functools.cache
def fewest_dimensions() -> int:
    """With fewer than this an array has only one layout. A TPU can tile even a vector in several ways."""
    return 1 if _defaults_vary() else 2


def is_custom(array: Any) -> bool:
    if not _CAN_LAY_OUT:
        return False
    try:
        layout = array._pjrt_layout
        return not _is_every_default(layout) and _differs_from_default(
            layout, array.dtype, array.shape, array.sharding
        )
    except RuntimeError:  # a backend without layouts
        return False
    except (AttributeError, TypeError):
        # The private calls have changed. Taking every layout for custom is slow, and never wrong.
        return bool(array.size) and array.ndim >= fewest_dimensions() and array.format.layout is not None


@functools.lru_cache(maxsize=256)
def _is_every_default(layout: object) -> bool:
    """Whether this is the default for any array of its rank here, which spares asking the device."""
    own = _Layout.from_pjrt_layout(layout)
    order = list(own.major_to_minor)
    return order == sorted(order) and not _tiles(own) and not _defaults_vary()


@functools.lru_cache(maxsize=4096)
def _differs_from_default(layout: object, dtype: DType, shape: Shape, sharding: Sharding) -> bool:
    device = next(iter(sharding.addressable_devices), None)
    if device is None or len(shape) < fewest_dimensions() or 0 in shape:
        return False
    default = default_layout(device, dtype, sharding.shard_shape(shape))
    # XLA's own layouts also name a memory space and an element size, which the defaults may leave out.
    own, usual = map(_Layout.from_pjrt_layout, (layout, default))
    return bool(own.major_to_minor != usual.major_to_minor or _tiles(own) != _tiles(usual))


def default_layout(device: Device, dtype: DType, shape: Shape) -> object:
    return device.client.get_default_layout(dtype, shape, device)


def _tiles(layout: Any) -> object:
    return getattr(layout, "tiling", None) or getattr(layout, "_tiling", None) or ()


def copy(array: Any, keep_layout: bool = True) -> Array:
    """A compiled copy, in the array's own layout or else in the default one."""

    def run() -> Array:
        with context.x64_for(array.dtype):
            return _copier(array.format if keep_layout else array.sharding)(array)

    # The caller's vmap, shard_map or mesh would claim the call, and JAX has no way to leave those.
    # They belong to a thread, so another thread is outside them all.
    with ThreadPoolExecutor(1) as outside:
        return outside.submit(run).result()


@functools.lru_cache(maxsize=256)
def _copier(output: object) -> Callable[[Array], Array]:
    return jax.jit(jax.numpy.copy, out_shardings=output)
