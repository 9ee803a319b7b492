"""The one record of every patch, so that features can be switched on and off in any order."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, MutableMapping
from contextlib import ExitStack
from enum import IntEnum
from types import FunctionType, ModuleType
from typing import Any

from jaxcompat._patching import import_hook

MISSING: Any = object()
Wrap = Callable[[Any], Any]
LOCK = threading.RLock()


class Depth(IntEnum):
    """Where a patch sits when several share an attribute. Higher ones wrap lower ones."""

    INSTALL = 0
    LEGACY = 1
    OBSERVER = 2


class _Slot:
    """One patched attribute: what was there first, and the wrappers now around it."""

    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name = owner, name
        self.original = self.ours = self._current()
        # A class's wrappers get the inherited method, but undoing must delete ours, not store that.
        self.inner = self.original
        if self.original is MISSING and isinstance(owner, type):
            self.inner = next((vars(base)[name] for base in owner.__mro__ if name in vars(base)), MISSING)
        self.layers: list[tuple[tuple[Depth, int], Wrap]] = []

    def _current(self) -> object:
        return vars(self.owner).get(self.name, MISSING)

    def is_ours(self) -> bool:
        return self._current() is self.ours

    def rebuild(self) -> None:
        value = self.inner if self.layers else self.original
        for _, wrap in sorted(self.layers, key=lambda layer: layer[0]):
            value = wrap(value)
        if value is not MISSING:
            if value is not self.original:
                self._name_for_pickle(value)
            setattr(self.owner, self.name, value)
        elif self._current() is not MISSING:
            delattr(self.owner, self.name)
        self.ours = value

    def _name_for_pickle(self, wrapper: object) -> None:
        """cloudpickle saves a jitted function with the globals of JAX that it uses, and so with our wrappers.

        It saves those by name if the name leads to them. Otherwise it tries to save all that they refer to.
        """
        if isinstance(self.owner, ModuleType) and isinstance(wrapper, FunctionType):
            home = sys.modules.get(wrapper.__module__)
            if home is None or vars(home).get(wrapper.__qualname__) is not wrapper:
                wrapper.__module__, wrapper.__qualname__ = self.owner.__name__, self.name


_SLOTS: dict[tuple[int, str], _Slot] = {}
_FEATURES: list[Patches] = []


def unpatched(owner: object, name: str) -> object:
    """What `owner.name` was before any patch, or MISSING."""
    slot = _SLOTS.get((id(owner), name))
    return slot.original if slot and slot.is_ours() else vars(owner).get(name, MISSING)


def stop_all(*depths: Depth) -> None:
    with LOCK:
        for feature in reversed(_FEATURES[:]):
            if feature.depth in depths:
                feature.stop()


class Patches:
    """The patches of one feature, made when JAX is imported and undone when its last holder lets go."""

    def __init__(self, depth: Depth, apply: Callable[[Patches], None], rank: int = 0) -> None:
        """Among features of one depth, those of higher `rank` wrap the others, whichever started first."""
        self.depth, self._apply, self._rank = depth, apply, rank
        self._undo = ExitStack()
        self._applied = False
        self._holders: set[object] = set()

    @property
    def active(self) -> bool:
        return bool(self._holders)

    def start(self) -> ExitStack:
        """Switch on, and hold the feature on until the result is closed or `stop` is called."""
        holder, handle = object(), ExitStack()
        handle.callback(self._release, holder)
        with LOCK:
            if not self.active:
                _FEATURES.append(self)
                self._undo.callback(_FEATURES.remove, self)
                if "jax" not in sys.modules:
                    self._undo.callback(import_hook.after_import("jax", self._ensure_applied))
            self._holders.add(holder)
        if "jax" in sys.modules:
            # Outside the lock: the thread that imports JAX may need the lock before it can finish.
            __import__("jax")
            self._ensure_applied()
        return handle

    def _ensure_applied(self) -> None:
        with LOCK:
            if self.active and not self._applied:
                self._applied = True
                try:
                    self._apply(self)
                except BaseException:
                    self.stop()
                    raise

    def _release(self, holder: object) -> None:
        with LOCK:
            self._holders.discard(holder)
            if not self._holders:
                self.stop()

    def stop(self) -> None:
        """Switch off, whoever holds it. Handles from before this call then do nothing."""
        with LOCK:
            self._holders.clear()
            self._applied = False
            self._undo.close()

    def wrap(self, owner: object, name: str, wrap: Wrap) -> None:
        """Replace `owner.name` by `wrap(what is there)`, which is given MISSING if nothing is."""
        key, layer = (id(owner), name), ((self.depth, self._rank), wrap)
        slot = _SLOTS.get(key)
        if slot is None or not slot.is_ours():
            slot = _SLOTS[key] = _Slot(owner, name)

        def undo() -> None:
            slot.layers.remove(layer)
            # Someone who patched over us keeps their patch.
            if slot.is_ours():
                slot.rebuild()
            if not slot.layers and _SLOTS.get(key) is slot:
                del _SLOTS[key]

        slot.layers.append(layer)
        self._undo.callback(undo)
        slot.rebuild()

    def set(self, owner: object, name: str, value: object) -> None:
        self.wrap(owner, name, lambda _: value)

    def add_item(self, mapping: MutableMapping[Any, Any], key: object, value: object) -> None:
        """Add an entry to a registry, unless it has one."""

        def undo() -> None:
            if mapping.get(key) is value:
                del mapping[key]

        if key not in mapping:
            mapping[key] = value
            self._undo.callback(undo)

    def on_stop(self, callback: Callable[[], object]) -> None:
        """Call `callback` when the feature stops, after undoing the patches that are made from now on."""
        self._undo.callback(callback)

    def after_import(self, module: str, apply: Callable[[], None]) -> None:
        """Make more patches once `module` is imported, without importing it."""

        def apply_if_active() -> None:
            with LOCK:
                if self.active:
                    apply()

        if module in sys.modules:
            apply()
        else:
            self._undo.callback(import_hook.after_import(module, apply_if_active))
