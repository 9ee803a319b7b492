"""The static data of pytree nodes, which a copy must keep equal so that it has its source's treedef."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from jaxcompat._arrays import classes
from jaxcompat._arrays.holders import Contents, Holders
from jaxcompat._arrays.objects import Instance, Parts
from jaxcompat._jax import trees

# Enough to get from a jitted function to its closure, and from there to the variable.
_CLOSURE_DEPTH = 5


class StaticData:
    """Finds the objects in static data that the result must share with its source.

    One that is among `holders` is not shared, since its arrays must be copied or moved.
    """

    def __init__(self, holders: Holders, keeps_numpy: bool) -> None:
        self._holders, self._keeps_numpy = holders, keeps_numpy
        self._contents = Contents()
        self._visited: dict[int, object] = {}

    def to_keep(self, node: object, flat: trees.Flat) -> Iterator[object]:
        dynamic = set(map(id, [node, *flat.children] if flat.children else []))
        pending = [flat.static]
        while pending:
            value = pending.pop()
            if id(value) in self._visited or id(value) in dynamic:
                continue
            self._visited[id(value)] = value
            if self._must_keep(value):
                yield value
            else:
                pending += self._contents.of(value)

    def _must_keep(self, value: object) -> bool:
        kind = type(value)
        if issubclass(kind, (np.ndarray, np.generic)):
            return self._keeps_numpy
        if kind is MethodType:  # as the `apply_fn` of flax's TrainState
            return True
        # A copy of an object that compares by identity would make the two treedefs differ.
        is_setting = kind.__eq__ is object.__eq__ and (
            callable(value) or classes.builtin_base(kind) is object
        )
        return is_setting and value not in self._holders

    def own_closures(self, parts: Instance, flat: trees.Flat) -> set[int]:
        """The ids of functions that a node's constructor made over its children, as `jit(self.apply)`."""
        own = set(map(id, [parts.source, *flat.children]))
        return {
            id(value)
            for value in parts.attributes.children
            if callable(value)
            and id(value) not in self._visited
            and id(value) not in own
            and (classes.is_shared(value) or hasattr(value, "__wrapped__"))
            and _captures(value, own)
        }


def _captures(function: object, ids: set[int]) -> bool:
    level = [function]
    for _ in range(_CLOSURE_DEPTH):
        level = [inner for value in level for inner in _captured(value) if type(inner) not in classes.SCALARS]
        if not ids.isdisjoint(map(id, level)):
            return True
    return False


def _captured(value: Any) -> list[object]:
    if type(value) is FunctionType:
        return [*(value.__closure__ or ()), *(value.__defaults__ or ())]
    if type(value) in (CellType, MethodType, tuple):
        return gc.get_referents(value)
    if callable(value) and not isinstance(value, (type, ModuleType)):
        return [getattr(value, name, None) for name in ("__wrapped__", "func", "args")]
    return []


class Unflattened(Parts):
    """A node that JAX rebuilds, so that its `closures` are made anew. It then gets its other attributes."""

    def __init__(self, parts: Instance, flat: trees.Flat, closures: set[int]) -> None:
        self.source, self._flat, self._attributes = parts.source, flat, parts.attributes
        self.arguments, self.contents, self._closures = flat.children, parts.attributes.children, closures

    def create(self, arguments: list[Any]) -> object:
        return self._flat.rebuild(arguments)

    def fill(self, twin: Any, contents: list[Any]) -> None:
        fresh = type(self._attributes)(twin)
        made = dict(zip(fresh.steps(), fresh.children))
        steps = zip(self._attributes.steps(), contents)
        self._attributes.fill(
            twin, [made.get(s, new) if id(new) in self._closures else new for s, new in steps]
        )

    def steps(self) -> list[str]:
        return super().steps()[: len(self.arguments)] + self._attributes.steps()
