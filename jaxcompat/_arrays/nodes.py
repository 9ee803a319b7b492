"""One level of a tree as users see it: the children of a container by name, and how to make another like it.

The containers are JAX's pytree nodes, and records: dataclasses, attrs classes and SimpleNamespaces.
"""

from __future__ import annotations

import enum
import itertools
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, Union, cast

import jax

from jaxcompat._arrays import classes
from jaxcompat._base import paths


class PytreeNode:
    """A container that JAX takes apart and rebuilds."""

    def __init__(self, source: object, children: list[object], structure: Any) -> None:
        self._source, self.children, self.structure = source, children, structure

    def steps(self) -> list[str]:
        if hasattr(jax.tree_util, "tree_flatten_with_path"):
            found, _ = jax.tree_util.tree_flatten_with_path(self._source, lambda x: x is not self._source)
            return [jax.tree_util.keystr(path) for path, _ in found]
        fields = getattr(self._source, "_fields", None)
        return [f".{name}" for name in fields] if fields else [f"[{i}]" for i in range(len(self.children))]

    def build(self, children: list[object]) -> object:
        return self.structure.unflatten(children)


class DictNode:
    """A dict, kept in its own order. JAX would sort the keys, and refuse those that cannot be sorted."""

    def __init__(self, source: dict[object, object]) -> None:
        self._source, self.children = source, list(source.values())

    def steps(self) -> list[str]:
        return [f"[{key!r}]" for key in self._source]

    def build(self, children: list[object]) -> object:
        twin = self._source.copy()
        twin.update(zip(self._source, children))
        return twin


class RecordNode:
    """An object that is its attributes. A copy can be made blank and filled later, to refer to itself.

    None of the class's code runs, so frozen classes, converters and `__post_init__` change nothing.
    """

    def __init__(self, source: object) -> None:
        self._class = type(source)
        self.namespace = _dict_of(source) if self._class.__dictoffset__ else {}
        self._attributes = dict(dict.items(self.namespace))
        self._slots: dict[MemberDescriptorType, object] = {}
        for slot in _slots_of(self._class):
            with suppress(AttributeError):  # it was never set
                self._slots[slot] = slot.__get__(source)
        self.children = [*self._attributes.values(), *self._slots.values()]

    def steps(self) -> list[str]:
        return [f".{name}" for name in (*self._attributes, *(slot.__name__ for slot in self._slots))]

    def blank(self) -> object:
        base = SimpleNamespace if issubclass(self._class, SimpleNamespace) else object
        return base.__new__(self._class)

    def fill(self, twin: object, children: list[object]) -> None:
        if self._attributes:
            dict.update(_dict_of(twin), zip(self._attributes, children))
        for slot, child in zip(self._slots, children[len(self._attributes) :]):
            slot.__set__(twin, child)

    def build(self, children: list[object]) -> object:
        twin = self.blank()
        self.fill(twin, children)
        return twin


@classes.cached_by_class
def _slots_of(kind: type) -> list[MemberDescriptorType]:
    members = [member for owner in kind.__mro__ for member in vars(owner).values()]
    return [slot for slot in members if type(slot) is MemberDescriptorType and slot.__name__ != "__dict__"]


def _dict_of(record: object) -> dict[str, object]:
    attributes: dict[str, object] = object.__getattribute__(record, "__dict__")
    return attributes


Node = Union[PytreeNode, DictNode, RecordNode]


def open_node(value: object) -> Node | None:
    """The container that `value` is, or None for a leaf."""
    if type(value) in (dict, defaultdict):
        return DictNode(cast("dict[object, object]", value))
    if classes.is_pytree(value):
        visits = itertools.count()  # the first value that JAX asks about is the node itself
        return PytreeNode(value, *jax.tree_util.tree_flatten(value, lambda _: next(visits) > 0))
    return RecordNode(value) if _is_record(type(value)) else None


def _is_record(kind: type) -> bool:
    is_declared = hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__attrs_attrs__")
    return issubclass(kind, SimpleNamespace) or (is_declared and is_only_attributes(kind))


def is_only_attributes(kind: type) -> bool:
    """False for a class with a built-in base such as dict, which has other state, and for an enum."""
    return classes.builtin_base(kind) in (object, SimpleNamespace) and not issubclass(kind, enum.Enum)


def named_children(node: Node) -> dict[str, object]:
    """The children by their step in a path, such as `['w']` or `.bias`."""
    return dict(zip(node.steps(), node.children))


def steps_and_children(value: object) -> Iterable[tuple[str, object]]:
    """What `paths.walk` needs to follow a tree. A leaf has none."""
    node = open_node(value)
    return () if node is None else zip(node.steps(), node.children)


def paths_by_id(tree: object, name: str) -> dict[int, tuple[str, object]]:
    """The first path to everything in `tree`. Each entry holds its object, so that the id stays its own."""
    found: dict[int, tuple[str, object]] = {}
    for path, value in paths.walk(tree, name, steps_and_children):
        found.setdefault(id(value), (path, value))
    return found
