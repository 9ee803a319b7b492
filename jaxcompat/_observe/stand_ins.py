"""Wrappers for a module's functions that behave as those do, and that no module keeps afterwards."""

from __future__ import annotations

import functools
import pkgutil
import sys
import weakref
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

Function = Callable[..., object]


class _Unbinding(functools.partial):  # type: ignore[type-arg]
    """Stands in for a built-in function, which does not become a method when a class holds it."""

    __wrapped__: Function

    def __get__(self, instance: object, owner: type | None = None) -> _Unbinding:
        return self

    # Libraries keep tables whose keys are NumPy's functions.
    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == getattr(other, "__wrapped__", other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.__module__}:{self.__wrapped__.__name__}",)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class StandIns:
    """The wrappers that one run of a feature has put in place of functions."""

    def __init__(self) -> None:
        self._alive: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def make(self, wrap: Callable[[Function], Function], function: Function) -> Function:
        """`wrap(function)`, in a form that binds as a method only if `function` does."""
        wrapper = wrap(function)
        if not isinstance(function, FunctionType):
            wrapper = functools.update_wrapper(_Unbinding(wrapper), function)
        self._alive[id(wrapper)] = wrapper
        return wrapper

    def recall(self) -> None:
        """Give the real function to each module that imported a wrapper, under whatever name."""
        # Once the patches are undone, a wrapper lives on only if someone took it.
        if taken := dict(self._alive):
            for namespace in map(globals_of, list(sys.modules.values())):
                for name, value in list(namespace.items()):
                    while id(value) in taken:
                        namespace[name] = value = value.__wrapped__


def globals_of(module: object) -> dict[str, Any]:
    # Plain attribute access would wake a lazily loaded module.
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
