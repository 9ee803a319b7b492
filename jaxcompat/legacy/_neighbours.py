"""What Python, NumPy and SciPy have removed. Today's JAX forces their new releases on old code."""

from __future__ import annotations

import copy
import dataclasses
import functools
import sys
from collections.abc import Callable, Collection

from jaxcompat._base.callers import package_of
from jaxcompat._history import neighbours
from jaxcompat._jax.probe import find
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _guards, _modules, _warning

# These know their own names, and compiled code may ask on their behalf.
_NOT_SERVED = ("numpy", "scipy", "jax", "jaxlib", "jaxcompat")


def apply(patches: Patches) -> None:
    for module in neighbours.NAMES:
        patches.after_import(module, functools.partial(_extend, patches, module))
    if sys.version_info >= (3, 11):
        patches.wrap(dataclasses, "_get_field", _taking_unhashable_defaults)
    if sys.version_info >= (3, 12):
        patches.wrap(functools, "update_wrapper", _sparing_type_parameters)


def _extend(patches: Patches, module: str) -> None:
    _modules.add_supply(patches, sys.modules[module], functools.partial(_supply, module))


def _supply(module: str, name: str) -> object:
    replacement = neighbours.NAMES[module].get(name)
    if replacement is None:
        return None
    asker, will_ask_again = _modules.asker()
    if package_of(asker) in _NOT_SERVED or _guards.asks_for(asker, name):
        return None
    value = find(replacement.implementation)
    if value is not None and not will_ask_again:
        _warning.deprecated(f"{module}.{name}", f"{module}.{name} has been removed; use {replacement.advice}")
    return value


def _taking_unhashable_defaults(
    inner: Callable[..., dataclasses.Field[object]],
) -> Callable[..., dataclasses.Field[object]]:
    """Before Python 3.11 a dataclass refused only a list, a dict or a set as a field's default."""

    def get_field(cls: type, name: str, *rest: object) -> dataclasses.Field[object]:
        try:
            return inner(cls, name, *rest)
        except ValueError:
            declared = getattr(cls, name, None)
            default = declared.default if isinstance(declared, dataclasses.Field) else declared
            if type(default).__hash__ is not None or isinstance(default, (list, dict, set)):
                raise
        harmless = copy.copy(declared) if isinstance(declared, dataclasses.Field) else dataclasses.field()
        harmless.default = None
        field = inner(type(cls.__name__, (), {name: harmless, "__module__": cls.__module__}), name, *rest)
        field.default = default
        _warning.deprecated(
            "dataclass default",
            f"Since Python 3.11 the default of {cls.__name__}.{name} must be hashable; use default_factory",
        )
        return field

    return get_field


def _sparing_type_parameters(inner: Callable[..., object]) -> Callable[..., object]:
    """Since Python 3.12 `wraps` sets `__type_params__` too, which old frozen wrappers refuse."""

    @functools.wraps(inner)
    def update_wrapper(
        wrapper: object,
        wrapped: object,
        assigned: Collection[str] = functools.WRAPPER_ASSIGNMENTS,
        updated: Collection[str] = functools.WRAPPER_UPDATES,
    ) -> object:
        try:
            return inner(wrapper, wrapped, assigned, updated)
        except AttributeError:
            if "__type_params__" not in assigned or getattr(wrapped, "__type_params__", None) != ():
                raise
        result = inner(wrapper, wrapped, [name for name in assigned if name != "__type_params__"], updated)
        _warning.deprecated("functools.wraps", "Since Python 3.12 a wrapper must let __type_params__ be set")
        return result

    return update_wrapper
