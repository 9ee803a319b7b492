"""Find the record for an entry of the catalogue: what replaced it, and what restores it.

A record holds for every other name that the same thing had.
"""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from jaxcompat._history import catalogue, changes
from jaxcompat._history.catalogue import Entry

# logaddexp is a ufunc now, and would stop being one if it were wrapped.
_USER_FACING = re.compile(
    r"jax\.(\w+\(|numpy\.(?!logaddexp)|scipy|lax|nn|random|image|ops|tree|experimental\.(pjit|checkify|multihost_utils\.process))"
)


class Addition(NamedTuple):
    # What to use today, in words that can follow "use".
    advice: str
    # "module.name" in legacy/restored/, or None if it cannot be restored.
    implementation: str | None


@functools.cache
def _table() -> dict[str, Addition]:
    table = {name: Addition(each.advice, each.adapter_of(name)) for name, each in changes.REMOVALS.items()}
    shared = {last: table[name] for name in table if catalogue.is_lost(last := catalogue.lineage(name)[-1])}
    return {**shared, **table}


def find(entry: Entry) -> Addition | None:
    return _table().get(entry.name) or _table().get(catalogue.lineage(entry.name)[-1])


def advice(entry: Entry) -> str | None:
    """What to use today, in words that can follow "use". None if nothing is known to replace it."""
    if (addition := find(entry)) is not None:
        return addition.advice
    if entry.name in changes.SPLIT_MODULES:
        return changes.SPLIT_MODULES[entry.name].advice
    if entry.moved_to is not None and entry.kind == "keyword":
        return "a positional argument" if entry.moved_to.isdigit() else f"{entry.moved_to}="
    if entry.moved_to is not None or entry.kind == "keyword":
        return entry.moved_to
    modules = (name.rpartition(".")[0] for name in catalogue.lineage(entry.name))
    return next((changes.REMOVALS[module].advice for module in modules if module in changes.REMOVALS), None)


def is_restored(entry: Entry) -> bool:
    """Whether it works under `jaxcompat.auto`. A module does if any of its names do."""
    if entry.kind == "option":
        return entry.name in changes.SETTLED_OPTIONS
    if entry.kind == "keyword":
        # Where an internal function's parameter has a new name, it often has a new meaning too.
        return (
            entry.name in changes.REMOVALS
            or entry.name in changes.RENAMES
            or bool(entry.moved_to and _USER_FACING.match(entry.name))
        )
    if (addition := find(entry)) is not None and addition.implementation is not None:
        return True
    if entry.is_module and entry.moved_to is None:
        members = [member for member in catalogue.members(entry.name) if not member.is_module]
        return addition is None and any(map(is_restored, members))
    return entry.moved_to is not None
