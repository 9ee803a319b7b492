"""One level of a pytree, with a step to each child. Old JAX has no key paths, so they are worked out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import jax

from jaxcompat._base import paths

_tree_util: Any = jax.tree_util  # its functions differ between releases
_HAS_KEYS = hasattr(_tree_util, "tree_flatten_with_path")


class Step(NamedTuple):
    """How a parent holds a child. A "position" is all that a class tells if it names none of them."""

    kind: Literal["key", "index", "attribute", "position"]
    key: Any

    def __str__(self) -> str:
        return paths.attribute_step(self.key) if self.kind == "attribute" else paths.item_step(self.key)


class Level(NamedTuple):
    steps: list[Step]
    children: list[Any]
    rebuild: Callable[[list[Any]], Any]


def level(node: object) -> Level | None:
    """None for a leaf."""
    visits = iter([False])

    def is_child(value: object) -> bool:  # the first value that JAX asks about is the node itself
        return next(visits, True)

    if _HAS_KEYS:
        pairs, structure = _tree_util.tree_flatten_with_path(node, is_child)
        steps, children = [_step(path[0]) for path, _ in pairs if path], [child for _, child in pairs]
    else:
        children, structure = _tree_util.tree_flatten(node, is_child)
        steps = [Step("position", position) for position in range(len(children))]
    if len(children) == 1 and _tree_util.treedef_is_leaf(structure):
        return None
    if any(step.kind == "position" for step in steps):
        steps = _steps_by_trial(structure.unflatten, len(steps)) or steps
    return Level(steps, children, structure.unflatten)


def _step(key: Any) -> Step:
    if isinstance(key, _tree_util.GetAttrKey):
        return Step("attribute", key.name)
    if isinstance(key, _tree_util.SequenceKey):
        return Step("index", key.idx)
    if isinstance(key, _tree_util.FlattenedIndexKey):
        return Step("position", key.key)
    return Step("key", key.key if isinstance(key, _tree_util.DictKey) else key)


def _steps_by_trial(rebuild: Callable[[list[Any]], Any], count: int) -> list[Step] | None:
    """Builds the node around markers, and looks where they land. None unless all of them are found."""
    markers = [object() for _ in range(count)]
    try:
        node = rebuild(markers)
        if isinstance(node, Mapping):
            found = {id(value): Step("key", key) for key, value in node.items()}
        elif isinstance(node, tuple) and hasattr(node, "_fields"):
            found = {id(value): Step("attribute", name) for name, value in zip(node._fields, node)}
        elif isinstance(node, (list, tuple)):
            found = {id(value): Step("index", index) for index, value in enumerate(node)}
        else:
            found = {id(value): Step("attribute", name) for name, value in paths.attributes(node).items()}
        return [found[id(marker)] for marker in markers]
    except Exception:  # a class may check its children in any way
        return None


def register(
    cls: type,
    flatten: Callable[[Any], tuple[list[tuple[Step, Any]], Any]],
    unflatten: Callable[[Any, Any], Any],
) -> None:
    """Makes a class a pytree, with key paths where JAX has them."""

    def without_keys(node: object) -> tuple[list[Any], Any]:
        children, static = flatten(node)
        return [child for _, child in children], static

    def with_keys(node: object) -> tuple[list[tuple[Any, Any]], Any]:
        children, static = flatten(node)
        return [(_jax_key(step), child) for step, child in children], static

    if hasattr(_tree_util, "register_pytree_with_keys"):
        _tree_util.register_pytree_with_keys(cls, with_keys, unflatten, without_keys)
    else:
        _tree_util.register_pytree_node(cls, without_keys, unflatten)


def _jax_key(step: Step) -> object:
    if step.kind == "attribute" and type(step.key) is str:
        return _tree_util.GetAttrKey(step.key)
    return _tree_util.SequenceKey(step.key) if step.kind == "index" else _tree_util.DictKey(step.key)
