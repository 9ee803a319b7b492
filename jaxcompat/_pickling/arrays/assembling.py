"""Make a JAX array of a given placement from saved blocks, with as few copies as possible."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from jaxcompat._arrays import blocks
from jaxcompat._arrays.blocks import Offset, Shape
from jaxcompat._base import tally
from jaxcompat._jax.host_buffers import LARGE
from jaxcompat._jax.interface import Builder
from jaxcompat._jax.types import HostArray
from jaxcompat._pickling.arrays.decoding import Maker
from jaxcompat._pickling.arrays.placing import only_a_part
from jaxcompat._pickling.format.record import Record
from jaxcompat._pickling.format.stored import Box, Cast, Stored, viewer
from jaxcompat._pickling.streams.payloads import SMALLEST, Block, Payload


def assembler(record: Record, builder: Builder, cast: Cast | None) -> Maker:
    """The function that makes an array from the blocks of this record."""
    return _assembler(record, builder, cast) if cast else _cached_assembler(record, builder, None)


def _assembler(record: Record, builder: Builder, cast: Cast | None) -> Maker:
    boxes, shape, order = _cuts(builder, record.shape, record.block_shape, record.offsets)

    def recut(payloads: Sequence[Block]) -> Any:
        stored = Stored(record, payloads)
        if not stored.covers(boxes):
            raise only_a_part(record)
        return _put(builder, [piece.reshape(shape) for piece in stored.cut(boxes, cast)], owned=True)

    if cast or order is None:
        return recut
    view, is_single = viewer(record.dtype, shape), len(order) == len(record.offsets) == 1
    size = record.block_nbytes
    # Copying small shards costs as much as placing them. Python shares byte strings of one byte.
    keeps_bytes = 1 < size < SMALLEST and len(set(order)) == len(order)

    def make(payloads: Sequence[Block]) -> Any:
        if type(payloads[0]) is bytes and not tally.counters:
            if is_single:
                return builder([view(payloads[0])], False)
            if keeps_bytes and set(map(type, payloads)) == {bytes}:
                return builder([view(payloads[position]) for position in order], True)
        found = {position: payloads[position] for position in order}
        owned = all(isinstance(block, Payload) for block in found.values())
        pieces = {
            at: view(block.take() if isinstance(block, Payload) else block) for at, block in found.items()
        }
        return _put(builder, [pieces[position] for position in order], owned)

    return make


# Preparing one costs as much as making several small arrays.
_cached_assembler: Callable[..., Maker] = functools.lru_cache(1024)(_assembler)


def _cuts(
    builder: Builder, shape: Shape, block_shape: Shape, offsets: tuple[Offset, ...]
) -> tuple[list[Box], Shape, list[int] | None]:
    """The parts that a builder takes, the shape of one, and which block each is if all are saved blocks."""
    boxes = [blocks.bounds(index, shape) for index in builder.indices]
    if not boxes:
        return boxes, (), None
    # pmap's buffers lack the mapped dimension.
    index = (*builder.indices[0], *[slice(None)] * len(shape))
    piece_shape = tuple(size for size, part in zip(boxes[0][1], index) if isinstance(part, slice))
    positions = {(offset, block_shape): position for position, offset in enumerate(offsets)}
    return boxes, piece_shape, [positions[box] for box in boxes] if positions.keys() >= set(boxes) else None


def _put(builder: Builder, pieces: list[HostArray], owned: bool) -> Any:
    """On the CPU, large pieces that a load has read become the array's memory.

    XLA reuses only its own memory for a donated array, but it has no call that allocates without writing, and
    that second pass would double the time of a load.
    """
    if tally.counters:
        tally.note(tally.TO_DEVICE, sum(piece.nbytes for piece in pieces))
    return builder(pieces, owned and bool(pieces) and pieces[0].nbytes >= LARGE)
