"""One level of a state: all that a container or object holds, and how to make another like it.

That is more than JAX's view of it. A pytree's static fields count too, and so do ordinary objects.
"""

from __future__ import annotations

import collections
import enum
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any, Generic, Literal

from jaxcompat._jax import trees
from jaxcompat._jax.trees import Level, Step
from jaxcompat._pickling.objects import data_classes
from jaxcompat._pickling.templates import kinds

_MAPPINGS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
_SEQUENCES = (list, tuple, collections.deque)
_DEEPEST_CHILD = 4
Attributes = dict[str, Any]


class Node:
    """`children` have `steps`. `attributes` are the rest of its state, such as a pytree's static fields."""

    def __init__(
        self,
        source: Any,
        kind: Literal["mapping", "sequence", "object"],
        items: Iterable[tuple[Step, Any]],
        attributes: Attributes,
        level: Level | None = None,
    ) -> None:
        self.source, self.kind, self.attributes, self.level = source, kind, attributes, level
        pairs = list(items)
        self.steps, self.children = [step for step, _ in pairs], [child for _, child in pairs]
        # JAX's own view of a pytree that names none of its children, for a file that has them by position.
        self.by_position: Level | None = None

    @property
    def is_declared(self) -> bool:
        """Whether its class fixes which parts it has."""
        return self.level is not None or _has_fields(type(self.source))

    def rebuild(self, steps: list[Step], children: list[Any], attributes: Attributes) -> object:
        """Only a node without a `level` can take other steps than its own."""
        source, kind = self.source, type(self.source)
        if self.level is not None:
            result = self.level.rebuild(children)
            present = attributes_of(result)
            changed = {name: new for name, new in attributes.items() if present.get(name, ...) is not new}
            if result is source and changed:  # a class without children may be its own static data
                result, changed = object.__new__(kind), {**present, **changed}
            return _with_attributes(result, changed)
        pairs = zip([step.key for step in steps], children)
        if kind is collections.deque:
            return kind(children, source.maxlen)
        if kind is collections.defaultdict:
            return kind(source.default_factory, pairs)
        base = data_classes.base_of(kind)
        result = tuple.__new__(kind, children) if base is tuple else base.__new__(kind)
        if base is list:
            list.extend(result, children)
        elif self.kind == "mapping":
            for key, child in pairs:
                base.__setitem__(result, key, child)
        elif self.kind == "object":
            attributes = {**attributes, **dict(pairs)}
        return _with_attributes(result, attributes)


def open_node(value: Any) -> Node | None:
    """None for a leaf, for code, and for an object with state that Python cannot see."""
    kind = type(value)
    if kind in _MAPPINGS or kind in _SEQUENCES:
        return _open_plainly(value)
    if value is None or kinds.is_leaf(value) or isinstance(value, enum.Enum) or kinds.is_standard(value):
        return None
    level = trees.level(value)
    if level is None:
        return _open_plainly(value) if _is_pure_python(kind) and not kinds.is_code(value) else None
    if any(step.kind == "position" for step in level.steps) and _is_pure_python(kind):
        node = _open_plainly(value)
        node.by_position = level
        return node
    return open_level(value, level)


def open_level(value: object, level: Level) -> Node:
    is_mapping = isinstance(value, Mapping) and not _has_fields(type(value))
    # The private attributes of a mapping are its storage and its caches.
    others = {
        name: item
        for name, item in _other_attributes(value, level).items()
        if not (is_mapping and name.startswith("_"))
    }
    return Node(value, "mapping" if is_mapping else "object", zip(level.steps, level.children), others, level)


def _open_plainly(value: Any) -> Node:
    attributes = attributes_of(value)
    if isinstance(value, dict):
        items = data_classes.base_of(type(value)).items(value)
        return Node(value, "mapping", ((Step("key", key), item) for key, item in items), attributes)
    if isinstance(value, _SEQUENCES):
        return Node(
            value, "sequence", ((Step("index", at), item) for at, item in enumerate(value)), attributes
        )
    return Node(value, "object", ((Step("attribute", name), item) for name, item in attributes.items()), {})


def _other_attributes(value: object, level: Level) -> Attributes:
    """A pytree node's attributes that neither are children nor hold any."""
    attributes = attributes_of(value)
    names = {str(step.key) for step in level.steps}
    if names <= attributes.keys() or isinstance(value, tuple):
        return {name: item for name, item in attributes.items() if name not in names}
    markers, probe = level.children, attributes
    with suppress(Exception):  # a class may check its children in any way
        fresh = [object() for _ in markers]
        markers, probe = fresh, attributes_of(level.rebuild(fresh))
    ids = set(map(id, markers))
    return {
        name: item for name, item in attributes.items() if not _holds(probe.get(name), ids, _DEEPEST_CHILD)
    }


def _holds(value: Any, ids: set[int], depth: int) -> bool:
    if id(value) in ids or not depth or type(value) in kinds.PLAIN:
        return id(value) in ids
    if isinstance(value, (dict, *_SEQUENCES)):
        inner = value.values() if isinstance(value, dict) else value
    else:
        inner = () if kinds.is_code(value) else attributes_of(value).values()
    return any(_holds(part, ids, depth - 1) for part in inner)


def attributes_of(value: object) -> Attributes:
    """What an object keeps in its `__dict__` and its slots. None of its class's code runs."""
    kind = type(value)
    found = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for owner in kind.__mro__:
        for name, slot in vars(owner).items() if "__slots__" in vars(owner) else ():
            if type(slot) is MemberDescriptorType and name != "__dict__":
                with suppress(AttributeError):  # it was never set
                    found[name] = slot.__get__(value)
    return found


def _with_attributes(result: object, attributes: Attributes) -> object:
    for name, value in attributes.items():
        data_classes.store(result, name, value)
    return result


def _has_fields(kind: type) -> bool:
    return hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__attrs_attrs__")


def _is_pure_python(kind: type) -> bool:
    """Whether all of an instance's state is in its attributes, or in the dict, list or tuple that it is."""
    built_in = data_classes.base_of(kind).__mro__
    # A class statement gives a class a `__module__` and a `__dict__` or slots, and makes `__new__` static.
    return all(
        "__module__" in vars(owner)
        and (owner.__dictoffset__ or "__slots__" in vars(owner))
        and not isinstance(vars(owner).get("__new__"), BuiltinFunctionType)
        for owner in kind.__mro__
        if owner not in (*built_in, Generic)
    )
