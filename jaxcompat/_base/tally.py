"""The count of transfers between host and device. Nothing is recorded unless someone is counting."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from jaxcompat._base.callers import user_frame

TO_DEVICE = "host_to_device"
TO_HOST = "device_to_host"
_BLIND_SPOTS = "Not seen: NumPy arguments of JAX operations, buffer reads by C code, DLPack and callbacks."
_LOCK = threading.Lock()


class Total(NamedTuple):
    calls: int
    bytes: int


class Site(NamedTuple):
    direction: str
    path: str
    line: int
    calls: int
    bytes: int


class Transfers:
    """The transfers that were made while counting was on. Each array is one call."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, str, int], Total] = {}

    @property
    def sites(self) -> list[Site]:
        """One entry for each line and direction, largest first."""
        with _LOCK:
            sites = [Site(*where, *total) for where, total in self._totals.items()]
        return sorted(sites, key=lambda site: (-site.bytes, -site.calls, site))

    @property
    def host_to_device(self) -> Total:
        return self._total(TO_DEVICE)

    @property
    def device_to_host(self) -> Total:
        return self._total(TO_HOST)

    def _total(self, direction: str) -> Total:
        sites = [site for site in self.sites if site.direction == direction]
        return Total(sum(site.calls for site in sites), sum(site.bytes for site in sites))

    def __str__(self) -> str:
        rows = [(site.direction, site.calls, site.bytes, f"{site.path}:{site.line}") for site in self.sites]
        rows += [(direction, *self._total(direction), "total") for direction in (TO_DEVICE, TO_HOST)]
        lines = [f"{'direction':14} {'calls':>8} {'bytes':>15}  site"]
        for direction, calls, size, where in rows:
            lines.append(f"{direction.replace('_', '-'):14} {calls:8,} {size:15,}  {where}")
        return "\n".join([*lines, _BLIND_SPOTS])

    __repr__ = __str__


counters: list[Transfers] = []
_watched_packages: list[str] = []


def watch_package(name: str) -> None:
    """Declare that a part of jaxcompat replaces a function of JAX, and does not `note` its transfers itself.

    Its calls are then counted as JAX's own are.
    """
    _watched_packages.append(f"{name}.")


def is_watched(module: str) -> bool:
    return f"{module}.".startswith(tuple(_watched_packages))


@contextmanager
def recording(counter: Transfers) -> Iterator[None]:
    with _LOCK:
        counters.append(counter)
    try:
        yield
    finally:
        with _LOCK:
            counters.remove(counter)


def note(direction: str, size: int) -> None:
    """Record one array's transfer, at the line of user code that led to it."""
    if not counters:
        return
    frame = user_frame()
    where = (direction, frame.f_code.co_filename, frame.f_lineno)
    with _LOCK:
        for counter in counters:
            calls, total = counter._totals.get(where, (0, 0))
            counter._totals[where] = Total(calls + 1, total + size)
