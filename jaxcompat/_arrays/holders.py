"""Tell whether an object of any class holds arrays, without running its code."""

from __future__ import annotations

import gc
import types
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from jaxcompat._arrays import classes
from jaxcompat._arrays.classes import SCALARS
from jaxcompat._jax.types import HostArray

# Running code can reach everything, and none of that is the holder's own state.
_RUNNING = (types.FrameType, types.GeneratorType, types.CoroutineType)


class Holders:
    """Answers `value in holders`: whether attributes and items lead from it to an instance of `kinds`.

    Each object is visited once over all questions, so state that many objects share is not searched again.
    """

    def __init__(self, kinds: tuple[type, ...]) -> None:
        self._kinds = kinds
        self._contents = Contents()
        # Keeping each object stops Python from giving its id to another.
        self._visited: dict[int, object] = {}
        self._holding: set[int] = set()

    def __contains__(self, value: object) -> bool:
        if id(value) not in self._visited:
            self._search(value)
        return id(value) in self._holding

    def _search(self, root: object) -> None:
        parents: defaultdict[int, list[int]] = defaultdict(list)
        found: list[int] = []
        self._visited[id(root)] = root
        pending = [root]
        while pending:
            value = pending.pop()
            if issubclass(type(value), self._kinds):
                found.append(id(value))
                continue
            for child in self._contents.of(value):
                if id(child) in self._holding:
                    found.append(id(value))
                parents[id(child)].append(id(value))
                if id(child) not in self._visited:
                    self._visited[id(child)] = child
                    pending.append(child)
        while found:
            key = found.pop()
            self._holding.add(key)
            found.extend(parents.pop(key, ()))


def holds(value: object, kinds: tuple[type, ...]) -> bool:
    """One question to `Holders`."""
    return value in Holders(kinds)


class Contents:
    """Lists what objects refer to, as the garbage collector sees it."""

    def __init__(self) -> None:
        self._is_closed: dict[type, bool] = {}

    def of(self, value: object) -> list[object]:
        """Numbers and text are left out. Shared objects and NumPy's random generators have no contents."""
        kind = type(value)
        if kind not in self._is_closed:
            is_internal = classes.package_of(kind) == "numpy" and not issubclass(kind, np.ndarray)
            self._is_closed[kind] = is_internal or issubclass(kind, _RUNNING) or classes.is_shared(value)
        if self._is_closed[kind]:
            return []
        found: Iterable[object] = gc.get_referents(value)
        if issubclass(kind, np.ndarray):  # NumPy hides its elements from the collector
            found = [*found, *(item for view in object_views(np.asarray(value)) for item in view.flat)]
        return [child for child in found if type(child) not in SCALARS]


def object_views(array: HostArray) -> Iterator[HostArray]:
    """The parts of a NumPy array that hold Python objects: all of it, or some of its fields."""
    if array.dtype.kind == "O":
        yield array
    for name in array.dtype.names or ():
        yield from object_views(array[name])
