"""What a message says about something that JAX has removed."""

from __future__ import annotations

from jaxcompat._history import additions, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.versions import Version


def removal(entry: Entry, release: Version, today: str | None = None) -> str:
    """When it went, what replaced it, and whether the drop-in brings it back."""
    when = entry.removed_by(release)
    advice = today or additions.advice(entry)
    return (
        entry.name.replace("jax.Array.", "Array.")
        + (f" was removed in JAX {versions.show(when)}" if when else " was removed from JAX")
        + (f"; use {advice}." if advice else ", and nothing is known to replace it.")
        + (
            " jaxcompat.auto restores it."
            if additions.is_restored(entry)
            else " jaxcompat.auto cannot restore it."
        )
    )
