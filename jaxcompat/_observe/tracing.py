"""Record which lines of a running program copy a JAX array or use a removed name."""

from __future__ import annotations

import functools
import linecache
import os
from collections.abc import Callable
from contextlib import ExitStack

from jaxcompat._base import events, trace_file
from jaxcompat._base.callers import import_name, user_frame
from jaxcompat._patching.ledger import MISSING, Depth, Patches


def start(path: str) -> ExitStack:
    """Append events to the trace at `path`, each once, until the result is closed."""
    seen: set[tuple[str, str, str, int]] = set()

    def record(kind: str, name: str) -> None:
        frame = user_frame()
        filename, line = frame.f_code.co_filename, frame.f_lineno
        if (kind, name, filename, line) not in seen:
            seen.add((kind, name, filename, line))
            source = linecache.getline(filename, line).strip()
            event = trace_file.Event(kind, name, os.path.abspath(filename), import_name(frame), line, source)
            trace_file.append(path, event)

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
