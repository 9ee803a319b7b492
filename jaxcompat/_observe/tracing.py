"""Record which lines of a running program copy a JAX array or need the compatibility layer."""

from __future__ import annotations

import functools
import itertools
import linecache
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from types import CodeType, FrameType

from jaxcompat._base import events, trace_file
from jaxcompat._base.callers import import_name, user_frame
from jaxcompat._patching.ledger import MISSING, Depth, Patches

# An instruction can stand for a whole class or block, whose text would say nothing.
_MAX_LINES = 40
# Hardly any program draws random numbers without one of these.
_DRAWS = ("PRNGKey", "key", "split", "fold_in", "uniform", "normal", "truncated_normal", "bernoulli")


def start(path: str) -> ExitStack:
    """Append events to the trace at `path`, each once, until the result is closed."""
    seen: set[tuple[str, str, str, CodeType, int]] = set()

    def record(kind: str, name: str, frame: FrameType) -> None:
        filename, line = frame.f_code.co_filename, frame.f_lineno or 0
        if (key := (kind, name, filename, frame.f_code, frame.f_lasti)) not in seen:
            seen.add(key)
            place = os.path.abspath(filename), import_name(frame), line
            source = linecache.getline(filename, line).strip()
            trace_file.append(path, trace_file.Event(kind, name, *place, source, _expression(frame)))

    def wrap(name: str, inner: Callable[..., object]) -> Callable[..., object]:
        def copy(self: object, *args: object, **kwargs: object) -> object:
            record("copy", name, user_frame())
            return inner(self, *args, **kwargs)

        return inner if inner is MISSING else copy

    def watch(inner: Callable[..., object]) -> Callable[..., object]:
        # The old random streams are an option of JAX, so no adapter sees them being used.
        def draw(*args: object, **kwargs: object) -> object:
            if not getattr(sys.modules["jax"].config, "jax_threefry_partitionable", False):
                record("removed", "random.streams", _program_frame())
            return inner(*args, **kwargs)

        return inner if inner is MISSING else functools.wraps(inner)(draw)

    def apply(patches: Patches) -> None:
        from jaxcompat._jax import era

        for name in _DRAWS:
            patches.wrap(sys.modules["jax.random"], name, watch)
        for owner in era.ARRAY_TYPES:
            for name in ("copy", "__copy__", "__deepcopy__"):
                patches.wrap(owner, name, functools.partial(wrap, name))

    handle = Patches(Depth.OBSERVER, apply).start()
    events.listeners.append(record)
    handle.callback(events.listeners.remove, record)
    return handle


def _program_frame() -> FrameType:
    """The innermost frame of the main script, even where a library does the work, or else the user's."""
    frames = (frame for frame, _ in traceback.walk_stack(user_frame()))
    return next((each for each in frames if import_name(each) == "__main__"), user_frame())


def _expression(frame: FrameType) -> str:
    """The source of the instruction that a frame is running. Python has known its columns since 3.11."""
    positions: Iterable[Sequence[int | None]] = getattr(frame.f_code, "co_positions", tuple)()
    first, last, start, end = next(itertools.islice(positions, frame.f_lasti // 2, None), [None] * 4)
    if first is None or last is None or start is None or end is None or last - first > _MAX_LINES:
        return ""
    lines = [linecache.getline(frame.f_code.co_filename, line).encode() for line in range(first, last + 1)]
    return b"".join([*lines[:-1], lines[-1][:end]])[start:].decode(errors="replace")
