"""Run callbacks around a module's first import.

Programs set JAX_PLATFORMS and its like just before `import jax`, so patching must not import it early.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

# Given a module's name, returns None, or what to call with its spec just before its code runs.
Listener = Callable[[str], "Callable[[ModuleSpec], object] | None"]


class _Finder:
    """One finder serves all callbacks, since Python asks every finder about every import."""

    def __init__(self) -> None:
        self.after: dict[str, list[Callable[[], None]]] = {}
        self.before: list[Listener] = []

    def update(self) -> None:
        if not self.after and not self.before:
            with suppress(ValueError):
                sys.meta_path.remove(self)
        elif self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        first = [callback for listener in self.before if (callback := listener(name))]
        if not first and name not in self.after:
            return None
        finders: list[Any] = sys.meta_path
        for finder in finders[finders.index(self) + 1 :]:
            spec: ModuleSpec | None = getattr(finder, "find_spec", lambda *_: None)(name, path, target)
            if spec is not None:
                if name in self.after and spec.loader is not None:
                    self._call_after(name, spec.loader)
                if first and isinstance(spec.loader, SourceFileLoader):
                    _call_before(first, spec.loader)
                return spec
        return None

    def _call_after(self, name: str, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            # A loader may serve many modules, and outlives this import.
            if module.__name__ == name:
                callbacks = self.after.pop(name, [])
                self.update()
                for callback in callbacks:
                    callback()

        loader.exec_module = exec_module


def _call_before(callbacks: list[Callable[[ModuleSpec], object]], loader: SourceFileLoader) -> None:
    """Not from `find_spec`, which holds the global import lock and also answers mere questions."""

    def create_module(spec: ModuleSpec) -> ModuleType | None:
        del vars(loader)["create_module"]
        for callback in callbacks:
            callback(spec)
        return loader.create_module(spec)

    vars(loader)["create_module"] = create_module


_FINDER = _Finder()


def after_import(module: str, callback: Callable[[], None]) -> Callable[[], None]:
    """Returns a function that cancels the callback."""

    def cancel() -> None:
        with suppress(KeyError, ValueError):
            _FINDER.after[module].remove(callback)
            if not _FINDER.after[module]:
                del _FINDER.after[module]
        _FINDER.update()

    _FINDER.after.setdefault(module, []).append(callback)
    _FINDER.update()
    return cancel


def before_imports(listener: Listener) -> Callable[[], None]:
    """Ask `listener` about each Python module that is imported. Returns a function that cancels this."""

    def cancel() -> None:
        _FINDER.before.remove(listener)
        _FINDER.update()

    _FINDER.before.append(listener)
    _FINDER.update()
    return cancel
