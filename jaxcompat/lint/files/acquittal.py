"""Check the syntax of files that the analysis may never parse, on another core and meanwhile."""

from __future__ import annotations

import itertools
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from jaxcompat.lint.files.source import Source

_WORTH_A_PROCESS = 100_000  # characters


@contextmanager
def acquitting(sources: list[Source]) -> Iterator[Callable[[], set[Source]]]:
    """Gives a function that waits for the sources found valid. Any other is still to be checked."""
    child = _start(sources) if sum(len(source.code) for source in sources) >= _WORTH_A_PROCESS else None
    if child is None:
        yield set
        return
    process, verdicts = child
    try:
        with open(verdicts, "rb") as pipe:
            yield lambda: set(itertools.compress(sources, pipe.read()))
    finally:
        with suppress(OSError):
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


def _start(sources: list[Source]) -> tuple[int, int] | None:
    """The child's id, and a pipe with a byte for each source."""
    if not _can_fork():
        return None
    reader, writer = os.pipe()
    try:
        process = os.fork()
    except OSError:
        os.close(reader)
        os.close(writer)
        return None
    if process == 0:
        try:
            os.close(reader)
            with open(writer, "wb") as pipe:
                pipe.write(bytes(source.is_surely_valid() for source in sources))
        finally:
            os._exit(0)
    os.close(writer)
    return process, reader


def _can_fork() -> bool:
    """With a core to spare and no other thread, whose locks a child would inherit. Only Linux tells that."""
    if sys.platform != "linux":
        return False
    try:
        return len(os.sched_getaffinity(0)) > 1 and len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False
