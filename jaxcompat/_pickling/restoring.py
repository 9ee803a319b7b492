"""Turn records back into arrays, on the devices that they came from or the nearest that exist."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from jaxcompat._arrays import blocks
from jaxcompat._arrays import devices as _devices
from jaxcompat._arrays.narrowing import narrow
from jaxcompat._base import events
from jaxcompat._base.callers import warn_user
from jaxcompat._base.errors import PlacementError, PlacementWarning
from jaxcompat._base.placement import Placement, device_names
from jaxcompat._jax import context, dtypes, era, keys
from jaxcompat._jax.host_buffers import as_bytes
from jaxcompat._pickling import record as records
from jaxcompat._pickling import tokens
from jaxcompat._pickling.record import OwnedBytes, Record, Stored, damaged, lacking

LOAD_TOKEN = tokens.EXACT
# Makes one record's value from its payloads.
Maker = Callable[[Sequence[Any]], Any]
_X64_ADVICE = "JAX narrows it at its first use, since x64 is off. Enable jax_enable_x64 to compute with it."


def _restore(fields: Any, token: Any = None, *payloads: Any) -> Any:
    """The function that every record names. Its module and name are part of the format."""
    if type(token) is not dict or token is tokens.EXACT or token is tokens.LIKE_STOCK:
        token = {}
    if Restorer not in token:
        token[Restorer] = Restorer(narrow="narrow" in token)
    restorer = token[Restorer]
    with context.explicit_put():
        result = restorer.restore(fields, None, *payloads)
    restorer.warn_once()
    events.report("unpickle")
    return result


_restore.__module__ = "jaxcompat"


class Receiver:
    """Checks the records of one load, and hands each on."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, Record, list[int], Maker]] = {}

    def restore(self, fields: Any, token: Any = None, *payloads: Any) -> Any:
        # `dump` writes equal records once, so most arrays of a model find theirs here.
        seen = self._seen.get(id(fields))
        if seen is None:
            what, record = records.decode(fields)
            if what != "array":
                return self.placed(what, record)
            sizes = records.payload_sizes(record)
            records.checked_payloads(record, sizes, payloads)
            seen = self._seen[id(fields)] = (fields, record, sizes, self.maker(record))
        _, record, sizes, make = seen
        if len(payloads) == 1 and type(payloads[0]) is bytes and [len(payloads[0])] == sizes:
            return make(payloads)
        return make(records.checked_payloads(record, sizes, payloads))

    def maker(self, record: Record) -> Maker:
        raise NotImplementedError

    def placed(self, what: str, placement: Placement) -> Any:
        raise NotImplementedError

    def key(self, data: Any, impl: str) -> Any:
        """A key that stock JAX saved, around data that this receiver has already made."""
        raise NotImplementedError


class Restorer(Receiver):
    def __init__(self, to: Any = None, on_missing: str = "warn", narrow: bool = False) -> None:
        super().__init__()
        self._narrow = narrow
        # The first 64-bit array that was made while x64 is off.
        self.wide: Record | None = None
        if on_missing not in ("warn", "raise"):
            raise ValueError(f"on_missing must be 'warn' or 'raise', not {on_missing!r}.")
        self._choose = to if callable(to) and not isinstance(to, era.Device) else None
        self._target = None if self._choose else _target(to)
        self._on_missing = on_missing
        self._missing: dict[str, None] = {}
        self._homes: dict[tuple[Placement, Any], Any] = {}
        self._warned = False
        # An error of the caller's or the machine's, which the reader must not blame on the file.
        self.failure: BaseException | None = None

    def maker(self, record: Record) -> Maker:
        if self._choose is None:
            return self._maker_for(record, self._target)

        def make(payloads: Sequence[Any]) -> Any:
            assert self._choose is not None
            try:
                target = _target(self._choose(record))
            except Exception as error:
                self.failure = error
                raise
            return self._maker_for(record, target)(payloads)

        return make

    def _maker_for(self, record: Record, target: Any) -> Maker:
        if isinstance(target, str):
            _require_whole(record)
            return functools.partial(_to_host, record)
        exact = self._exact_maker(record, target)
        if context.x64_is_on() or not context.is_wide(dtypes.by_name(record.dtype)):
            return exact
        self.wide = self.wide or record
        # Processes could disagree on whether their parts fit.
        return self._narrowing(record, exact) if self._narrow and not record.origin else exact

    def _narrowing(self, record: Record, exact: Maker) -> Maker:
        """Narrows a 64-bit array as JAX does, unless an integer would wrap or a float overflow."""
        dtype = context.canonical_dtype(record.dtype)
        narrowed = self._exact_maker(record._replace(dtype=dtype.name), None)

        def make(payloads: Sequence[Any]) -> Any:
            try:
                saved = Stored(record, payloads).blocks().values()
                pieces = [as_bytes(narrow(block, dtype, lambda: record.title)) for block in saved]
            except ValueError:
                message = f"An unpickled array stays {record.dtype}, as its values do not fit {dtype.name}."
                warn_user(f"{message} {_X64_ADVICE}", UserWarning)
                return exact(payloads)
            return narrowed(pieces)

        return make

    def _exact_maker(self, record: Record, target: Any) -> Maker:
        if not dtypes.on_device(record.dtype):
            raise lacking(f"dtype {record.dtype}", "Upgrade JAX, or load with to='host'.")
        impl = record.key_impl and known_impl(record.key_impl, record.shape)
        sharding, committed = self._saved_sharding(record) if target is None else (target, True)
        try:
            builder = era.builder(
                record.shape, dtypes.by_name(record.dtype), record.weak_type, sharding, committed
            )
        except (ValueError, IndexError, AssertionError) as error:
            raise PlacementError(
                f"A {record.title} array does not fit {sharding}: {error} "
                "Give `to=` a function that chooses a placement for each array."
            ) from None
        make = _to_device(record, builder)
        return (lambda payloads: keys.wrap(impl, make(payloads))) if impl else make

    def _saved_sharding(self, record: Record) -> tuple[Any, bool]:
        placement = record.placement
        if not record.committed and not placement.has_mesh:
            chosen = context.chosen_device()
            if (placement, chosen) not in self._homes:
                device = chosen or (_devices.find_saved(placement, True) or [_devices.default_device()])[0]
                self._homes[placement, chosen] = era.single(device)
            return self._homes[placement, chosen], False
        origin = record.origin
        spans = origin is not None and origin.process_count == jax.process_count()
        if not record.is_whole and not (spans and _devices.find_saved(placement, local=False)):
            _require_whole(record)
        located = self._locate(placement, not spans, quiet=not record.committed)
        if located is None:
            return era.single(_devices.default_device()), False
        return era.build_sharding(located[0], located[1], len(record.shape)), record.committed

    def _locate(self, placement: Placement, local: bool, quiet: bool = False) -> Any:
        """(placement, devices), exact if possible, else a mesh of the same shape, else None."""
        devices = _devices.find_saved(placement, local) if placement.device_ids else None
        if devices is None:
            if not quiet and placement.device_ids:
                self._miss(device_names(placement.platform, placement.device_ids))
            devices = _devices.find_substitutes(placement) if placement.has_mesh else None
        if devices is None:
            return None
        own = [device for device in devices if device.process_index == jax.process_index()]
        if placement.memory_kind and own and placement.memory_kind not in era.memory_kinds(own[0]):
            self._miss(f"{placement.memory_kind} memory")
            placement = placement._replace(memory_kind=None)
        return placement, devices

    def placed(self, what: str, placement: Placement) -> Any:
        try:
            return self._placed(what, placement)
        except PlacementError:
            raise
        except (ValueError, TypeError, AssertionError) as error:
            raise damaged(f"JAX refuses a saved {what} ({error})") from error

    def _placed(self, what: str, placement: Placement) -> Any:
        if what == "spec":
            return era.build_placed(what, placement, [])
        located = self._locate(placement, local=False)
        if located is None:
            # A mesh of one device keeps the axis names, so that specs still apply.
            kind, ones = "named" if placement.has_mesh else "single", (1,) * len(placement.mesh_shape)
            shrunk = placement._replace(kind=kind, mesh_shape=ones, memory_kind=None, assignment=())
            located = shrunk, [_devices.default_device()]
        return located[1][0] if what == "device" else era.build_placed(what, *located)

    def key(self, data: Any, impl: str) -> Any:
        return keys.wrap(known_impl(impl, data.shape), data) if type(data) in era.ARRAY_TYPES else data

    def _miss(self, saved: str) -> None:
        self._missing[saved] = None
        if self._on_missing == "raise":
            raise PlacementError(f"{self._problem()} Pass to= to choose a place, or on_missing='warn'.")

    def _problem(self) -> str:
        return f"The data was saved on {'; '.join(self._missing)}. Devices present: {_devices.present()}."

    def warn_if_wide(self) -> None:
        if self.wide is not None:
            message = f"The data holds 64-bit arrays, such as a {self.wide.title}, which loads exactly."
            warn_user(f"{message} {_X64_ADVICE}", UserWarning)

    def warn_once(self) -> None:
        if self._missing and not self._warned:
            self._warned = True
            advice = "The values are whole, on other devices. Use jaxcompat.load(..., to=) to choose a place."
            warn_user(f"{self._problem()} {advice}", PlacementWarning)


def _target(to: Any) -> Any:
    """None, "host" or a sharding."""
    return to if to is None or (isinstance(to, str) and to == "host") else _devices.resolve(to)


def known_impl(name: str, shape: tuple[int, ...]) -> Any:
    impl = keys.impl_named(name)
    if impl is None:
        raise lacking(f"a typed {name} key", "Upgrade JAX, or load with to='host' for the key data.")
    key_shape = getattr(impl, "key_shape", None)
    if key_shape and shape[-len(key_shape) :] != key_shape:
        raise damaged(f"{name} key data cannot have the shape {shape}")
    return impl


def _require_whole(record: Record) -> None:
    if record.origin is not None and not record.is_whole:
        raise PlacementError(
            f"The data holds only the part of a {record.title} array that process "
            f"{record.origin.process_index} of {record.origin.process_count} had, on {record.placement}. "
            f"This is process {jax.process_index()} of {jax.process_count()}, with {_devices.present()}. "
            "Load each process's own file on the same topology, or join all the files with "
            "`jaxcompat convert FILE... OUT`."
        )


def _to_host(record: Record, payloads: Sequence[Any]) -> Any:
    stored = Stored(record, payloads)
    if [type(payload) for payload in payloads] == [OwnedBytes]:
        return next(iter(stored.blocks().values()))
    return stored.joined()


def _to_device(record: Record, builder: Any) -> Maker:
    wanted = [blocks.bounds(index, record.shape) for index in builder.indices]
    if not all(shape == record.block_shape and offset in record.offsets for offset, shape in wanted):
        _require_whole(record)
        return lambda payloads: blocks.put_whole(builder, _to_host(record, payloads), owned=True)

    # pmap's buffers lack the mapped dimension.
    index = (*builder.indices[0], *[slice(None)] * len(record.shape))
    shape = tuple(size for size, part in zip(record.block_shape, index) if isinstance(part, slice))
    positions = [record.offsets.index(offset) for offset, _ in wanted]
    view = records.block_viewer(record.dtype, shape)

    def make(payloads: Sequence[Any]) -> Any:
        pieces = [view(payloads[position]) for position in positions]
        return blocks.put(builder, pieces, type(payloads[0]) is OwnedBytes)

    return make
