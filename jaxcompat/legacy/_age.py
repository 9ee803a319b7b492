"""How old the running code is: what the user said, and what the names that it uses tell."""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType

import jax

from jaxcompat._base.callers import package_of
from jaxcompat._history import versions
from jaxcompat._history.versions import Version

RUNNING = versions.of(jax.__version__)
# The release of each `as_of` that is in force.
chosen: list[Version] = []
# For each package that used a removed name, the earliest release that lacks one of those names.
written_before: dict[str, Version] = {}
# Called after `written_before` has changed.
listeners: list[Callable[[], None]] = []


def note(frame: FrameType, removed: Version) -> None:
    package = package_of(frame)
    if package not in written_before or removed < written_before[package]:
        written_before[package] = removed
        for listener in listeners:
            listener()


def predates(frame: FrameType, version: Version) -> bool:
    """Whether the frame's package has shown, by a name that it used, that it is older than `version`."""
    known = written_before.get(package_of(frame))
    return known is not None and known <= version


def is_chosen_before(version: Version) -> bool:
    return any(release < version for release in chosen)


def is_old(frame: FrameType) -> bool:
    """Whether the frame's package needs the drop-in, or the user has named an earlier JAX."""
    return predates(frame, RUNNING) or is_chosen_before(RUNNING)
