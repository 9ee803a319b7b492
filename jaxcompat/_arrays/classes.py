"""What a class says about how its instances can be copied."""

from __future__ import annotations

import enum
import functools
import io
import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np

from jaxcompat._jax import era, trees

SCALARS = frozenset({bool, int, float, complex, str, bytes, type(None)})
# Code, constants and handles to the outside world. None of these is part of the state that refers to it.
_SHARED = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.CodeType,
    property,
    staticmethod,
    classmethod,
    enum.Enum,
    np.dtype,
    io.IOBase,
    *era.PLACED_TYPES,
)
_SHARED_PACKAGES = ("logging", "tempfile")
_CONTAINERS = (dict, OrderedDict, defaultdict, list, deque, set, tuple, frozenset, types.SimpleNamespace)
_COPY_METHODS = ("__deepcopy__", "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8  # bits of `type.__flags__`


Answer = TypeVar("Answer")


def cached_by_class(function: Callable[[type], Answer]) -> Callable[[type], Answer]:
    """The cache is bounded, so that classes that a program makes in a loop are freed."""
    return functools.lru_cache(maxsize=512)(function)


def package_of(kind: type) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def is_pytree(value: object) -> bool:
    return not jax.tree_util.all_leaves([value])


def is_shared(value: object) -> bool:
    """Whether a copy refers to this very object, as to a function, a module or an open file.

    The answer depends on the class alone. It does not apply to arrays.
    """
    kind = type(value)
    if kind in SCALARS or kind is object:
        return True
    if issubclass(kind, _SHARED):
        return not issubclass(kind, (io.BytesIO, io.StringIO))
    if package_of(kind) in ("jax", "jaxlib"):
        # The rest of JAX's objects are immutable: jitted functions, treedefs, abstract values.
        return kind not in trees.HOLDER_TYPES and not is_pytree(value)
    return package_of(kind) in _SHARED_PACKAGES


def is_foreign_array(kind: type) -> bool:
    """Whether NumPy arrays inside it are a library's own storage, as in a DataFrame or a sparse matrix."""
    return hasattr(kind, "__array_priority__") or package_of(kind) == "numpy"


@cached_by_class
def builtin_base(kind: type) -> type | None:
    """The built-in container that `kind` extends, or `object`. None if it has other state that C holds."""
    for base in kind.__mro__:
        if base in _CONTAINERS:
            return base
        if not _adds_only_attributes(base):
            return None
    return object


def _adds_only_attributes(kind: type) -> bool:
    if kind is object:
        return True
    if isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType):
        return False
    is_from_python = kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
    has_attributes = "__slots__" in vars(kind) or bool(kind.__dictoffset__)
    return (is_from_python and has_attributes) or kind.__basicsize__ == object.__basicsize__


@cached_by_class
def has_copy_method(kind: type) -> bool:
    """Whether the class's author wrote a method that `copy.deepcopy` would use."""
    own = [vars(base) for base in kind.__mro__[:-1] if base not in _CONTAINERS]
    methods = [namespace[name] for namespace in own for name in _COPY_METHODS if name in namespace]
    # These two generate methods for classes with slots, which fail on a field that was never set.
    return any(getattr(method, "__module__", "") not in ("dataclasses", "attr._make") for method in methods)
