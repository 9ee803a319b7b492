"""Tells whoever is tracing that an old name was used, or an array unpickled."""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType

from jaxcompat._base.callers import user_frame

listeners: list[Callable[[str, str, FrameType], None]] = []


def report(kind: str, name: str = "", find_frame: Callable[[], FrameType] = user_frame) -> None:
    """`find_frame` gives the frame whose line is responsible. It is called only if someone is tracing."""
    for listener in listeners:
        listener(kind, name, find_frame())
