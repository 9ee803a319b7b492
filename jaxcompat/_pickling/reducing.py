"""Turn arrays, devices, meshes and shardings into records for pickle."""

from __future__ import annotations

import copyreg
import functools
import itertools
import pickle
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import jax

from jaxcompat._arrays import blocks as _blocks
from jaxcompat._arrays.blocks import Shape
from jaxcompat._base.errors import deleted_error, unreduced_error
from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, era, keys
from jaxcompat._jax.host_buffers import as_bytes
from jaxcompat._pickling import tokens
from jaxcompat._pickling.record import Origin, Record, Stored, encode, encode_placed
from jaxcompat._pickling.restoring import LOAD_TOKEN, _restore

_SERIAL_LOCK = threading.Lock()
_next_serials: dict[Any, Iterator[int]] = defaultdict(itertools.count)
_serials: dict[int, int] = {}


def refusal(array: Any) -> Any:
    """The function that makes the error for an array that cannot be pickled, or None."""
    if array.is_deleted():
        return deleted_error
    return unreduced_error if type(array) in era.ARRAY_TYPES and era.is_unreduced(array) else None


def reduce_array(array: Any, protocol: int) -> Any:
    if error := refusal(array):
        raise error("The array to pickle")
    stored = store(array)
    if stored is None:
        return reduce_custom_key(array)
    function, (fields, _, *payloads) = reduce_stored(encode(stored.record), stored, protocol)
    return function, (fields, tokens.installed, *payloads)


def reduce_custom_key(key: Any) -> Any:
    """A user's own key implementation has no name to save, so its functions are pickled, as JAX does."""
    return copyreg.__newobj__, (type(key),), dict(vars(key))  # type: ignore[attr-defined]


def reduce_stored(fields: dict[str, Any], stored: Stored, protocol: int) -> Any:
    wrap = pickle.PickleBuffer if protocol >= 5 else bytes
    return reduce_fields(fields, *map(wrap, stored.payloads))


def store(array: Any) -> Stored | None:
    """None for a key of a user's own implementation."""
    key_impl = None
    if isinstance(array, keys.TYPES):
        key_impl, array = keys.impl_name(array), keys.data(array)
        if key_impl is None:
            return None
    block_shape, buffers = _blocks.distinct_shards(array)
    (blocks,) = _blocks.read([buffers])
    aval, sharding = array.aval, era.sharding_of(array)
    facts = (
        aval.shape,
        aval.dtype,
        block_shape,
        tuple(blocks),
        sharding,
        aval.weak_type,
        era.is_committed(array),
    )
    record = _record(*facts, key_impl)
    if not era.is_local(array):
        serial = 0 if record.is_whole else _serial(array, record)
        origin = Origin(jax.process_index(), jax.process_count(), context.coordinator_port(), serial)
        record = record._replace(origin=origin)
    return Stored(record, [as_bytes(block) for block in blocks.values()])


@functools.lru_cache(maxsize=1024, typed=True)
def _record(
    shape: Shape,
    dtype: Any,
    block_shape: Shape,
    offsets: Any,
    sharding: Any,
    weak_type: bool,
    committed: bool,
    key_impl: str | None,
) -> Record:
    placement = era.describe("sharding", sharding, len(shape)) or Placement()
    return Record(
        tuple(shape), dtype.name, block_shape, offsets, placement, bool(weak_type), committed, key_impl
    )


def _serial(array: Any, record: Record) -> int:
    """Every process pickles its parts in the same order, so a count matches them up with no message."""
    with _SERIAL_LOCK:
        if id(array) not in _serials:
            _serials[id(array)] = next(_next_serials[record.shape, record.dtype, record.placement])
            weakref.finalize(array, _serials.pop, id(array))
        return _serials[id(array)]


def describe_placed(value: Any) -> dict[str, Any] | None:
    what = era.PLACED_TYPES[type(value)]
    placement = era.describe(what, value)
    return None if placement is None else encode_placed(what, placement)


def reduce_placed(value: Any) -> Any:
    fields = describe_placed(value)
    return value.__reduce_ex__(2) if fields is None else reduce_fields(fields)


def reduce_fields(fields: dict[str, Any], *payloads: Any) -> Any:
    return _restore, (fields, LOAD_TOKEN, *payloads)
