"""The one warning that each use of something removed gives."""

from __future__ import annotations

from jaxcompat import _uses
from jaxcompat._callers import warn_user


def deprecated(name: str, advice: object) -> None:
    _uses.report("removed", name)
    warn_user(f"{advice}. jaxcompat keeps it working.", DeprecationWarning)
