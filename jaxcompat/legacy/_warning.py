"""Tell the trace of each use of something removed, and warn once for each name and package."""

from __future__ import annotations

from jaxcompat._base import events
from jaxcompat._base.callers import warn_user
from jaxcompat._history import additions, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.changes import BEHAVIOURS
from jaxcompat._history.records import Behaviour
from jaxcompat._history.versions import Version
from jaxcompat.legacy import _callers

# Pairs of a name and a package.
given: set[tuple[str, str]] = set()


def _is_news(name: str) -> bool:
    events.report("removed", name, lambda: _callers.responsible_frame(must_use_jax=name in BEHAVIOURS))
    key = (name, _callers.caller().name)
    if key in given:
        return False
    given.add(key)
    return True


def deprecated(name: str, message: str) -> None:
    if _is_news(name):
        warn_user(f"{message}. jaxcompat keeps it working.", DeprecationWarning)


def removal(entry: Entry) -> Version:
    return entry.removed_by(_callers.RUNNING) or entry.removed or _callers.RUNNING


def used(entry: Entry, works: bool = True) -> None:
    """Report one use of a removed name, keyword or option."""
    if _is_news(entry.name):
        advice = additions.advice(entry)
        message = f"{entry.name} was removed in JAX {versions.show(removal(entry))}"
        if advice and not advice.startswith(("jax._src.", "jaxlib.")):
            message += f"; use {advice}"
        outcome = "jaxcompat keeps it working" if works else "It can be imported, but not used"
        warn_user(f"{message}. {outcome}.", DeprecationWarning)


def relied_on(change: Behaviour) -> None:
    """Report one use of an old behaviour. Only a call that stock JAX would refuse is warned of."""
    if change.kind == "silent":
        events.report("removed", change.id, lambda: _callers.responsible_frame(must_use_jax=True))
    elif _is_news(change.id):
        warn_user(
            f"{change.old} in old JAX, but not from {change.release} on; use {change.advice}. "
            "jaxcompat keeps it working.",
            DeprecationWarning,
        )
