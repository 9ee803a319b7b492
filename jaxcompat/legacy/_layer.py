"""Date each package as it is imported, and keep in place just the wrappers that some loaded package needs."""

from __future__ import annotations

import functools
import gc
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType

import jax

from jaxcompat._dating.choices import PROGRAM
from jaxcompat._dating.dates import UNDATED, Package
from jaxcompat._dating.evidence import Evidence
from jaxcompat._history import changes
from jaxcompat._history.records import Behaviour
from jaxcompat._patching import import_hook
from jaxcompat._patching.ledger import LOCK, Depth, Patches
from jaxcompat.legacy import (
    _attributes,
    _callers,
    _keywords,
    _library_calls,
    _modules,
    _resolver,
    _restorer,
    _tracebacks,
    _warning,
)
from jaxcompat.legacy._callers import RUNNING
from jaxcompat.legacy._request import Request
from jaxcompat.legacy._restorer import Feature
from jaxcompat.legacy.behaviours import pickles


def start(patches: Patches, request: Request) -> None:
    _tracebacks.exclude_layer()
    # These cost nothing until JAX has failed to find a name, so they are always in place.
    rare_names = _resolver.apply(patches)
    _attributes.restore_config(patches)
    pickles.apply(patches)
    layer = _Layer(request, [rare_names, *_features()])
    patches.on_stop(layer.stop)
    layer.settle()
    request.on_change = layer.settle
    patches.on_stop(import_hook.before_imports(layer.on_import))


def _restore(change: Behaviour, patches: Patches) -> None:
    module, _, adapter = change.id.partition(".")
    adapters = importlib.import_module(f"jaxcompat.legacy.behaviours.{module}")
    getattr(adapters, adapter)(_restorer.Restorer(change, patches))


def _features() -> Iterator[Feature]:
    """Innermost first, so that an adapter can make a call that needs a repair or an old keyword."""
    yield from _attributes.features()
    yield from _keywords.features()
    yield Feature(_library_calls.is_needed_by, _library_calls.apply)
    for change in sorted(changes.BEHAVIOURS.values(), key=lambda change: change.kind == "silent"):
        # Some releases refused in part before the change, and `install()` changes copies on the oldest JAX.
        has_begun = change.changed <= RUNNING or change.is_gradual or change.kind == "refused"
        if has_begun or change.id.startswith("copies."):
            gets, apply = functools.partial(_restorer.gets, change), functools.partial(_restore, change)
            yield Feature(gets, apply, changes_results=change.kind == "silent")


class _Layer:
    def __init__(self, request: Request, features: list[Feature]) -> None:
        self._request = request
        self._features = features
        # By a feature's place in that list.
        self._on: dict[int, ExitStack] = {}
        self._served: set[str] = set()
        self._waiting: list[Package] = []
        self._imported: set[str] = set()
        _callers.listeners.append(self._serve)

    def stop(self) -> None:
        _callers.listeners.remove(self._serve)
        _callers.use(None)
        _warning.given.clear()
        self._keep_only([])

    def settle(self) -> None:
        """Date all loaded code. Only the user's own `install(as_of=)` makes this happen again."""
        with LOCK:
            self._request.date_packages()
            self._served.clear()
            self._imported.clear()
            program = _callers.program()
            self._serve(program)
            loaded = [self._date(name, file) for name, file in _loaded_modules() if self._is_new(name)]
            self._keep_only([program, *(package for package in loaded if package.uses_jax)])
            release = program.release if program.is_inferred and not _callers.is_current(program) else None
            self._request.share({PROGRAM: Evidence.exactly(program.reason, release)} if release else {})

    def on_import(self, module: str) -> Callable[[ModuleSpec], object] | None:
        if not module.startswith("jax"):
            _modules.hide_restored()
        return (lambda spec: self._date(spec.name, spec.origin)) if self._is_new(module) else None

    def _is_new(self, module: str) -> bool:
        top = module.partition(".")[0]
        return top not in self._imported and top not in UNDATED

    def _date(self, module: str, file: str | None) -> Package:
        self._imported.add(module.partition(".")[0])
        return _callers.of_module(module, file) or _callers.STOCK

    def _serve(self, package: Package) -> None:
        if package.uses_jax and package is not _callers.STOCK and package.name not in self._served:
            with LOCK:
                self._served.add(package.name)
                self._waiting.append(package)
                # Applying a feature may meet a new package. That one waits, since the module of the
                # feature's adapter may be only half imported.
                if len(self._waiting) == 1:
                    try:
                        for each in self._waiting:
                            self._apply_for(each)
                    finally:
                        self._waiting.clear()

    def _apply_for(self, package: Package) -> None:
        for place, feature in enumerate(self._features):
            if place not in self._on and feature.is_needed_by(package):
                self._on[place] = handle = ExitStack()
                handle.enter_context(Patches(Depth.LEGACY, feature.apply, rank=place + 1).start())

    def _keep_only(self, packages: list[Package]) -> None:
        changed_results = any(self._features[place].changes_results for place in self._on)
        for place in sorted(self._on, reverse=True):
            if not any(map(self._features[place].is_needed_by, packages)):
                self._on.pop(place).close()
        if changed_results and hasattr(jax, "clear_caches"):
            # A function that has been traced once would keep the behaviour of that moment.
            # The jaxlib of JAX 0.4.13 crashes if a cache's key dies meanwhile, so everything is held on to.
            held = gc.get_objects() if RUNNING < (0, 4, 30) else []
            jax.clear_caches()
            held.clear()


def _loaded_modules() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        # Reading an attribute in the usual way would load a lazy module.
        namespace = (
            object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
        )
        if namespace.get("__name__") == name and isinstance(file := namespace.get("__file__"), str):
            yield name, file
