"""Save by name what pickle saves by position or by number, so that reordering a class changes no value."""

from __future__ import annotations

import copyreg
import dataclasses
import enum
import functools
from collections.abc import Callable
from typing import Any

from jaxcompat._pickling.format.labels import FieldValues
from jaxcompat._pickling.objects import data_classes

_COPYREG: Any = copyreg


def reduce(value: Any) -> Any:
    """NotImplemented for anything but a named tuple, an enum's member and a frozen dataclass with slots."""
    reducer = _reducer(type(value))  # type: ignore[arg-type]
    return NotImplemented if reducer is None or type(value) in copyreg.dispatch_table else reducer(value)


@functools.lru_cache(maxsize=1024)
def _reducer(cls: Any) -> Callable[[Any], Any] | None:
    if issubclass(cls, enum.Enum):
        is_usual = cls.__reduce_ex__.__module__ == "enum" and not issubclass(cls, enum.Flag)
        return _member if is_usual else None
    if data_classes.has_own_state(cls):
        return None
    if data_classes.is_named_tuple(cls):
        # A subclass's own `__new__` may name its parameters differently.
        code = getattr(cls.__new__, "__code__", None)
        takes_names = code is not None and code.co_varnames[1 : code.co_argcount] == cls._fields
        is_usual = getattr(cls.__getnewargs__, "__module__", "") == "collections"
        # JAX's key implementations are read by position, in every release.
        return _named_tuple if takes_names and is_usual and cls.__name__ != "PRNGImpl" else None
    is_listed = getattr(getattr(cls, "__getstate__", None), "__module__", "") == "dataclasses"
    return _slotted if is_listed else None


def _member(value: enum.Enum) -> Any:
    is_listed = getattr(type(value), value._name_ or "", None) is value
    return (getattr, (type(value), value._name_)) if is_listed else NotImplemented


def _named_tuple(value: Any) -> Any:
    fields = dict(zip(value._fields, tuple.__iter__(value)))
    return _COPYREG.__newobj_ex__, (type(value), (), fields), getattr(value, "__dict__", None) or None


def _slotted(value: Any) -> Any:
    state = FieldValues((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    return _COPYREG.__newobj__, (type(value),), state
