"""Tells whoever is tracing that an old name was used, or an array unpickled."""

from __future__ import annotations

from collections.abc import Callable

listeners: list[Callable[[str, str], None]] = []


def report(kind: str, name: str = "") -> None:
    for listener in listeners:
        listener(kind, name)
