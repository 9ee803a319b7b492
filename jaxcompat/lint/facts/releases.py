"""What the history says of a dotted name: whether a release of JAX has it, and the record of its change."""

from __future__ import annotations

import datetime
import functools
import importlib.util
import sys
from pathlib import Path
from typing import Union

from jaxcompat._history import catalogue, changes, outside_source, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.records import Behaviour, Move, Removal, Rename, Rewrite
from jaxcompat._history.versions import Version

_STILL_CURRENT = datetime.timedelta(days=365)
NameRecord = Union[Move, Removal, Rename]
_RECORDS = {
    name: each for each in changes.RECORDS if isinstance(each, (Move, Removal, Rename)) for name in each.names
}
# What Python, NumPy and SciPy have removed. The catalogue does not list these.
LIBRARY_NAMES = frozenset(
    name
    for name, each in _RECORDS.items()
    if not name.startswith("jax") and not getattr(each, "is_back", False)
)
LIBRARIES = frozenset(name.partition(".")[0] for name in LIBRARY_NAMES)


def installed() -> Version | None:
    spec = importlib.util.find_spec("jax")  # finds it without running it
    records = Path(spec.origin).parent.parent.glob("jax-*-info") if spec and spec.origin else ()
    return max((versions.of(path.name.removeprefix("jax-")) for path in records), default=None)


def to_check_against(at_hand: Version | None) -> Version:
    """The installed JAX. If that is over a year old, the user is moving off it, so the newest known."""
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
    if not dotted.startswith("jax"):
        return (*(entries(owner) if owner else ()), _library_entry(dotted, "value"))
    if not owner:
        return (catalogue.lookup(dotted),)
    above = entries(owner)
    owners = [owner]
    if (entry := above[-1]) is not None:
        owners += [*catalogue.lineage(entry.name), *filter(None, [entry.moved_to])]
        owners += outside_source.OTHER_NAMES.get(owners[-1], ())
    return (*above, next(filter(None, (catalogue.lookup(f"{each}.{last}") for each in owners)), None))


def _library_entry(name: str, kind: str) -> Entry | None:
    """No JAX that the linter checks against runs with a library that still has it."""
    if name not in LIBRARY_NAMES or _is_provided(name.partition(".")[0]):
        return None
    home = getattr(_RECORDS[name], "module", "")
    today = f"{home}.{name.rpartition('.')[2]}" if home else changes.RENAMES.get(name)
    return Entry(name, kind, ((versions.OLDEST, versions.OLDEST),), moved_to=today)


def _is_provided(module: str) -> bool:
    """Whether a removed module of Python can still be imported here, as setuptools provides distutils."""
    return module in LIBRARY_NAMES and sys.version_info >= (3, 11) and bool(importlib.util.find_spec(module))


@functools.cache
def _records_by_identity() -> dict[str, NameRecord]:
    listed = ((catalogue.listed(name), record) for name, record in _RECORDS.items())
    return {_identity(entry): record for entry, record in listed if entry and entry.removed}


def _identity(entry: Entry) -> str:
    """A name that is the same for all the names which one thing has had."""
    if entry.moved_to is None:
        return catalogue.lineage(entry.name)[-1]
    # Several things may have become one public name, as CpuDevice and GpuDevice became jax.Device.
    return entry.name if is_public(entry.moved_to) else entry.moved_to


def record(entry: Entry) -> NameRecord | None:
    """A record holds for every other name that the same thing had."""
    if entry.name in _RECORDS or (listed := catalogue.listed(entry.name)) is None:
        return _RECORDS.get(entry.name)
    found = _records_by_identity().get(_identity(listed))
    return found if isinstance(found, Move) or listed.moved_to is None else None


def rewrites(change: NameRecord | Behaviour | None, form: str | None = None) -> list[Rewrite]:
    found = change.rewrite if change else ()
    return [each for each in ([found] if isinstance(found, Rewrite) else found) if form in (None, each.form)]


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
    # The catalogue leaves out what an experimental module merely imports, so a name may be missing from it.
    is_complete = not owner.name.startswith(("jax.experimental.", "jax.lib"))
    return is_complete and owner.added == versions.OLDEST and owner.removed is None


@functools.cache
def keywords(function: str) -> dict[str, Entry]:
    """The keywords of a function that came or went, under its old name and under today's."""
    if not function.startswith("jax"):
        names = (name for name in LIBRARY_NAMES if name.startswith(f"{function}("))
        found = filter(None, (_library_entry(name, "keyword") for name in names))
        return {each.name[len(function) + 1 : -len("=)")]: each for each in found}
    entry = entries(function)[-1]
    if entry is None or entry.removed is None:
        return catalogue.keywords(entry.name if entry else function)
    # The fix will call today's function, so that one's keywords are those that matter.
    return catalogue.keywords(entry.moved_to) if entry.moved_to else {}
