"""Wrappers for a module's functions that behave as those do, and that no module keeps afterwards."""

from __future__ import annotations

import functools
import pkgutil
import sys
import weakref
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

Function = Callable[..., object]


class _Wrapper(functools.partial):  # type: ignore[type-arg]
    """Calls a wrapper, and otherwise passes for the wrapped function: in classes, tables and pickles."""

    __wrapped__: Function
    public_name: str

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        # A built-in function does not become a method when a class holds it.
        binds = instance is not None and isinstance(self.__wrapped__, FunctionType)
        return MethodType(self, instance) if binds else self

    # Libraries keep tables whose keys are NumPy's functions.
    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == (other.__wrapped__ if isinstance(other, _Wrapper) else other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Function, tuple[str]]:
        return pkgutil.resolve_name, (self.public_name,)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class Wrappers:
    """The wrappers that one run of a feature has put in place of functions."""

    def __init__(self) -> None:
        # By the id of the function, so that all modules get the same one.
        self._alive: weakref.WeakValueDictionary[int, _Wrapper] = weakref.WeakValueDictionary()

    def make(self, public_name: str, wrap: Callable[[Function], Function], function: Function) -> Function:
        """`wrap(function)`, in a form that passes for `function`, which users know as `module:name`."""
        wrapper = _Wrapper(wrap(function))
        functools.update_wrapper(wrapper, function)
        wrapper.public_name = public_name
        return self._alive.setdefault(id(function), wrapper)

    def restore_imports(self) -> None:
        """Give the real function to each module that imported a wrapper, under whatever name."""
        # Once the patches are undone, a wrapper lives on only if someone took it.
        if taken := {id(wrapper): wrapper for wrapper in self._alive.values()}:
            for namespace in map(globals_of, list(sys.modules.values())):
                for name, value in list(namespace.items()):
                    while id(value) in taken:
                        namespace[name] = value = value.__wrapped__


def globals_of(module: object) -> dict[str, Any]:
    # Plain attribute access would wake a lazily loaded module.
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
