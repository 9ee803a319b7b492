"""Give modules attributes that they lack, and put back modules that are gone."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FrameType, ModuleType

from jaxcompat._base.callers import package_of
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat._patching.modules import RestoredModule

# Returns None for a name that it does not have, or NONE for a name whose value is None.
Supply = Callable[[str], object]
NONE = object()
named_in_pickles: dict[str, bool] = {}


def exists(module: str) -> bool:
    try:
        return module in sys.modules or importlib.util.find_spec(module) is not None
    except (ImportError, AttributeError):
        return False


def extend(patches: Patches, module: str, supply: Supply) -> None:
    """Give names to a module that old pickles name, whether it exists or not.

    `supply` is asked for a name only after the module's own `__getattr__` has refused it.
    """
    parent = sys.modules.get(module.rpartition(".")[0])
    if _is_in_jax(module) and (parent is None or hasattr(parent, "__path__")):
        # The finder makes it when it is asked for, so that current code does not see it.
        patches.add_item(named_in_pickles, module, True)
    elif not exists(module):
        put_in_place(patches, module)
    patches.after_import(module, lambda: add_supply(patches, sys.modules[module], supply))


def put_in_place(patches: Patches, module: str) -> RestoredModule:
    """Make an empty module that is imported without any finder being asked."""
    restored = RestoredModule(module, "Restored by jaxcompat.")
    restored.__spec__ = ModuleSpec(module, None)
    patches.add_item(sys.modules, module, restored)
    for watch in _watchers:
        watch(restored)
    return restored


def add_supply(patches: Patches, module: ModuleType, supply: Supply, first: bool = False) -> None:
    """With `first`, `supply` is asked before the module's own `__getattr__`."""

    def wrap(inner: Supply) -> Supply:
        no_path = f"module {module.__name__!r} has no attribute '__path__'"

        def __getattr__(name: str) -> object:
            # Every `from module import name` asks for this, and JAX runs some in its eager functions.
            if name == "__path__" and inner is MISSING:
                raise AttributeError(no_path)
            value = supply(name) if first else None
            if value is None:
                try:
                    if inner is MISSING:
                        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
                    return inner(name)
                except AttributeError:
                    value = None if first else supply(name)
                    if value is None:
                        raise
            return None if value is NONE else value

        return __getattr__

    patches.wrap(module, "__getattr__", wrap)


def asker() -> tuple[FrameType, bool]:
    """The frame that wants a module or its attribute, and whether it is about to ask a second time.

    `from package import name` asks twice, first from inside importlib.
    """
    frame, will_ask_again = sys._getframe(2), False
    while frame.f_back is not None and _passes_on(frame):
        will_ask_again |= frame.f_code.co_name == "_handle_fromlist"
        frame = frame.f_back
    return frame, will_ask_again


def _passes_on(frame: FrameType) -> bool:
    is_our_hook = package_of(frame) == "jaxcompat" and frame.f_code.co_name in ("__getattr__", "find_spec")
    return is_our_hook or package_of(frame) in _IMPORTING


_IMPORTING = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "pkgutil")
_watchers: list[Callable[[ModuleType], None]] = []
# The removed modules that an import has just put into `sys.modules`, and into their packages.
_visible: list[ModuleType] = []


def hide_restored() -> None:
    """Take them out again, or current code could import them too. Old code gets the same object each time."""
    for module in _visible[::-1]:
        if getattr(module.__spec__, "_initializing", False):
            continue
        _visible.remove(module)
        parent, _, name = module.__name__.rpartition(".")
        if parent in sys.modules and vars(sys.modules[parent]).get(name) is module:
            delattr(sys.modules[parent], name)
        if sys.modules.get(module.__name__) is module:
            del sys.modules[module.__name__]


def _is_in_jax(name: str) -> bool:
    return name.partition(".")[0] in ("jax", "jaxlib")


class _Finder(Loader):
    """Sees each module of JAX as it is imported, and makes those that are gone."""

    def __init__(self, watch: Callable[[ModuleType], None], is_wanted: Callable[[str], bool]) -> None:
        self._watch, self._is_wanted = watch, is_wanted
        self._made: dict[str, RestoredModule] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not _is_in_jax(name):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return ModuleSpec(name, self, is_package=True) if self._is_wanted(name) else None
        if type(spec.loader) is SourceFileLoader and spec.origin:
            spec.loader = _WatchingLoader(name, spec.origin, self)
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = self._made.get(spec.name) or RestoredModule(spec.name, "Restored by jaxcompat.")
        _visible.append(module)
        return module

    def exec_module(self, module: ModuleType) -> None:
        if self in sys.meta_path and module.__name__ not in self._made:
            self._made.update({module.__name__: module} if isinstance(module, RestoredModule) else {})
            self._watch(module)

    def remove(self) -> None:
        sys.meta_path.remove(self)
        _watchers.remove(self._watch)
        hide_restored()


class _WatchingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, finder: _Finder) -> None:
        super().__init__(name, path)
        self._finder = finder

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._finder.exec_module(module)


def watch_jax(
    patches: Patches, watch: Callable[[ModuleType], None], is_wanted: Callable[[str], bool]
) -> None:
    """Call `watch` with every module of JAX, now or when it is imported.

    A module that does not exist is made if `is_wanted` says so.
    """
    for name, module in list(sys.modules.items()):
        if _is_in_jax(name) and isinstance(module, ModuleType) and module.__name__ == name:
            watch(module)
    finder = _Finder(watch, is_wanted)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    _watchers.append(watch)
    patches.on_stop(finder.remove)
