"""An array as equal blocks on the host: read from its devices, joined, and put back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxcompat._arrays.host_copies import aligned_copy, copy_into
from jaxcompat._base import tally
from jaxcompat._jax import era
from jaxcompat._jax.host_buffers import LARGE
from jaxcompat._jax.interface import Builder
from jaxcompat._jax.types import Array, DType, HostArray, Index
from jaxcompat._jax.types import Shape as Shape

Offset = tuple[int, ...]


def bounds(index: Index, shape: Shape) -> tuple[Offset, Shape]:
    """Where a shard starts and how far it reaches. An integer in `index` counts as a length of 1."""
    parts = [
        range(size)[part] if isinstance(part, slice) else range(part, part + 1)
        for part, size in zip((*index, *[slice(None)] * len(shape)), shape)
    ]
    return tuple(part.start for part in parts), tuple(map(len, parts))


def distinct_shards(array: Array) -> tuple[Shape, dict[Offset, Array]]:
    """The shape of a block, and one buffer for each block that this process holds."""
    shape, shards = tuple(array.shape), era.shards(array)
    block_shape = shape
    found: dict[Offset, Array] = {}
    for _, index, buffer in shards:
        offset, block_shape = bounds(index, shape) if index else ((0,) * len(shape), shape)
        found.setdefault(offset, buffer)
    return block_shape, found if all(shape) else {}


def is_whole(shape: Shape, block_shape: Shape, count: int) -> bool:
    """Whether so many distinct blocks make up the whole array."""
    return count * math.prod(block_shape) == math.prod(shape)


def read(buffers: Sequence[Mapping[Offset, Array]]) -> list[dict[Offset, HostArray]]:
    """The host values of several arrays' blocks, fetched in one batch."""
    values = iter(era.read([buffer for blocks in buffers for buffer in blocks.values()]))
    result = [{offset: next(values) for offset in blocks} for blocks in buffers]
    if tally.counters:
        for blocks in result:
            tally.note(tally.TO_HOST, sum(block.nbytes for block in blocks.values()))
    return result


def region(offset: Offset, block_shape: Shape) -> tuple[Any, ...]:
    """The index of a block in the whole array. It gives a view even of a 0-d array."""
    return (*(slice(start, start + size) for start, size in zip(offset, block_shape)), ...)


def join(shape: Shape, dtype: DType, block_shape: Shape, blocks: Mapping[Offset, HostArray]) -> HostArray:
    """The blocks as one new, writable array."""
    whole = np.empty(shape, dtype)
    for offset, block in blocks.items():
        copy_into(whole[region(offset, block_shape)], block.reshape(block_shape))
    return whole


def put(builder: Builder, pieces: Sequence[HostArray], owned: bool = False) -> Array:
    """A JAX array that shares no memory with the pieces, unless the caller `owned` them and lets go."""
    if tally.counters:
        tally.note(tally.TO_DEVICE, sum(piece.nbytes for piece in pieces))
    if not pieces or pieces[0].nbytes < LARGE:
        # XLA's own small buffers can be reused by donation; adopted ones cannot.
        return builder(pieces, False)
    if not owned and builder.platform == "cpu":
        return builder([aligned_copy(piece) for piece in pieces], True)
    return builder(pieces, owned)


def put_whole(builder: Builder, whole: HostArray, owned: bool = False) -> Array:
    """Like `put`, for a whole array that is yet to be cut into pieces."""
    pieces = [whole[(*index, ...)] for index in builder.indices]
    if not all(piece.flags.c_contiguous for piece in pieces):
        # A strided piece would be read after the call, or become a custom layout.
        pieces, owned = [aligned_copy(piece) for piece in pieces], True
    return put(builder, pieces, owned)
