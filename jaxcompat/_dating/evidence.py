"""Combine what is known about a piece of code into one JAX release."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from jaxcompat._history import versions
from jaxcompat._history.versions import Version

# Later than any release: the code is for whichever JAX is running.
TODAY: Version = (999,)


class Evidence(NamedTuple):
    """The code was written for a release in this range."""

    reason: str
    oldest: Version = versions.OLDEST
    newest: Version | None = None
    # False if weaker evidence may still choose within the range.
    is_final: bool = False
    # Where the combined evidence says that code is current: the last release that it can be for.
    last: Version = TODAY

    @classmethod
    def exactly(cls, reason: str, release: Version) -> Evidence:
        return cls(reason, release, release, is_final=True)


def combine(strongest_first: Iterable[Evidence], running: Version) -> Evidence:
    """Each piece narrows the range that the stronger ones leave. Pieces that are not needed are not read.

    The result's `newest` is the release, which is at most `running`, or None if nothing gives one.
    A final piece with no `newest` says that the code is in use with the running JAX, whatever its date.
    """
    oldest, newest, reason = versions.OLDEST, TODAY, "nothing shows its age"
    for piece in strongest_first:
        if piece.oldest > oldest:
            oldest = min(piece.oldest, newest)
            reason = piece.reason if oldest >= running else reason
        if piece.newest is not None and max(piece.newest, oldest) < min(newest, running):
            newest = max(piece.newest, oldest)
            raised = f", but it needs at least JAX {versions.show(oldest)}" * (piece.newest < oldest)
            reason = piece.reason + raised
        elif piece.is_final and newest >= running:
            if piece.newest is None:
                return Evidence(piece.reason, running)
            oldest, reason = running, piece.reason
        if oldest >= running:
            return Evidence(reason, running, running, last=piece.newest or TODAY)
        if piece.is_final or oldest >= newest:
            break
    return Evidence(reason, oldest, newest if newest < running else None)
