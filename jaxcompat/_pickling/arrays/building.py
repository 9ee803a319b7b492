"""Turn records back into arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Optional, Union

from jaxcompat._arrays import blocks, narrowing
from jaxcompat._arrays import devices as _devices
from jaxcompat._arrays.blocks import Offset, Shape
from jaxcompat._base import events, paths, tally
from jaxcompat._base.callers import warn_user
from jaxcompat._base.errors import PlacementError
from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, dtypes, era, keys
from jaxcompat._jax.host_buffers import LARGE
from jaxcompat._jax.interface import Builder
from jaxcompat._jax.types import DType, HostArray, Place
from jaxcompat._pickling.arrays import casting, processes
from jaxcompat._pickling.arrays.decoding import ArrayDecoder, Maker
from jaxcompat._pickling.arrays.placing import Location, OnMissing, Placer, only_a_part
from jaxcompat._pickling.errors import damaged, lacking
from jaxcompat._pickling.format import tokens
from jaxcompat._pickling.format.record import Record
from jaxcompat._pickling.format.stored import Box, Cast, Stored, viewer
from jaxcompat._pickling.streams.payloads import SMALLEST, Block, Payload

# What `to=` takes.
To = Union[Place, Callable[[Record], Optional[Place]], None]
# None stands for the saved placement.
Target = Union[Location, Literal["host"], None]


def _restore(fields: Any, token: Any = None, *payloads: Any) -> Any:
    """The function that every record names. Its module and name are part of the format."""
    if type(token) is not dict or any(token is own for own in tokens.ALL):
        token = dict(token) if type(token) is dict else {}
    if ArrayLoader not in token:
        token[ArrayLoader] = ArrayLoader(narrow="narrow" in token, keeps_wide="wide" in token)
    arrays = token[ArrayLoader]
    with context.explicit_put():
        result = arrays.restore(fields, token, *payloads)
    arrays.finish_array()
    events.report("unpickle")
    return result


_restore.__module__ = "jaxcompat"


class ArrayLoader(ArrayDecoder):
    """Makes the arrays of one load.

    While x64 is off, `narrow` narrows 64-bit arrays as stock JAX does, and `keeps_wide` makes them JAX arrays
    even if their first use would wrap.
    """

    def __init__(
        self, to: To = None, on_missing: OnMissing = "warn", narrow: bool = False, keeps_wide: bool = False
    ) -> None:
        super().__init__()
        self.placer, self._narrow, self._keeps_wide = Placer(on_missing), narrow, keeps_wide
        self._checkpoint = processes.Checkpoint()
        # Devices and meshes can be called too, but are never meant as functions.
        self._choose: Any = to if callable(to) and not _devices.is_place(to) else None
        self._target = None if self._choose else _target(to)
        # For a `to=` function, the path of each array by its number in the file.
        self.paths: Mapping[int, str] = {}
        self._makers: dict[Record, Maker] = {}
        # While x64 is off, the first 64-bit array that became a JAX array, and the first that could not.
        self._wide: Record | None = None
        self._on_host: Record | None = None
        self._has_warned = False

    @property
    def needs_paths(self) -> bool:
        return self._choose is not None

    def target(self, record: Record) -> Target:
        """Where `to=` sends an array."""
        try:
            return _target(self._choose(record)) if self._choose else self._target
        except Exception as error:
            self.failure = error
            raise

    def maker(self, record: Record) -> Maker:
        if self._choose is None:
            if record not in self._makers:
                self._makers[record] = self.maker_for(record, self._target)
            return self._makers[record]

        def make(payloads: Sequence[Block]) -> Any:
            named = record._replace(path=self.paths.get(next(self._numbers), ""))
            return self.maker_for(named, self.target(named))(payloads)

        return make

    def maker_for(self, record: Record, target: Target, dtype: DType | None = None) -> Maker:
        """Makes arrays of this record at `target`, cast to `dtype` if that is given."""
        saved = dtypes.by_name(record.dtype)
        cast = None
        if dtype is not None and dtype.name != record.dtype:
            cast = functools.partial(casting.cast, dtype, record.path or f"A {record.title} array")
        if isinstance(target, str):
            if not record.is_whole:
                raise only_a_part(record)
            return lambda payloads: Stored(record, payloads).joined(cast)
        result = dtype if cast else saved
        if result is None or not dtypes.on_device(result.name):
            raise lacking(f"dtype {record.dtype}", "Upgrade JAX, or load with to='host'.")
        exact = self._on_device(record, target, result, cast, record.weak_type and not cast)
        if not context.is_wide(result) or context.x64_is_on() or self._keeps_wide or record.key_impl:
            return exact
        return self._without_x64(record, target, result, cast, exact)

    def _without_x64(
        self, record: Record, target: Location | None, dtype: DType, cast: Cast | None, exact: Maker
    ) -> Maker:
        """JAX narrows a 64-bit array at its first use, so one that would wrap or overflow stays NumPy."""
        small, shown = context.canonical_dtype(dtype), record._replace(dtype=dtype.name)
        narrow = functools.partial(casting.cast, small, record.title)
        fitting = self._on_device(record, target, small, narrow, record.weak_type) if self._narrow else exact
        view = viewer(record.dtype, record.block_shape)

        def make(payloads: Sequence[Block]) -> Any:
            payloads = [block.take().data if isinstance(block, Payload) else block for block in payloads]
            blocks = [cast(view(block)) if cast else view(block) for block in payloads]
            try:
                for block in blocks:
                    narrow(block)
            except ValueError:
                if not record.is_whole:
                    message = f"A {shown.title} array that spans processes does not fit {small.name}."
                    raise PlacementError(f"{message} Enable jax_enable_x64.") from None
                self._on_host = self._on_host or shown
                return Stored(record, payloads).joined(cast)
            self._wide = self._wide or shown
            return fitting(payloads)

        return make

    def _on_device(
        self, record: Record, home: Location | None, dtype: DType, cast: Cast | None, weak_type: bool
    ) -> Maker:
        impl = record.key_impl and known_impl(record.key_impl, record.shape)
        sharding, committed = home or self.placer.home(record)
        try:
            builder = era.builder(record.shape, dtype, weak_type, sharding, committed)
        except (ValueError, IndexError, AssertionError) as error:
            raise PlacementError(
                paths.printable(
                    f"{record.path or 'A'} {record.title} array does not fit {sharding}: {error} "
                )
                + "Give `to=` a function that chooses a placement for each array."
            ) from None
        if narrowing.has_short_range(builder.platform, dtype):
            cast = functools.partial(self._within_range, record, builder.platform, cast)
        make = _maker(record, builder, cast)
        if not getattr(sharding, "is_fully_addressable", True):
            make = self._checkpoint.noting(record, make)
        return (lambda payloads: keys.wrap(impl, make(payloads))) if impl else make

    def _within_range(self, record: Record, platform: str, cast: Cast | None, values: HostArray) -> HostArray:
        values = cast(values) if cast else values
        try:
            narrowing.check_range(values, platform, lambda: record.path or f"A saved {record.title} array")
        except ValueError as error:
            self.failure = error
            raise
        return values

    def placed(self, what: str, placement: Placement) -> Any:
        return self.placer.placed(what, placement)

    def key(self, data: Any, impl: str) -> Any:
        return keys.wrap(known_impl(impl, data.shape), data) if type(data) in era.ARRAY_TYPES else data

    def finish_array(self) -> None:
        """Like `finish`, under `pickle.load`, where any array may be the last."""
        self._checkpoint.check_once()
        self.placer.warn_once()
        if self._on_host is not None and not self._has_warned:
            self._has_warned = True
            warn_user(
                f"A saved {self._on_host.title} array comes back as a NumPy array, because its values do not "
                "fit 32 bits and x64 is off. Enable jax_enable_x64 to get a JAX array.",
                UserWarning,
            )

    def finish(self) -> None:
        """Compares the load with those of other processes, and gives its warnings, one of each kind."""
        self.finish_array()
        if self._wide is not None and not self._has_warned:
            warn_user(
                f"The data holds 64-bit arrays, such as a {self._wide.title}. They load exactly, but JAX "
                "computes with them in 32 bits while x64 is off. Enable jax_enable_x64 to keep 64.",
                UserWarning,
            )


def _target(to: Any) -> Target:
    if to is None:
        return None
    return "host" if isinstance(to, str) and to == "host" else Location(_devices.resolve(to), True)


def known_impl(name: str, shape: tuple[int, ...]) -> Any:
    impl = keys.impl_named(name)
    if impl is None:
        raise lacking(f"a typed {name} key", "Upgrade JAX, or load with to='host' for the key data.")
    key_shape = getattr(impl, "key_shape", None)
    if key_shape and shape[-len(key_shape) :] != key_shape:
        raise damaged(f"{name} key data cannot have the shape {shape}")
    return impl


def _maker(record: Record, builder: Builder, cast: Cast | None) -> Maker:
    boxes, shape, order = _cached_cuts(builder, record.shape, record.block_shape, record.offsets)

    def recut(payloads: Sequence[Block]) -> Any:
        stored = Stored(record, payloads)
        if not stored.covers(boxes):
            raise only_a_part(record)
        return _put(builder, [piece.reshape(shape) for piece in stored.cut(boxes, cast)], owned=True)

    if cast or order is None:
        return recut
    view, is_single = viewer(record.dtype, shape), len(order) == len(record.offsets) == 1
    # Copying small shards costs as much as placing them. Python shares byte strings of one byte.
    keeps_bytes = 1 < record.block_nbytes < SMALLEST and len(set(order)) == len(order)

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


_cached_cuts: Callable[..., tuple[list[Box], Shape, list[int] | None]] = functools.lru_cache(1024)(_cuts)


def _put(builder: Builder, pieces: list[HostArray], owned: bool) -> Any:
    """Large pieces that a load has read become the array. XLA copies others, and donation reuses those."""
    if tally.counters:
        tally.note(tally.TO_DEVICE, sum(piece.nbytes for piece in pieces))
    return builder(pieces, owned and bool(pieces) and pieces[0].nbytes >= LARGE)
