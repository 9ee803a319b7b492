"""An array as equal blocks on the host: read from its devices, joined, and put back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxcompat._base import tally
from jaxcompat._jax import era
from jaxcompat._jax.host_buffers import LARGE, aligned_copy
from jaxcompat._jax.types import HostArray

Shape = tuple[int, ...]
Offset = tuple[int, ...]


def bounds(index: tuple[Any, ...], shape: Shape) -> tuple[Offset, Shape]:
    """Where a shard starts and how far it reaches. An integer in `index` counts as a length of 1."""
    parts = [
        range(size)[part] if isinstance(part, slice) else range(part, part + 1)
        for part, size in zip((*index, *[slice(None)] * len(shape)), shape)
    ]
    return tuple(part.start for part in parts), tuple(map(len, parts))


def distinct_shards(array: Any) -> tuple[Shape, dict[Offset, Any]]:
    """The shape of a block, and one buffer for each block that this process holds."""
    shape, shards = tuple(array.shape), era.shards(array)
    block_shape = shape
    found: dict[Offset, Any] = {}
    for _, index, buffer in shards:
        offset, block_shape = bounds(index, shape) if index else ((0,) * len(shape), shape)
        found.setdefault(offset, buffer)
    return block_shape, found if all(shape) else {}


def is_whole(shape: Shape, block_shape: Shape, count: int) -> bool:
    return count * math.prod(block_shape) == math.prod(shape)


def read(buffers: Sequence[Mapping[Offset, Any]]) -> list[dict[Offset, HostArray]]:
    """The host values of several arrays' blocks, fetched in one batch."""
    values = iter(era.read([buffer for blocks in buffers for buffer in blocks.values()]))
    result = [{offset: next(values) for offset in blocks} for blocks in buffers]
    if tally.counters:
        for blocks in result:
            tally.note(tally.TO_HOST, sum(block.nbytes for block in blocks.values()))
    return result


def region(offset: Offset, block_shape: Shape) -> tuple[Any, ...]:
    return (*(slice(start, start + size) for start, size in zip(offset, block_shape)), ...)


def join(shape: Shape, dtype: Any, block_shape: Shape, blocks: Mapping[Offset, HostArray]) -> HostArray:
    """A new, writable array."""
    whole = np.empty(shape, dtype)
    for offset, block in blocks.items():
        whole[region(offset, block_shape)] = block.reshape(block_shape)
    return whole


def put(builder: Any, pieces: Sequence[HostArray], owned: bool = False) -> Any:
    """A JAX array that shares no memory with the pieces, unless the caller `owned` them and lets go."""
    if tally.counters:
        tally.note(tally.TO_DEVICE, sum(piece.nbytes for piece in pieces))
    if not pieces or pieces[0].nbytes < LARGE:
        # XLA's own small buffers can be reused by donation; adopted ones cannot.
        return builder(pieces, False)
    if not owned and builder.platform == "cpu":
        return builder([aligned_copy(piece) for piece in pieces], True)
    return builder(pieces, owned)


def put_whole(builder: Any, whole: HostArray, owned: bool = False) -> Any:
    pieces = [whole[(*index, ...)] for index in builder.indices]
    if not all(piece.flags.c_contiguous for piece in pieces):
        # A strided piece would be read after the call, or become a custom layout.
        pieces, owned = [aligned_copy(piece) for piece in pieces], True
    return put(builder, pieces, owned)
