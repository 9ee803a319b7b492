"""Private jaxlib calls that skip JAX's dispatch. Each is None where it is missing, or has changed.

Their callers have a public route for each.
"""

from __future__ import annotations

import logging
import operator
from collections.abc import Callable, Sequence
from typing import Any

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, DType, HostArray, Shape, Sharding

_XLA = "jax._src.lib:xla_client._xla"
_ALWAYS_COPY = find(f"{_XLA}.ArrayCopySemantics.ALWAYS_COPY")
_batched_copy: Callable[..., list[Array]] = find(f"{_XLA}.batched_copy_array_to_devices_with_sharding")
_batched_put: Callable[..., Array] = find(f"{_XLA}.batched_device_put")
_ADOPT = find(f"{_XLA}.HostBufferSemantics.ZERO_COPY")
_COPY_NOW = find(f"{_XLA}.HostBufferSemantics.IMMUTABLE_ONLY_DURING_CALL")
_result_handler = find("jax._src.interpreters.pxla:global_aval_to_result_handler")
_ShapedArray = find("jax._src.core:ShapedArray")
_aval_with_sharding = find("jax._src.core:update_aval_with_sharding")
_memory_space = find("jax._src.core:mem_kind_to_space")
# What a private call raises when its signature or its helpers have changed.
CHANGED = (TypeError, AttributeError)

LOG = logging.getLogger("jaxcompat")

Put = Callable[[Sequence[HostArray], bool], Array]


def switch_off(name: str, reason: object) -> None:
    """Stop using one of this module's paths, for the rest of the process."""
    LOG.info("The fast path %r is off, and a slower public route takes over: %s", name, reason)
    globals()[name] = None


_sharding_of = operator.attrgetter("_sharding")
_devices_of = operator.attrgetter("_internal_device_list")


def _copy(arrays: list[Any]) -> list[Array] | None:
    """Copies within each array's own devices, or None if an array spans processes."""
    if len(arrays) == 1:  # as deepcopy calls it, once for each leaf
        sharding = arrays[0]._sharding
        own = sharding._internal_device_list
        return _batched_copy(arrays, [own], [sharding], [_ALWAYS_COPY]) if own.is_fully_addressable else None
    shardings = list(map(_sharding_of, arrays))
    devices = list(map(_devices_of, shardings))
    distinct = set(devices)
    if not all(own.is_fully_addressable for own in distinct):
        return None
    if len({own[0].client for own in distinct}) > 1:
        # jaxlib hands a whole batch to the backend of its first array.
        return [result for array in arrays for result in _copy([array]) or ()]
    return _batched_copy(arrays, devices, shardings, [_ALWAYS_COPY] * len(arrays))


def _executor(
    program: Any, avals: list[object], shardings: list[Sharding], committed: list[bool]
) -> Callable[[list[Array]], list[Array]]:
    """Runs a compiled program whose results are to have these facts, whatever trace or mesh is active."""
    execute = program.runtime_executable().execute_sharded
    handlers = list(map(_result_handler, avals, shardings, committed))
    return lambda arrays: execute(arrays).consume_with_handlers(handlers)


def _putter(
    shape: Shape, dtype: DType, weak_type: bool, sharding: Sharding, devices: list[Device], committed: bool
) -> Put:
    aval = _ShapedArray(shape, dtype, weak_type=weak_type)
    if _aval_with_sharding is not None:
        aval = _aval_with_sharding(aval, sharding)
    if _memory_space is not None and hasattr(aval, "memory_space"):
        aval = aval.update(memory_space=_memory_space(sharding.memory_kind))

    # Some jaxlibs fail when told to copy several shards, so those get private memory to keep instead.
    can_copy = all(shape) and len(sharding.device_set) == 1

    def put(pieces: Sequence[HostArray], adopt: bool) -> Any:
        if not (adopt or can_copy):
            pieces, adopt = [piece.copy() for piece in pieces], True
        return _batched_put(aval, sharding, pieces, devices, committed, False, _ADOPT if adopt else _COPY_NOW)

    return put


def _rewrap(source: Any, shards: list[Array], committed: bool) -> Any:
    return type(source)(source.aval, source.sharding, shards, committed, True)


copy: Callable[[list[Array]], list[Array] | None] | None = (
    _copy if None not in (_batched_copy, _ALWAYS_COPY) else None
)
executor: Callable[..., Callable[[list[Array]], list[Array]]] | None = (
    _executor if copy and _result_handler else None
)
putter: Callable[..., Put] | None = _putter if None not in (_batched_put, _ShapedArray, _COPY_NOW) else None
rewrap: Callable[[Array, list[Array], bool], Array] | None = _rewrap
