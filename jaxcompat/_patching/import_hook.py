"""Run a callback right after a module's first import.

Programs set JAX_PLATFORMS and its like just before `import jax`, so patching must not import it early.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class _Watcher:
    def __init__(self, module: str, callback: Callable[[], None]) -> None:
        self.module, self.callback = module, callback

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.module:
            return None
        finders: list[Any] = sys.meta_path
        for finder in finders[finders.index(self) + 1 :]:
            spec: ModuleSpec | None = finder.find_spec(name, path, target)
            if spec is not None:
                if spec.loader is not None:
                    self._watch(spec.loader)
                return spec
        return None

    def _watch(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            # A loader may serve many modules, and outlives this import.
            if module.__name__ == self.module and self in sys.meta_path:
                self.cancel()
                self.callback()

        loader.exec_module = exec_module

    def cancel(self) -> None:
        with suppress(ValueError):
            sys.meta_path.remove(self)


def after_import(module: str, callback: Callable[[], None]) -> Callable[[], None]:
    """Returns a function that cancels the callback."""
    watcher = _Watcher(module, callback)
    sys.meta_path.insert(0, watcher)
    return watcher.cancel
