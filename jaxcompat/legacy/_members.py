"""Two more kinds of patch, for old code alone: an attribute of a class, and another value for a name."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Protocol

from jaxcompat._patching import ledger
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _modules
from jaxcompat.legacy._restorer import Restorer, gets


class _Descriptor(Protocol):
    def __get__(self, instance: object, owner: type | None = None, /) -> object: ...


class _ForOldCode:
    def __init__(self, restore: Restorer, name: str, descriptor: _Descriptor) -> None:
        self._restore, self._name, self._descriptor = restore, name, descriptor

    def _check(self, owner: type | None) -> None:
        reader = sys._getframe(2)
        # Some of jaxlib's classes read an attribute before they let it be replaced or deleted.
        is_patching = reader.f_globals is vars(ledger)
        if is_patching or not gets(self._restore.change, _callers.user_of(reader)):
            raise AttributeError(f"{getattr(owner, '__name__', '')!r} object has no attribute {self._name!r}")
        self._restore.report()

    def __get__(self, instance: object, owner: type | None = None) -> object:
        self._check(owner)
        return self._descriptor.__get__(instance, owner)


class _SettableForOldCode(_ForOldCode):
    _descriptor: property

    def __set__(self, instance: object, value: object) -> None:
        self._check(type(instance))
        self._descriptor.__set__(instance, value)


def add_attribute(restore: Restorer, owner: type, name: str, descriptor: _Descriptor) -> None:
    """Give a class a method or property, unless it still has one of that name."""
    kind = _SettableForOldCode if getattr(descriptor, "fset", None) else _ForOldCode
    if not any(name in vars(base) for base in owner.__mro__):
        restore.patches.set(owner, name, kind(restore, name, descriptor))


def substitute(restore: Restorer, dotted: str, value: object, reports: bool = False) -> None:
    """Old code that reads this name of a module gets `value`. For classes, which no wrapper can pass for."""
    module_name, _, name = dotted.rpartition(".")

    def choose(today: object) -> object:
        asker, _ = _modules.asker()
        if not gets(restore.change, _callers.user_of(asker)):
            return today
        if reports:
            restore.report()
        return value

    def wrap(inner: Callable[[str], object]) -> object:
        def __getattr__(wanted: str) -> object:
            return choose(inner(wanted)) if wanted == name else inner(wanted)

        return inner if inner is MISSING else __getattr__

    def patch() -> None:
        module = sys.modules[module_name]
        if name not in vars(module):
            restore.patches.wrap(module, "__getattr__", wrap)
            return

        def __getattr__(module: ModuleType) -> object:
            return choose(vars(module)[name])

        # A property of the module's class comes before the module's own entry, which stays as it is.
        restore.patches.set(_own_class(restore, module), name, property(__getattr__, _setter(name)))

    restore.patches.after_import(module_name, patch)


def _setter(name: str) -> Callable[[ModuleType, object], None]:
    return lambda module, value: vars(module).update({name: value})


@functools.cache
def _class_for(module: ModuleType) -> type[ModuleType]:
    return type("module", (ModuleType,), {})


def _own_class(restore: Restorer, module: ModuleType) -> type[ModuleType]:
    own = module.__class__ = _class_for(module)

    def reset_if_unused() -> None:
        if not any(isinstance(member, property) for member in vars(own).values()):
            module.__class__ = ModuleType

    restore.patches.on_stop(reset_if_unused)
    return own
