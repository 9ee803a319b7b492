"""What a message says about something that was removed."""

from __future__ import annotations

from jaxcompat._history import additions, changes, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.records import Behaviour, Move
from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import releases
from jaxcompat.lint.facts.project import is_jax

RESTORED = "The compatibility layer restores it."
NOT_RESTORED = "The compatibility layer cannot restore it."


def removal(entry: Entry, release: Version, today: str | None = None) -> str:
    """When it went, what replaced it, and whether the compatibility layer restores it."""
    when, record = entry.removed_by(release), releases.record(entry)
    advice = today or (record.advice if isinstance(record, Move) else additions.advice(entry))
    if is_jax(entry.name) or entry.kind == "option":
        fate = f"was removed in JAX {versions.show(when)}" if when else "was removed from JAX"
    else:
        fate = "has been removed"
    if advice is None:
        remedy = ", and nothing is known to replace it"
    elif advice == entry.moved_to and is_jax(advice) and not releases.is_public(advice):
        remedy = f", and its only name now is private: {advice}"
    else:
        remedy = f"; use {advice.removeprefix('builtins.')}"
    name = entry.name.replace("jax.Array.", "Array.")
    return f"{name} {fate}{remedy}. {RESTORED if is_restored(entry) else NOT_RESTORED}"


def is_restored(entry: Entry) -> bool:
    if entry.kind == "keyword" and (record := changes.REMOVALS.get(entry.name)):
        return record.adapter is not None
    if not is_jax(entry.name) and isinstance(releases.record(entry), Move):  # it comes with its module
        return bool(getattr(changes.REMOVALS.get(entry.name.rpartition(".")[0]), "adapter", None))
    return additions.is_restored(entry)


def behaviour(change: Behaviour, remark: str = "") -> str:
    outcome = "is refused" if change.kind == "refused" else "silently differs"
    return (
        f"Before JAX {change.release}: {change.old}. Now this {outcome}; use {change.advice}. "
        f"{remark}{RESTORED} ({change.id})"
    )
