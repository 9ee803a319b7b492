"""Rebuild instances of classes that only hold data, without running the code of those classes.

An instance is allocated by its built-in base, and its state is stored as it was saved. No `__new__`,
`__init__`, `__setattr__` or `__setitem__` of the class runs. The few methods that are called are listed here.
"""

from __future__ import annotations

import collections
import dataclasses
import enum
import sys
from collections.abc import Callable, Container, Mapping
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any

from jaxcompat._jax import structures
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format.labels import FieldValues
from jaxcompat._pickling.objects.handlers import NotPlain, checked

# Each table has pairs of a package and a qualified name, since libraries move code between their modules.
# Classes that only hold data, though nothing declares it.
_UNDECLARED = {
    *(("argparse", "Namespace"), ("types", "SimpleNamespace"), ("jax", "JoinPoint")),
    *(("flax", "HashableMapping"), ("flax", "GenericPytree"), ("flax", "TraceState"), ("flax", "State")),
}
# Mappings that are pickled as a call with one dict, which they only copy.
_MADE_FROM_A_DICT = {("flax", "FrozenDict"), ("haiku", "FlatMapping")}
# `__setstate__` methods that only store what they are given.
_STORING_METHODS = {
    *(("flax", f"{owner}.__setstate__") for owner in ("Variable", "TraceState", "Object", "Pytree")),
    ("chex", "_Dataclass.__call__.<locals>._setstate"),
    ("attr", "_ClassBuilder._make_getstate_setstate.<locals>.slots_setstate"),
}
_BASES = (collections.OrderedDict, dict, list, tuple, SimpleNamespace, object)
_FLAG_LOOKUPS = [vars(cls).get("_missing_") for cls in (enum.Flag, enum.IntFlag)]


def _key(value: Any) -> tuple[str, str]:
    is_named = type(value) is FunctionType or issubclass(type(value), type)
    return (str(value.__module__).partition(".")[0], value.__qualname__) if is_named else ("", "")


def _inherited(cls: type, name: str) -> Any:
    """A class's attribute, without asking its metaclass or a descriptor."""
    return next((vars(owner)[name] for owner in cls.__mro__ if name in vars(owner)), None)


def base_of(cls: type) -> Any:
    return next(owner for owner in cls.__mro__ if owner in _BASES)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and type(_inherited(cls, "_fields")) is tuple


def holds_only_data(cls: Any) -> bool:
    """Whether this is a named tuple, an enum, a dataclass or a registered pytree class."""
    if not issubclass(type(cls), type) or _key(cls)[0] == "jaxcompat" or _inherited(cls, "__del__"):
        return False
    return (
        is_named_tuple(cls)
        or issubclass(cls, enum.Enum)
        or any(_inherited(cls, name) is not None for name in ("__dataclass_fields__", "__attrs_attrs__"))
        or structures.is_pytree_class(cls)
        or _key(cls) in _UNDECLARED | _MADE_FROM_A_DICT
    )


def member(cls: Any, value: object) -> enum.Enum:
    """`cls(value)`, without the class's own `_missing_`."""
    for found in cls._member_map_.values():
        if type(found._value_) is type(value) and found._value_ == value:
            return found  # type: ignore[no-any-return]
    is_small = type(value) is int and value.bit_length() <= 1024
    if is_small and issubclass(cls, enum.Flag) and _inherited(cls, "_missing_") in _FLAG_LOOKUPS:
        return cls(value)  # type: ignore[no-any-return]
    raise ValueError("it has no member with the saved value")


def new(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> object:
    """What pickle gets from `cls.__new__`, or from calling `cls` if `keywords` is None."""
    base, reduce = base_of(cls), _inherited(cls, "__reduce__")
    # Only these two built-in classes have their subclasses called, and then with nothing.
    is_blank = keywords is not None or (base is not object and reduce is vars(base).get("__reduce__"))
    if is_named_tuple(cls) and keywords is not None:
        if _key(_inherited(cls, "__getnewargs__"))[0] == "collections":
            return tuple.__new__(cls, _field_values(cls, arguments, keywords))
    elif base is tuple and keywords == {} and len(arguments) == 1 and type(arguments[0]) is tuple:
        return tuple.__new__(cls, arguments[0])
    elif is_blank and not arguments and not keywords:
        try:
            return base.__new__(cls)
        except TypeError:  # it is abstract, or has a built-in base with state of its own
            pass
    raise NotPlain(f"{cls.__module__}.{cls.__qualname__} (its constructor would run)")


def _field_values(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    fields = cls._fields
    given = {**dict(zip(fields, arguments)), **keywords}
    values = {**cls._field_defaults, **given}
    if len(given) != len(arguments) + len(keywords) or values.keys() != set(fields):
        saved = ", ".join(checked(name, str) for name in keywords) or f"{len(arguments)} of them"
        raise TypeError(f"its fields are {', '.join(fields)}, but the file has {saved}")
    return [values[field] for field in fields]


def is_made_from_a_dict(cls: type) -> bool:
    return _key(cls) in _MADE_FROM_A_DICT


def from_dict(cls: Any, items: object, spend: Callable[[int], None], made: Container[int]) -> object:
    """The class copies nested mappings too, so they must be plain ones, and each copy is paid for.

    `made` has the ids of this function's earlier results.
    """
    pending = [checked(items, dict)]
    while pending:
        values = pending.pop().values()
        spend(64 + 16 * len(values))
        for value in values:
            if type(value) in (dict, collections.OrderedDict, collections.defaultdict):
                pending.append(value)
            elif id(value) not in made and issubclass(type(value), Mapping):
                raise NotPlain(f"{cls.__module__}.{cls.__qualname__} around a {type(value).__name__}")
    return cls(items)


def _same_as_default() -> list[tuple[bytes, tuple[str, ...]]]:
    """The code of the usual ways to write a `__setstate__` that does what pickle does without one."""

    def update(self: object, state: dict[str, object]) -> None:
        self.__dict__.update(state)

    def update_vars(self: object, state: dict[str, object]) -> None:
        vars(self).update(state)

    def assign(self: object, state: dict[str, object]) -> None:
        self.__dict__ = state

    return [(method.__code__.co_code, method.__code__.co_names) for method in (update, update_vars, assign)]


_SAME_AS_DEFAULT = _same_as_default()


def has_own_state(cls: type) -> bool:
    """Whether its pickle may hold something other than its attributes."""
    base = base_of(cls)
    has_own_call = any(
        _inherited(cls, name) is not _inherited(base, name) for name in ("__reduce__", "__reduce_ex__")
    )
    return has_own_call or _needs_own_method(cls)


def _needs_own_method(cls: type) -> bool:
    method = _inherited(cls, "__setstate__")
    if type(method) is not FunctionType:
        return method is not None
    is_known = _key(method) in (*_STORING_METHODS, ("dataclasses", "_dataclass_setstate"))
    return not is_known and (method.__code__.co_code, method.__code__.co_names) not in _SAME_AS_DEFAULT


def check_restorable(cls: type) -> None:
    if _needs_own_method(cls):
        raise NotPlain(f"{cls.__module__}.{cls.__qualname__} (its __setstate__ would run)")


def set_state(instance: object, state: Any) -> list[Any]:
    """Stores the attributes in `state`, and returns their values."""
    cls = type(instance)
    method = _inherited(cls, "__setstate__")
    if _key(method) in _STORING_METHODS:
        values = list(state) if type(state) is tuple else list(_attributes(state).values())
        method(instance, state)
        return values
    if type(state) is list and _key(method)[0] == "dataclasses":
        names = [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]
        if len(names) != len(state):
            raise TypeError(f"its fields are {', '.join(names)}, but the file has {len(state)} of them")
        state = dict(zip(names, state))
    parts = state if type(state) is tuple and len(state) == 2 else (state,)
    attributes = {name: value for part in parts for name, value in _attributes(part).items()}
    _check_fields(cls, attributes, must_match=type(state) is FieldValues)
    for name, value in attributes.items():
        store(instance, name, value)
    return list(attributes.values())


def store(instance: object, name: str, value: object) -> None:
    """Sets an attribute without the class's `__setattr__` or properties."""
    if type(slot := _inherited(type(instance), name)) is MemberDescriptorType:
        slot.__set__(instance, value)
    else:
        object.__getattribute__(instance, "__dict__")[sys.intern(name)] = value


def _attributes(state: Any) -> dict[str, Any]:
    if state is None:
        return {}
    attributes: dict[str, Any] = state if type(state) is FieldValues else checked(state, dict)
    for name in attributes:
        if type(name) is not str or name in ("__class__", "__dict__"):
            raise damaged("an object has an attribute that none can have")
    return attributes


def _check_fields(cls: type, attributes: dict[str, Any], must_match: bool) -> None:
    """A field that was renamed would silently have its default, and a new one without a default nothing."""
    has_getstate = _inherited(cls, "__getstate__") not in (None, vars(object).get("__getstate__"))
    if _inherited(cls, "__dataclass_fields__") is None or (has_getstate and not must_match):
        return
    fields = dataclasses.fields(cls)
    missing = [field.name for field in fields if field.init and field.name not in attributes]
    unknown = [name for name in attributes if name[:1] != "_" and name not in cls.__dataclass_fields__]  # type: ignore[attr-defined]
    has_defaults = all(
        any(name in vars(owner) for owner in cls.__mro__)
        and type(_inherited(cls, name)) is not MemberDescriptorType
        for name in missing
    )
    if missing and (unknown or not has_defaults):
        raise TypeError(f"the file has no {', '.join(missing)}, only {', '.join(attributes)}")


def hashes_plainly(cls: type) -> bool:
    """Whether hashing and comparing an instance run only Python's own code, or what `dataclass` generated."""
    methods = [_inherited(cls, name) for name in ("__hash__", "__eq__")]
    return all(type(method) is not FunctionType or _is_generated(method) for method in methods)


def _is_generated(method: FunctionType) -> bool:
    code = method.__code__
    # The file name alone would also fit a class that `python -c` defines. Python 3.11 added `co_qualname`.
    maker = getattr(code, "co_qualname", "__create_fn__" if code.co_firstlineno == 2 else "")
    return code.co_filename == "<string>" and maker.startswith("__create_fn__")
