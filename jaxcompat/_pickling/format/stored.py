"""Arrays as a file holds them, and how their blocks become host arrays of any other cut."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from jaxcompat._arrays import blocks
from jaxcompat._arrays.blocks import Offset, Shape
from jaxcompat._base.placement import Placement
from jaxcompat._jax.host_buffers import aligned_empty
from jaxcompat._jax.types import DType, HostArray
from jaxcompat._pickling.format.record import Record, host_dtype
from jaxcompat._pickling.streams.payloads import Block, Payload
from jaxcompat._pickling.streams.source import STEP

# Where a part of an array starts, and its shape.
Box = tuple[Offset, Shape]
Cast = Callable[[HostArray], HostArray]
_ndarray: Any = np.ndarray


class Stored:
    """A JAX array's record with the bytes of its blocks."""

    __slots__ = ("number", "payloads", "record")
    __hash__ = None  # type: ignore[assignment]  # no array can be a key

    def __init__(self, record: Record, payloads: Sequence[Block], number: int = 0) -> None:
        # `number` counts the arrays that came before it in its file.
        self.record, self.payloads, self.number = record, payloads, number

    def joined(self, cast: Cast | None = None) -> HostArray:
        """The whole array, writable and in memory of its own."""
        record = self.record
        if cast is None and len(self.payloads) == 1 and isinstance(self.payloads[0], Payload):
            return viewer(record.dtype, record.shape)(self.payloads[0].take())
        return self.cut([((0,) * len(record.shape), record.shape)], cast)[0]

    def cut(self, boxes: Sequence[Box], cast: Cast | None = None) -> list[HostArray]:
        """New arrays with these parts of it. Only blocks that they need are read, a few MiB at a time."""
        record, dtype = self.record, host_dtype(self.record.dtype)
        result_dtype = cast(np.empty(0, dtype)).dtype if cast else dtype
        pieces = {box: aligned_empty(box[1], result_dtype) for box in boxes}
        for offset, payload in zip(record.offsets, self.payloads):
            receivers = [box for box in pieces if overlap(box, (offset, record.block_shape))]
            for slab, values in _slabs(record, offset, payload) if receivers else ():
                for box in receivers:
                    if common := overlap(box, slab):
                        part = values[_region(common, slab)]
                        pieces[box][_region(common, box)] = cast(part) if cast else part
        return [pieces[box] for box in boxes]

    def covers(self, boxes: Sequence[Box]) -> bool:
        """Whether it has all of these parts. One process's share of an array may not."""
        saved = [(offset, self.record.block_shape) for offset in self.record.offsets]
        return self.record.is_whole or all(
            sum(math.prod(common[1]) for block in saved if (common := overlap(box, block)))
            == math.prod(box[1])
            for box in boxes
        )


class StoredNumPy:
    """A NumPy array whose bytes may still be in the file. They have been checked against its shape."""

    __slots__ = ("data", "dtype", "order", "shape", "writable")
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self, shape: Shape, dtype: DType, data: Block, order: Literal["C", "F"], writable: bool
    ) -> None:
        self.shape, self.dtype, self.data, self.order, self.writable = shape, dtype, data, order, writable

    def read(self) -> HostArray:
        # The copy keeps the array from viewing a buffer that anything else can reach.
        buffer = self.data.take() if isinstance(self.data, Payload) else bytearray(self.data)
        array: HostArray = _ndarray(self.shape, self.dtype, np.frombuffer(buffer, np.uint8), order=self.order)
        array.flags.writeable = self.writable
        return array


class Placed:
    """A device, mesh, spec or sharding."""

    __slots__ = ("placement", "what")

    def __init__(self, what: str, placement: Placement) -> None:
        self.what, self.placement = what, placement


def viewer(dtype: str, shape: Shape) -> Callable[[Any], HostArray]:
    """A function from a block's bytes to its values."""
    view = functools.partial(_ndarray, shape, host_dtype(dtype))
    return view if sys.byteorder == "little" else lambda data: view(data).byteswap()


def overlap(first: Box, second: Box) -> Box | None:
    starts = tuple(map(max, first[0], second[0]))
    sizes = tuple(
        min(one + one_size, other + other_size) - start
        for start, one, one_size, other, other_size in zip(starts, *first, *second)
    )
    return (starts, sizes) if all(size > 0 for size in sizes) else None


def _region(part: Box, whole: Box) -> tuple[Any, ...]:
    return blocks.region(tuple(start - base for start, base in zip(part[0], whole[0])), part[1])


def _slabs(record: Record, offset: Offset, payload: Block) -> Iterator[tuple[Box, HostArray]]:
    """A block as boxes that follow each other in its bytes."""
    shape, itemsize = record.block_shape, host_dtype(record.dtype).itemsize
    if not isinstance(payload, Payload) or len(payload) <= STEP:
        data = payload.take() if isinstance(payload, Payload) else payload
        yield (offset, shape), viewer(record.dtype, shape)(data)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) * itemsize <= STEP)
    inner = shape[axis + 1 :]
    rows = STEP // (math.prod(inner) * itemsize)
    boxes = [
        (
            tuple(map(sum, zip(offset, (*outer, row, *[0] * len(inner))))),
            (*[1] * axis, min(rows, shape[axis] - row), *inner),
        )
        for outer in np.ndindex(*shape[:axis])
        for row in range(0, shape[axis], rows)
    ]
    for number, part in enumerate(payload.take_in_parts(math.prod(box[1]) * itemsize for box in boxes)):
        yield boxes[number], viewer(record.dtype, boxes[number][1])(part)
