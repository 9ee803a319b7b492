"""Remember which removed name each module was given, so that a loop pays for the look-up only once."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType, ModuleType

from jaxcompat._base import events
from jaxcompat._patching.ledger import Depth, Patches
from jaxcompat.legacy import _callers

Supply = Callable[[str], object]


class Shortcuts:
    def __init__(self, patches: Patches) -> None:
        # It wraps every other patch of a module's `__getattr__`, so that it is called by the asker itself.
        self._patches = Patches(Depth.LEGACY, lambda patches: None, rank=sys.maxsize)
        patches.on_stop(self._patches.start().close)
        # For each module of JAX, the values by the asking module and the name.
        self._values: dict[str, dict[object, object]] = {}

    def add(self, module: ModuleType, name: str, asker: FrameType) -> None:
        package = _callers.of_globals(asker.f_globals)
        if package is None or not package.uses_jax:
            return  # It asks for someone else, who may differ next time.
        if module.__name__ not in self._values:
            values = self._values[module.__name__] = _callers.new_memo()
            self._patches.wrap(module, "__getattr__", lambda inner: _remembering(values, inner))
        # The value is taken at the next look-up, after the adapters that may put another in its place.
        self._values[module.__name__].setdefault((asker.f_globals.get("__name__"), name))


def _remembering(values: dict[object, object], inner: Supply) -> Supply:
    def __getattr__(name: str) -> object:
        value = values.get(key := (sys._getframe(1).f_globals.get("__name__"), name))
        # A trace records each line that uses the name.
        if value is None or events.listeners:
            value = inner(name)
            if key in values:
                values[key] = value
        return value

    return __getattr__
