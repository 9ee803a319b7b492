"""Turn records back into arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Optional, Union

from jaxcompat._arrays import devices as _devices
from jaxcompat._arrays import narrowing
from jaxcompat._base import events, paths
from jaxcompat._base.callers import warn_user
from jaxcompat._base.errors import PlacementError
from jaxcompat._base.placement import Placement
from jaxcompat._jax import context, coordination, dtypes, era, keys
from jaxcompat._jax.types import DType, HostArray, Place
from jaxcompat._pickling.arrays import casting, processes
from jaxcompat._pickling.arrays.assembling import assembler
from jaxcompat._pickling.arrays.decoding import ArrayDecoder, Maker
from jaxcompat._pickling.arrays.placing import Location, OnMissing, Placer, only_a_part
from jaxcompat._pickling.errors import damaged, lacking
from jaxcompat._pickling.format import tokens
from jaxcompat._pickling.format.record import Record
from jaxcompat._pickling.format.stored import Cast, Stored, viewer
from jaxcompat._pickling.streams.payloads import Block, Payload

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
            if (known := self._makers.get(record)) is None:
                known = self._makers[record] = self.maker_for(record, self._target)
            return known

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
        if result is None or not dtypes.on_device(result.name if cast else record.dtype):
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
        self, record: Record, location: Location | None, dtype: DType, cast: Cast | None, weak_type: bool
    ) -> Maker:
        impl = record.key_impl and known_impl(record.key_impl, record.shape)
        sharding, committed = location or self.placer.location(record)
        try:
            builder = era.builder(record.shape, dtype, weak_type, sharding, committed)
        except (ValueError, IndexError, AssertionError) as error:
            raise PlacementError(
                paths.printable(
                    f"{record.path or 'A'} {record.title} array does not fit {sharding}: {error} "
                )
                + "Give `to=` a function that chooses a placement for each array."
            ) from None
        if builder.platform != "cpu" and narrowing.has_short_range(builder.platform, dtype):
            cast = functools.partial(self._within_range, record, builder.platform, cast)
        make = assembler(record, builder, cast)
        if coordination.is_distributed() and not getattr(sharding, "is_fully_addressable", True):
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
