"""Decide for each object of a tree whether it is a leaf, is shared, or is taken apart, and how."""

from __future__ import annotations

import functools
import io
import sys
import weakref
from contextlib import suppress
from types import MethodType
from typing import Any

import numpy as np

from jaxcompat._arrays import classes, objects
from jaxcompat._arrays.holders import Contents, Holders
from jaxcompat._arrays.objects import Parts
from jaxcompat._arrays.static import StaticData, Unflattened
from jaxcompat._jax import DeviceArray, Tracer, era, keys, literals, refs, trees

JAX_TYPES = era.ARRAY_TYPES + keys.TYPES
ON_DEVICE: tuple[type, ...] = (*JAX_TYPES, *refs.TYPES, Tracer)
ALL_ARRAYS: tuple[type, ...] = (*ON_DEVICE, np.ndarray, *filter(None, [literals.ARRAY_PROXY]))


def _is_module_function(method: MethodType) -> bool:
    """Whether a module offers this bound method as a function, as with `random.randint`."""
    module = sys.modules.get(getattr(method, "__module__", ""))
    return getattr(module, getattr(method, "__name__", ""), None) is method


class Opener:
    """Opens pytree nodes, and any other object that holds an instance of `kinds`.

    For a `snapshot` it opens everything that could change. Instances of the classes in `self_copying` are
    opened by their own copy methods.
    """

    def __init__(self, kinds: tuple[type, ...], snapshot: bool, self_copying: set[type]) -> None:
        self._kinds, self._snapshot, self._self_copying = kinds, snapshot, self_copying
        # What stands for each object in the result, by id, in the format of `copy.deepcopy`'s memo. It
        # starts with the objects that stand for themselves.
        self.memo: dict[int, Any] = {}
        self._searched: dict[int, object] = {}

    @functools.cached_property
    def _holders(self) -> Holders:
        return Holders(self._kinds)

    @functools.cached_property
    def _on_device(self) -> Holders:
        return self._holders if self._kinds == ON_DEVICE else Holders(ON_DEVICE)

    @functools.cached_property
    def _static(self) -> StaticData:
        return StaticData(
            self._holders if self._snapshot else self._on_device, keeps_numpy=not self._snapshot
        )

    def open(self, value: Any) -> Parts | None:
        """None for a leaf. Raises if the object must be rebuilt, and cannot be."""
        kind = type(value)
        if kind is dict:
            return objects.Dict(value, self._snapshot)
        if kind is list:
            return objects.Collection(value)
        if kind is tuple:
            return objects.Frozen(value)
        if issubclass(kind, np.ndarray):
            return self._open_array(value)
        if issubclass(kind, (*ALL_ARRAYS, *self._kinds, np.generic)) or classes.is_shared(value):
            return None
        if classes.is_pytree(value):
            return self._open_pytree(value)
        if self._snapshot:
            return self._open_for_snapshot(value)
        return self._open_any(value) if self._holds_arrays(value) else None

    def _holds_arrays(self, value: object) -> bool:
        return value in (self._on_device if classes.is_foreign_array(type(value)) else self._holders)

    def _open_array(self, array: Any) -> Parts | None:
        has_attributes = objects.has_own_attributes(array)
        if not (array.dtype.hasobject or has_attributes):
            return None
        parts = objects.Instance(objects.Array(array)) if has_attributes else objects.Array(array)
        if self._snapshot:
            return parts
        return (
            parts if array.dtype.hasobject and any(item in self._holders for item in parts.contents) else None
        )

    def _open_pytree(self, node: object) -> Parts | None:
        flat = None
        # A class may refuse to flatten, as over keys that cannot be sorted. Its attributes still say it all.
        with suppress(Exception):
            flat = trees.flatten_registered(node)
        if flat is None:
            return self._open_any(node)
        self.memo.update({id(value): value for value in self._static.to_keep(node, flat)})
        if id(node) in self.memo:
            return None
        # Such a node may stand for the moment of its making, as the trace level of a flax variable does.
        if not flat.children and classes.has_copy_method(type(node)) and node not in self._holders:
            return self._open_by_its_methods(node)
        if classes.builtin_base(type(node)) is None and not isinstance(node, functools.partial):
            steps = {f"[{index}]": child for index, child in enumerate(flat.children)}
            return objects.Wrapper(node, steps, lambda *children: flat.rebuild(list(children)))
        parts = self._open_any(node)
        if isinstance(parts, objects.Instance) and (closures := self._static.own_closures(parts, flat)):
            return Unflattened(parts, flat, closures)
        return parts

    def _open_for_snapshot(self, value: Any) -> Parts | None:
        kind = type(value)
        # A weak reference is looked at once the whole tree is known.
        if kind is weakref.ref or (kind is MethodType and _is_module_function(value)):
            return None
        # A decorator's result, such as that of `nnx.jit`, is a function to its user.
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()) and value not in self._holders:
            return None
        # Copy methods are often written for pickle, and drop or convert arrays. So for an object that holds
        # arrays they are the second choice.
        if classes.has_copy_method(kind) and classes.builtin_base(kind) and not self._holds_arrays(value):
            return self._open_by_its_methods(value)
        return self._open_any(value)

    def _open_any(self, value: object) -> Parts:
        kind = type(value)
        base = classes.builtin_base(kind)
        if base is None or kind in self._self_copying:
            return objects.open_wrapper(value) or self._open_by_its_methods(value)
        parts = objects.open_builtin(value, base, self._snapshot)
        if hasattr(kind, "__del__") and any(isinstance(part, io.IOBase) for part in parts.contents):
            raise TypeError("its copy's __del__ could close a file that the original still uses")
        return parts

    def _open_by_its_methods(self, value: object) -> Parts:
        if not (self._snapshot and hasattr(type(value), "__deepcopy__")):
            return objects.Reduced(value)
        # `deepcopy` would copy JAX arrays inexactly and fail on modules and files, unless its memo has them.
        inner: list[object] = []
        pending = [value]
        while pending:
            for child in self._contents.of(pending.pop()):
                if id(child) not in self._searched:
                    self._searched[id(child)] = child
                    is_leaf = isinstance(child, (*ON_DEVICE, DeviceArray)) or classes.is_shared(child)
                    (inner if is_leaf else pending).append(child)
        return objects.DeepCopied(value, inner, self.memo)

    @functools.cached_property
    def _contents(self) -> Contents:
        return Contents()
