"""Record which lines of a running program copy a JAX array or need the compatibility layer."""

from __future__ import annotations

import functools
import itertools
import linecache
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from types import CodeType, FrameType

from jaxcompat._base import events, trace_file
from jaxcompat._base.callers import import_name, user_frame
from jaxcompat._patching.ledger import MISSING, Depth, Patches

# An instruction can stand for a whole class or block, whose text would say nothing.
_MAX_LINES = 40


def start(path: str) -> ExitStack:
    """Append events to the trace at `path`, each once, until the result is closed."""
    seen: set[tuple[str, str, str, CodeType, int]] = set()

    def record(kind: str, name: str) -> None:
        frame = user_frame()
        filename, line = frame.f_code.co_filename, frame.f_lineno or 0
        if (key := (kind, name, filename, frame.f_code, frame.f_lasti)) not in seen:
            seen.add(key)
            place = os.path.abspath(filename), import_name(frame), line
            source = linecache.getline(filename, line).strip()
            trace_file.append(path, trace_file.Event(kind, name, *place, source, _expression(frame)))

    def wrap(name: str, inner: Callable[..., object]) -> Callable[..., object]:
        def copy(self: object, *args: object, **kwargs: object) -> object:
            record("copy", name)
            return inner(self, *args, **kwargs)

        return inner if inner is MISSING else copy

    def apply(patches: Patches) -> None:
        from jaxcompat._jax import era

        for owner in era.ARRAY_TYPES:
            for name in ("copy", "__copy__", "__deepcopy__"):
                patches.wrap(owner, name, functools.partial(wrap, name))

    handle = Patches(Depth.OBSERVER, apply).start()
    events.listeners.append(record)
    handle.callback(events.listeners.remove, record)
    return handle


def _expression(frame: FrameType) -> str:
    """The source of the instruction that a frame is running. Python has known its columns since 3.11."""
    positions: Iterable[Sequence[int | None]] = getattr(frame.f_code, "co_positions", tuple)()
    first, last, start, end = next(itertools.islice(positions, frame.f_lasti // 2, None), [None] * 4)
    if first is None or last is None or start is None or end is None or last - first > _MAX_LINES:
        return ""
    lines = [linecache.getline(frame.f_code.co_filename, line).encode() for line in range(first, last + 1)]
    return b"".join([*lines[:-1], lines[-1][:end]])[start:].decode(errors="replace")
