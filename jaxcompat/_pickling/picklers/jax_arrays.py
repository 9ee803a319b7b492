"""Turn arrays, devices, meshes and shardings into records for pickle."""

from __future__ import annotations

import copy
import copyreg
import functools
import itertools
import pickle
import sys
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxcompat._arrays import blocks as _blocks
from jaxcompat._arrays.blocks import Shape
from jaxcompat._base import tally
from jaxcompat._base.errors import deleted_error, unreduced_error
from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, coordination, era, keys, shard_buffers
from jaxcompat._jax.host_buffers import as_bytes
from jaxcompat._jax.types import Array, HostArray, Sharding
from jaxcompat._pickling.arrays.building import _restore
from jaxcompat._pickling.arrays.placing import default_platform
from jaxcompat._pickling.format import tokens
from jaxcompat._pickling.format.record import Fields, Origin, Record, encode, encode_placed

_ARRAY = era.ARRAY_TYPES[0]
_WIDE = ("int64", "uint64", "float64", "complex128")
_MOST_PLANS = 4096
_plans: dict[object, Plan] = {}
_SERIAL_LOCK = threading.Lock()
_next_serials: dict[Any, Iterator[int]] = defaultdict(itertools.count)
_serials: dict[int, int] = {}


def refusal(array: Any) -> Any:
    """The function that makes the error for an array that cannot be pickled, or None."""
    if array.is_deleted():
        return deleted_error
    return unreduced_error if type(array) in era.ARRAY_TYPES and era.is_unreduced(array) else None


class Plan(NamedTuple):
    """How to pickle any array of one type and placement."""

    record: Record
    # Which of the array's shards are its distinct blocks.
    positions: list[int]
    is_viewed_in_place: bool
    fields: Fields
    numbered_fields: Fields


def reduce_array(array: Any, protocol: int, stock: Callable[[Any], Any]) -> Any:
    """`__reduce_ex__` under `install()`. `stock` is JAX's own `__reduce__`."""
    # A program that has not asked for jaxcompat should write files that can be read without it.
    if tokens.installed is tokens.LIKE_STOCK and is_exact_in_stock_pickle(array):
        reduced = reduce_custom_key(array) if type(array) is not _ARRAY else stock(array)
        if not reduced[0].__module__.startswith("numpy"):  # JAX 0.2 pickled its arrays as NumPy's
            return reduced
    plan = known_plan(array)
    if plan is not None:
        fields, blocks = plan.fields, read_blocks(array, plan)
    elif error := refusal(array):
        raise error("The array to pickle")
    elif (stored := store(array)) is not None:
        fields, blocks = encode(stored[0]), stored[1]
    else:
        return reduce_custom_key(array)
    token = tokens.installed
    if token is tokens.EXACT and fields["dtype"] in _WIDE and not context.x64_is_on():
        token = tokens.WIDE
    if protocol >= 5:
        return _restore, (
            fields,
            token,
            *[pickle.PickleBuffer(as_bytes(block).data) for block in blocks],
        )
    # `__reduce__` gives protocol 2 to callers who may change what they get.
    fields = fields if protocol > 2 else copy.deepcopy(fields)
    return _restore, (fields, token, *map(to_bytes, blocks))


def is_exact_in_stock_pickle(array: Any) -> bool:
    """Whether stock JAX's own pickle gives this array back as it is: uncommitted, on the default device."""
    data = array if type(array) is _ARRAY else keys.unwrap(array)
    if type(data) is not _ARRAY or data.is_deleted() or era.is_committed(data):
        return False
    is_narrowed = context.is_wide(data.aval.dtype) and not context.x64_is_on()
    return not is_narrowed and _is_default(era.sharding_of(data))


@functools.lru_cache(maxsize=256)
def _is_default(sharding: Sharding) -> bool:
    return bool(sharding == era.single(jax.local_devices()[0]))


def known_plan(array: Any) -> Plan | None:
    """The plan for a live array of a type that has been stored before. Most arrays of a model have one."""
    return _plans.get(_type_of(array)) if type(array) is _ARRAY and not array.is_deleted() else None


def _type_of(array: Any) -> object:
    aval = array.aval
    return aval.shape, aval.dtype, aval.weak_type, era.sharding_of(array), era.is_committed(array)


def read_blocks(array: Array, plan: Plan) -> list[HostArray]:
    buffers = shard_buffers.take(array, plan.positions)
    # Only a transfer meets JAX's guard.
    blocks = list(map(np.asarray, buffers)) if plan.is_viewed_in_place else era.read(buffers)
    if tally.counters:
        tally.note(tally.TO_HOST, sum(block.nbytes for block in blocks))
    return blocks


def to_bytes(block: HostArray) -> bytes:
    return block.tobytes() if sys.byteorder == "little" else block.byteswap().tobytes()


def reduce_custom_key(key: Any) -> Any:
    """A user's own key implementation has no name to save, so its functions are pickled, as JAX does."""
    return copyreg.__newobj__, (type(key),), dict(vars(key))  # type: ignore[attr-defined]


def store(array: Any, any_key: bool = False) -> tuple[Record, list[HostArray]] | None:
    """An array's record and blocks. A key of a user's own kind gives None, or with `any_key` its data."""
    key_impl = None
    if isinstance(array, keys.TYPES):
        key_impl, array = keys.impl_name(array), keys.data(array)
        if key_impl is None and not any_key:
            return None
    block_shape, buffers = _blocks.distinct_shards(array)
    (blocks,) = _blocks.read([buffers])
    aval, sharding, committed = array.aval, era.sharding_of(array), era.is_committed(array)
    facts = aval.shape, aval.dtype, block_shape, tuple(blocks), sharding, aval.weak_type, committed
    record = _record(*facts, key_impl)
    if not committed and record.placement.platform != default_platform():
        record = record._replace(off_default=True)
    if not era.is_local(array):
        serial = 0 if record.is_whole else _serial(array, record)
        origin = Origin(jax.process_index(), jax.process_count(), coordination.job(), serial)
        record = record._replace(origin=origin)
    elif key_impl is None and type(array) is _ARRAY and blocks:
        _remember(array, record)
    return record, list(blocks.values())


def _remember(array: Array, record: Record) -> None:
    shards = era.shards(array)
    offsets = [_blocks.bounds(index, record.shape)[0] for _, index, _ in shards]
    first = {offset: position for position, offset in reversed(list(enumerate(offsets)))}
    if len(_plans) >= _MOST_PLANS:
        _plans.clear()
    _plans[_type_of(array)] = Plan(
        record,
        [first[offset] for offset in record.offsets],
        era.is_viewed_in_place(shards[0][2]),
        encode(record),
        encode(record, numbered=True),
    )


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


def describe_placed(value: Any) -> Fields | None:
    what = era.PLACED_TYPES[type(value)]
    placement = era.describe(what, value)
    return None if placement is None else encode_placed(what, placement)


def reduce_placed(value: Any) -> Any:
    fields = describe_placed(value)
    return value.__reduce_ex__(2) if fields is None else (_restore, (fields, tokens.EXACT))
