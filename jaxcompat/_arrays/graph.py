"""Walk the objects of a tree once each, and build their like around new leaves.

Neither step recurses, so depth and cycles cost nothing extra.
"""

from __future__ import annotations

import weakref
from collections.abc import Generator, Iterable, Mapping
from typing import Any

from jaxcompat._arrays import classes, nodes, objects
from jaxcompat._arrays.classes import SCALARS
from jaxcompat._arrays.objects import Parts
from jaxcompat._arrays.opening import JAX_TYPES, Opener
from jaxcompat._base import paths

_JAX_TYPES = frozenset(JAX_TYPES)
_FLAT_VALUES = _JAX_TYPES | SCALARS


class Uncopyable(Exception):
    """An object cannot be taken apart or rebuilt. The cause says why."""

    def __init__(self, value: object) -> None:
        self.value = value


def _is_flat(items: dict[object, object]) -> bool:
    return _FLAT_VALUES.issuperset(map(type, items.values())) and SCALARS.issuperset(map(type, items))


class Graph:
    """The distinct objects of a tree. `kinds` and `snapshot` are as for `Opener`.

    `replacements` says, by id, what takes the place of objects that are not to be entered.
    """

    def __init__(
        self, tree: object, kinds: tuple[type, ...], snapshot: bool, replacements: Mapping[int, object] = {}
    ) -> None:
        self._tree, self._kinds, self._snapshot, self._replacements = tree, kinds, snapshot, replacements
        # By id. Numbers, text and None are in neither.
        self.leaves: dict[int, object] = {}
        self._opened: dict[int, Parts] = {}
        # Most containers are dicts of only arrays and numbers. Each is copied as it is met, and its arrays
        # are exchanged later, which takes a third of the time of opening it.
        self._flat: dict[int, dict[object, object]] = {}
        self._memo: dict[int, Any] = {}

    def walk(self) -> None:
        """Fills `leaves`. Raises Uncopyable."""
        self_copying: set[type] = set()
        while True:
            parents: dict[int, object] = {}
            try:
                return self._walk(Opener(self._kinds, self._snapshot, self_copying), parents)
            except Uncopyable as error:
                # An owner may know what to do with it, as a `__getstate__` that leaves out a lock.
                owner = error.value
                while type(owner) in self_copying or not self._may_copy_itself(owner):
                    if id(owner) not in parents:
                        raise
                    owner = parents[id(owner)]
                self_copying.add(type(owner))

    def _may_copy_itself(self, value: object) -> bool:
        return bool(classes.builtin_base(type(value))) and classes.has_copy_method(type(value))

    def _walk(self, opener: Opener, parents: dict[int, object]) -> None:
        self.leaves, self._opened, self._flat, self._memo = {}, {}, {}, opener.memo
        leaves, opened, flat, kept = self.leaves, self._opened, self._flat, self._memo
        kept.update(self._replacements)
        pending = [self._tree]
        while pending:
            value = pending.pop()
            key = id(value)
            if key in opened or key in leaves or key in flat or key in kept:
                continue
            if type(value) is dict and _is_flat(twin := value.copy()):
                flat[key] = twin
                for child in twin.values():
                    if type(child) in _JAX_TYPES:
                        leaves[id(child)] = child
                continue
            try:
                parts = opener.open(value)
            except Exception as error:
                raise Uncopyable(value) from error
            if parts is None:
                leaves[key] = value
                continue
            opened[key] = parts
            inner = []
            for child in (*parts.arguments, *parts.contents) if parts.arguments else parts.contents:
                kind = type(child)
                if kind in _JAX_TYPES:
                    leaves[id(child)] = child
                elif kind not in SCALARS and id(child) not in opened:
                    parents[id(child)] = value
                    inner.append(child)
            pending += reversed(inner)
        for key in kept:
            leaves.pop(key, None)
            flat.pop(key, None)

    def rebuild(self, values: Iterable[object]) -> object:
        """The tree with `values` in place of `leaves`. It can be called once. Raises Uncopyable."""
        memo, opened = self._memo, self._opened
        if (only := self._flat.get(id(self._tree))) and len(only) == len(self.leaves):
            return dict(zip(only, values))  # one dict of distinct arrays
        memo.update(zip(self.leaves, values))
        for twin in self._flat.values():
            for name, child in twin.items():
                twin[name] = memo.get(id(child), child)
        memo.update(self._flat)
        if weakref.ref in map(type, self.leaves.values()):
            self._follow_weak_references()
        if id(self._tree) not in opened:
            return memo.get(id(self._tree), self._tree)
        # How many objects were finished when each was last begun.
        progress: dict[int, int] = {}
        stack = [self._build(opened[id(self._tree)])]
        while stack:
            parts = next(stack[-1], None)
            if parts is None:
                stack.pop()
            elif progress.get(id(parts)) == len(memo):
                raise Uncopyable(parts.source) from ValueError("it can be made only from itself")
            else:
                progress[id(parts)] = len(memo)
                stack.append(self._build(parts))
        return memo[id(self._tree)]

    def _build(self, parts: Parts) -> Generator[Parts, None, None]:
        """Enters the object's copy in the memo. Yields each part that must be entered first."""
        memo, opened, key = self._memo, self._opened, id(parts.source)
        try:
            arguments = []
            for child in parts.arguments:
                if id(child) in opened and id(child) not in memo:
                    yield opened[id(child)]
                arguments.append(memo.get(id(child), child))
            if key in memo:  # an argument refers back to it, and so has built it
                return
            twin = memo[key] = parts.create(arguments)
            contents = []
            for child in parts.contents:
                child_key = id(child)
                if child_key in opened and child_key not in memo:
                    yield opened[child_key]
                contents.append(memo.get(child_key, child))
            parts.fill(twin, contents)
        except Exception as error:
            raise Uncopyable(parts.source) from error

    def _follow_weak_references(self) -> None:
        """A weak reference to a part of the tree is to lead to that part's copy."""
        for key, leaf in self.leaves.items():
            if type(leaf) is weakref.ref and (id(leaf()) in self._opened or id(leaf()) in self.leaves):
                self._opened[key] = objects.open_weak_reference(leaf)
                del self._memo[key]

    def path(self, wanted: object, root: object, name: str) -> str:
        """The first path to an object from `root`, which is called `name`."""
        found = (path for path, value in paths.walk(root, name, self._children) if value is wanted)
        return next(found, f"a value inside {name}")

    def _children(self, value: object) -> list[tuple[str, object]]:
        # JAX's own steps come first: users know `params['w']`, and not `params._dict['w']`.
        try:
            children = list(nodes.steps_and_children(value))
        except Exception:  # a class that refuses to flatten
            children = []
        if isinstance(value, tuple):  # JAX takes those that C defines, such as torch's results, for leaves
            children += paths.children(value)
        if parts := self._opened.get(id(value)):
            children += zip(parts.steps(), (*parts.arguments, *parts.contents))
        return children
