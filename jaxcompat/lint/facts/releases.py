"""What a dotted name comes to in one release of JAX."""

from __future__ import annotations

import datetime
import functools
import importlib.util
from pathlib import Path

from jaxcompat._history import catalogue, outside_source, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.versions import Version

_STILL_CURRENT = datetime.timedelta(days=365)


def installed() -> Version | None:
    spec = importlib.util.find_spec("jax")  # finds it without running it
    records = Path(spec.origin).parent.parent.glob("jax-*-info") if spec and spec.origin else ()
    return max((versions.of(path.name.removeprefix("jax-")) for path in records), default=None)


def to_check_against(at_hand: Version | None) -> Version:
    """The installed JAX. If that is over a year old, it is the one being left, so the newest known."""
    if at_hand not in versions.RELEASES or at_hand is None:
        return versions.NEWEST
    released, newest = (
        datetime.date.fromisoformat(versions.RELEASES[each]) for each in (at_hand, versions.NEWEST)
    )
    return at_hand if newest - released < _STILL_CURRENT else versions.NEWEST


@functools.cache
def entries(dotted: str) -> tuple[Entry | None, ...]:
    """The catalogue's entry for each part of a name. A part may be listed under its owner's later name."""
    owner, _, last = dotted.rpartition(".")
    if not owner:
        return (catalogue.lookup(dotted),)
    above = entries(owner)
    owners = [owner]
    if (entry := above[-1]) is not None:
        owners += [*catalogue.lineage(entry.name), *filter(None, [entry.moved_to])]
    return (*above, next(filter(None, (catalogue.lookup(f"{each}.{last}") for each in owners)), None))


def has(dotted: str, release: Version) -> bool:
    """Whether a name resolves, as far as the catalogue knows."""
    return all(entry is None or entry.exists_in(release) for entry in entries(dotted))


def is_public(dotted: str) -> bool:
    return not dotted.startswith("jaxlib.") and "._" not in dotted


def is_importable(module: str, release: Version) -> bool:
    """False for a name that resolves as an attribute, and yet is no longer a module."""
    return (
        module not in outside_source.NO_LONGER_MODULES or release < outside_source.NO_LONGER_MODULES[module]
    )


def is_older_than_history(dotted: str) -> bool:
    """Whether one of JAX's long-standing public modules never had this name, since the catalogue began."""
    *_, owner, entry = None, *entries(dotted)
    if entry is not None or owner is None or not owner.is_module or not is_public(dotted):
        return False
    # Experiments are written in place, and the catalogue leaves out what they merely import.
    is_complete = not owner.name.startswith(("jax.experimental.", "jax.lib"))
    return is_complete and owner.added == versions.OLDEST and owner.removed is None


@functools.cache
def keywords(function: str) -> dict[str, Entry]:
    """The keywords of a function that came or went, under its old name and under today's."""
    entry = entries(function)[-1]
    if entry is None:
        return {}
    if entry.removed is None:
        return catalogue.keywords(entry.name)
    # The old name took its keywords with it, so only today's function can refuse one.
    return catalogue.keywords(entry.moved_to) if entry.moved_to else {}
