"""The one warning that each use of something removed gives."""

from __future__ import annotations

from jaxcompat._base import events
from jaxcompat._base.callers import warn_user


def deprecated(name: str, advice: object) -> None:
    events.report("removed", name)
    warn_user(f"{advice}. jaxcompat keeps it working.", DeprecationWarning)
