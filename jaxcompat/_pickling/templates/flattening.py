"""What `leaves_only` saves: all of a state as plain values, with labels in place of its classes."""

from __future__ import annotations

import collections
import enum
import pickle
from typing import Any

import numpy as np

from jaxcompat._jax import keys, refs
from jaxcompat._jax.trees import Step
from jaxcompat._pickling.format import labels
from jaxcompat._pickling.format.labels import Labelled
from jaxcompat._pickling.objects import data_classes
from jaxcompat._pickling.templates import kinds, nodes
from jaxcompat._pickling.templates.nodes import Node

_CONTAINERS = (tuple, collections.OrderedDict, collections.Counter)
_CODE = Labelled(None, labels.CODE)


def leaves_by_path(tree: object) -> object:
    """Raises ValueError, with the path, for state that it cannot save."""
    try:
        return _Flattener().plain(tree, "obj")
    except RecursionError:
        raise kinds.contains_itself("obj") from None


class _Flattener:
    def __init__(self) -> None:
        # By id: the value, to keep its id taken, and its plain form, or None while that is being made.
        self._done: dict[int, tuple[object, object]] = {}

    def plain(self, value: Any, path: str) -> object:
        if value is None or kinds.is_number_or_text(value):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = value, None
            self._done[id(value)] = value, self._convert(value, path)
        elif self._done[id(value)][1] is None:
            raise kinds.contains_itself(path)
        return self._done[id(value)][1]

    def _convert(self, value: Any, path: str) -> object:
        kind = type(value)
        if kind is list and kinds.PLAIN.issuperset(map(type, value)):
            return value
        if kinds.is_array(value):
            return _plain_array(value)
        if isinstance(value, enum.Enum):
            return Labelled(
                value.value if isinstance(value, enum.Flag) else value.name, kinds.label_of(value)
            )
        if kind in (set, frozenset) and not all(map(kinds.is_plain_key, value)):
            return Labelled([self.plain(item, f"{path}[...]") for item in value], kinds.label_of(value))
        if kind in kinds.WHOLE and value is not ...:
            return value
        if kinds.is_standard(value) or value is ...:
            return Labelled(pickle.dumps(value, 4), labels.PICKLE)
        if (node := nodes.open_node(value)) is not None:
            return self._node(node, path)
        if kinds.is_code(value):
            return _CODE
        raise ValueError(
            f"{path} is a {kind.__qualname__}, whose state leaves_only cannot save. Leave it out, or save "
            "its state as arrays, numbers and text."
        )

    def _node(self, node: Node, path: str) -> object:
        source, kind = node.source, type(node.source)
        children = [self.plain(child, f"{path}{step}") for step, child in zip(node.steps, node.children)]
        others = {name: self.plain(item, f"{path}.{name}") for name, item in node.attributes.items()}
        # A static function says nothing that the template does not.
        kept = {name: item for name, item in others.items() if not _is_only_code(item)}
        in_order = node.steps == [Step("index", index) for index in range(len(children))]
        if in_order and not kept and (children or node.kind == "sequence"):
            if kind is collections.deque:
                return kind(children, source.maxlen)
            result: object = children
        else:
            result = parts = dict(zip([kinds.plain_key(step.key) for step in node.steps], children)) | kept
            if len(parts) < len(children) + len(kept):
                raise ValueError(
                    f"Two parts of {path} have the same name. Rename one, or dump without leaves_only."
                )
        if not all(kinds.is_plain_key(step.key) for step in node.steps):
            return Labelled(result, labels.TEXT_KEYS)
        if kind in (list, dict):
            return result
        is_whole = len(kept) == len(others) and _parts_are_all_of_it(node)
        return Labelled(result, kinds.label_of(source) + ("" if is_whole else labels.IN_PART))


def _parts_are_all_of_it(node: Node) -> bool:
    """Whether its class can be rebuilt from its parts alone, for a template that has None in its place."""
    kind: Any = type(node.source)
    if data_classes.is_named_tuple(kind):
        return tuple(step.key for step in node.steps) == kind._fields and not node.attributes
    if node.kind != "object":
        return kind in _CONTAINERS or data_classes.is_made_from_a_dict(kind)
    names = {step.key for step in node.steps} | node.attributes.keys()
    return names == nodes.attributes_of(node.source).keys() and not data_classes.has_own_state(kind)


def _is_only_code(plain: Any) -> bool:
    if type(plain) is not Labelled:
        return False
    inner = plain.value.values() if type(plain.value) is dict else plain.value
    return plain is _CODE or (
        type(plain.value) in (dict, list) and bool(inner) and all(map(_is_only_code, inner))
    )


def _plain_array(array: Any) -> object:
    if type(array) in refs.TYPES:
        return array[...]
    if type(array) in keys.TYPES and keys.impl_name(array) is None:
        return keys.data(array)
    return np.asarray(array) if isinstance(array, np.ndarray) and not hasattr(array, "mask") else array
