"""What Python, NumPy and SciPy have removed. Today's JAX forces their new releases on old code.

A program may import an old library before JAX, so nothing here waits for JAX or imports it.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import pkgutil
import sys
from collections.abc import Callable, Collection
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import TYPE_CHECKING

from jaxcompat._base.callers import package_of
from jaxcompat._history import changes
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _modules, restored
from jaxcompat.legacy._request import Request

if TYPE_CHECKING:
    from jaxcompat._dating.dates import Package

_NAMES = frozenset(name for name in (*changes.RENAMES, *changes.REMOVALS) if not name.startswith("jax"))


def apply(patches: Patches, request: Request) -> None:
    for module in {name.rpartition(".")[0] for name in _NAMES} - {""}:
        patches.after_import(module, functools.partial(_extend, patches, request, module))
    finder = _RemovedModules(patches, request)
    sys.meta_path.append(finder)
    patches.on_stop(functools.partial(sys.meta_path.remove, finder))
    if sys.version_info >= (3, 11):
        patches.wrap(dataclasses, "_get_field", functools.partial(_taking_unhashable_defaults, request))
    if sys.version_info >= (3, 12):
        patches.wrap(functools, "update_wrapper", functools.partial(_sparing_type_parameters, request))


class _RemovedModules(Loader):
    """It comes last among the finders, so Python asks it only for modules that are not there."""

    def __init__(self, patches: Patches, request: Request) -> None:
        self._patches, self._request = patches, request

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        record = changes.REMOVALS.get(name)
        if record is None or record.adapter != "library_modules":
            return None
        module = _supply(self._request, *name.rpartition(".")[::2])
        return None if module is None else ModuleSpec(name, self, loader_state=module)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        self._patches.on_stop(functools.partial(sys.modules.pop, spec.name, None))
        module: ModuleType = spec.loader_state
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


def _extend(patches: Patches, request: Request, module: str) -> None:
    _modules.add_supply(patches, sys.modules[module], functools.partial(_supply, request, module))


def _unless_current(request: Request, frame: FrameType) -> Package | None:
    """The package that is asking, or None if it must see the libraries as they are."""
    from jaxcompat.legacy import _callers

    if "jax" not in sys.modules or not _callers.has_dates():
        request.date_packages()
    package = _callers.asker(frame)
    return None if _callers.is_current(package) else package


def _warn(name: str, message: str) -> None:
    from jaxcompat.legacy import _warning

    _warning.deprecated(name, message)


def _supply(request: Request, module: str, name: str) -> object:
    dotted = f"{module}.{name}".lstrip(".")
    if dotted not in _NAMES:
        return None
    asker, will_ask_again = _modules.asker()
    package = None if package_of(asker) == "jaxcompat" else _unless_current(request, asker)
    if package is None or not (package.release or package.is_own or dotted in package.needs(name)):
        return None
    if dotted in changes.RENAMES:
        value, advice = pkgutil.resolve_name(changes.RENAMES[dotted]), changes.RENAMES[dotted]
    else:
        record = changes.REMOVALS[dotted]
        value, advice = restored.adapter(record.adapter_of(dotted)), record.advice
    if value is not None and not will_ask_again:
        _warn(dotted, f"{dotted} has been removed; use {advice.removeprefix('builtins.')}")
    return value


def _taking_unhashable_defaults(
    request: Request,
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
            if _unless_current(request, sys._getframe(1)) is None:
                raise
        harmless = copy.copy(declared) if isinstance(declared, dataclasses.Field) else dataclasses.field()
        harmless.default = None
        field = inner(type(cls.__name__, (), {name: harmless, "__module__": cls.__module__}), name, *rest)
        field.default = default
        _warn(
            "dataclass default",
            f"Since Python 3.11 the default of {cls.__name__}.{name} must be hashable; use default_factory",
        )
        return field

    return get_field


def _sparing_type_parameters(request: Request, inner: Callable[..., object]) -> Callable[..., object]:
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
            if _unless_current(request, sys._getframe(1)) is None:
                raise
        result = inner(wrapper, wrapped, [name for name in assigned if name != "__type_params__"], updated)
        _warn("functools.wraps", "Since Python 3.12 a wrapper must let __type_params__ be set")
        return result

    return update_wrapper
