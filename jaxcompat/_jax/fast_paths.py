"""Private jaxlib calls that skip JAX's dispatch. Each is None where it is missing, or has changed.

`array_era` has a public route for each.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from jaxcompat._jax.probe import find

_XLA = "jax._src.lib:xla_client._xla"
_ALWAYS_COPY = find(f"{_XLA}.ArrayCopySemantics.ALWAYS_COPY")
_batched_copy = find(f"{_XLA}.batched_copy_array_to_devices_with_sharding")
_batched_put = find(f"{_XLA}.batched_device_put")
_ADOPT = find(f"{_XLA}.HostBufferSemantics.ZERO_COPY")
_COPY_NOW = find(f"{_XLA}.HostBufferSemantics.IMMUTABLE_ONLY_DURING_CALL")
_ShapedArray = find("jax._src.core:ShapedArray")
_aval_with_sharding = find("jax._src.core:update_aval_with_sharding")
_memory_space = find("jax._src.core:mem_kind_to_space")
# What a private call raises when its signature or its helpers have changed.
CHANGED = (TypeError, AttributeError)

Put = Callable[[Sequence[Any], bool], Any]


_sharding_of = operator.attrgetter("_sharding")
_devices_of = operator.attrgetter("_internal_device_list")
_is_local = operator.attrgetter("is_fully_addressable")


def _copy(arrays: list[Any]) -> list[Any] | None:
    """None if an array spans processes."""
    if len(arrays) == 1:  # as deepcopy calls it, once for each leaf
        shardings = [arrays[0]._sharding]
        devices = [shardings[0]._internal_device_list]
        is_local = devices[0].is_fully_addressable
    else:
        shardings = list(map(_sharding_of, arrays))
        devices = list(map(_devices_of, shardings))
        is_local = all(map(_is_local, devices))
    return _batched_copy(arrays, devices, shardings, [_ALWAYS_COPY] * len(arrays)) if is_local else None


def _putter(
    shape: tuple[int, ...], dtype: Any, weak_type: bool, sharding: Any, devices: list[Any], committed: bool
) -> Put:
    aval = _ShapedArray(shape, dtype, weak_type=weak_type)
    if _aval_with_sharding is not None:
        aval = _aval_with_sharding(aval, sharding)
    if _memory_space is not None and hasattr(aval, "memory_space"):
        aval = aval.update(memory_space=_memory_space(sharding.memory_kind))

    # Some jaxlibs fail when told to copy several shards, so those get private memory to keep instead.
    can_copy = all(shape) and len(sharding.device_set) == 1

    def put(pieces: Sequence[Any], adopt: bool) -> Any:
        if not (adopt or can_copy):
            pieces, adopt = [piece.copy() for piece in pieces], True
        return _batched_put(aval, sharding, pieces, devices, committed, False, _ADOPT if adopt else _COPY_NOW)

    return put


def _rewrap(like: Any, shards: list[Any]) -> Any:
    return type(like)(like.aval, like.sharding, shards, like._committed, True)


copy: Callable[[list[Any]], list[Any] | None] | None = (
    _copy if _batched_copy and _ALWAYS_COPY is not None else None
)
putter: Callable[..., Put] | None = (
    _putter if _batched_put and _ShapedArray and _COPY_NOW is not None else None
)
rewrap: Callable[[Any, list[Any]], Any] | None = _rewrap
