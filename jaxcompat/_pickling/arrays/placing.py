"""Choose devices for what was saved: the very ones if they exist, and else the nearest."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import jax

from jaxcompat._arrays import devices as _devices
from jaxcompat._base import paths
from jaxcompat._base.callers import warn_user
from jaxcompat._base.errors import PlacementError, PlacementWarning
from jaxcompat._base.placement import Placement, device_names
from jaxcompat._jax import context, era
from jaxcompat._jax.types import Device, Sharding
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format.record import Record

OnMissing = Literal["warn", "raise"]


class Location(NamedTuple):
    """Where an array goes."""

    sharding: Sharding
    committed: bool


class Placer:
    """Places the arrays of one load, and reports missing devices once."""

    def __init__(self, on_missing: OnMissing = "warn") -> None:
        if on_missing not in ("warn", "raise"):
            raise ValueError(f"on_missing must be 'warn' or 'raise', not {on_missing!r}.")
        self._on_missing = on_missing
        self._missing: dict[str, None] = {}
        self._locations: dict[tuple[Placement, bool, Device | None], Location] = {}
        self._warned = False

    def location(self, record: Record) -> Location:
        if not record.committed and not record.placement.has_mesh:
            key = record.placement, record.off_default, context.chosen_device()
            if key not in self._locations:
                self._locations[key] = Location(era.single(key[2] or _uncommitted_device(record)), False)
            return self._locations[key]
        placement, origin = record.placement, record.origin
        spans = origin is not None and origin.process_count == jax.process_count()
        if not record.is_whole and not (spans and _devices.find_saved(placement, local=False)):
            raise only_a_part(record)
        if not (record.committed or record.off_default or spans):
            placement = placement._replace(platform=default_platform())
        located = self._locate(placement, not spans, quiet=not record.committed)
        if located is None:
            return Location(era.single(_devices.default_device()), False)
        return Location(era.build_sharding(*located, len(record.shape)), record.committed)

    def _locate(
        self, placement: Placement, local: bool, quiet: bool = False
    ) -> tuple[Placement, list[Device]] | None:
        """The saved devices if possible, else those for a mesh of the same shape, else None."""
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
        """A saved device, mesh, spec or sharding."""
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

    def _miss(self, saved: str) -> None:
        self._missing[saved] = None
        if self._on_missing == "raise":
            raise PlacementError(f"{self._problem()} Pass to= to choose a place, or on_missing='warn'.")

    def _problem(self) -> str:
        saved = paths.printable(paths.shortened("; ".join(self._missing), 1000))
        return f"The data was saved on {saved}. Devices present: {_devices.present()}."

    def warn_once(self) -> None:
        if self._missing and not self._warned:
            self._warned = True
            advice = (
                "The values are whole, on other devices. Pass like= or to= to jaxcompat.load to place them."
            )
            warn_user(f"{self._problem()} {advice}", PlacementWarning)


def default_platform() -> str:
    return str(jax.local_devices()[0].platform)


def _uncommitted_device(record: Record) -> Device:
    """An array that was on its writer's default backend belongs on the reader's."""
    stays = record.off_default or record.placement.platform == default_platform()
    found = _devices.find_saved(record.placement, local=True) if stays else None
    return found[0] if found else _devices.default_device()


def only_a_part(record: Record) -> PlacementError:
    assert record.origin is not None
    return PlacementError(
        f"The data holds only the part of a {record.title} array that process {record.origin.process_index} "
        f"of {record.origin.process_count} had, on {paths.printable(str(record.placement))}. "
        f"This is process {jax.process_index()} of {jax.process_count()}, with {_devices.present()}. "
        "Load each process's own file on the same topology, or join all the files with "
        "`jaxcompat convert FILE... OUT`."
    )
