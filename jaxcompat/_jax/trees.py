"""One level of a pytree, with a step to each child. Old JAX has no key paths, so they are worked out."""

from __future__ import annotations

import functools
import operator
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import jax

from jaxcompat._base import paths
from jaxcompat._jax.probe import find

_tree_util: Any = jax.tree_util  # its functions differ between releases
_REGISTRY = find("jax._src.tree_util:_registry")
# JAX's own classes that are no pytrees and may hold a user's arrays. The second wraps a Partial's function.
HOLDER_TYPES = frozenset(map(find, ("jax:Shard", "jax._src.tree_util:_HashableCallableShim"))) - {None}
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


class Flat(NamedTuple):
    """What a registered class tells JAX about one instance."""

    children: list[Any]
    static: object
    rebuild: Callable[[list[Any]], Any]


def flatten_registered(node: object) -> Flat | None:
    """None for the kinds of dict that JAX knows by itself, whose static data is only their keys."""
    kind = type(node)
    if kind in (OrderedDict, defaultdict):
        return None
    visits = iter([False])
    children, structure = _tree_util.tree_flatten(node, lambda _: next(visits, True))
    if hasattr(structure, "node_data"):
        return Flat(children, structure.node_data()[1], structure.unflatten)
    # Old JAX shows static data only through its registry, which has no entry for named tuples.
    return Flat(
        children, _REGISTRY[kind].to_iter(node)[1] if kind in _REGISTRY else None, structure.unflatten
    )


def level(node: object) -> Level | None:
    """None for a leaf."""
    visits = iter([False])  # the first value that JAX asks about is the node itself
    children, structure = _tree_util.tree_flatten(node, lambda _: next(visits, True))
    if len(children) == 1 and _tree_util.treedef_is_leaf(structure):
        return None
    steps = [Step("position", position) for position in range(len(children))]
    if _HAS_KEYS and not any(child is node for child in children):
        pairs, _ = _tree_util.tree_flatten_with_path(node, lambda value: value is not node)
        steps = [_step(path[0]) for path, _ in pairs]
    if any(step.kind == "position" for step in steps):
        # A class may check its children in any way, and a marker may be nowhere to be found.
        with suppress(Exception):
            return _named_by_trial(Level(steps, children, structure.unflatten))
    return Level(steps, children, structure.unflatten)


def _step(key: Any) -> Step:
    if isinstance(key, _tree_util.GetAttrKey):
        return Step("attribute", key.name)
    if isinstance(key, _tree_util.SequenceKey):
        return Step("index", key.idx)
    if isinstance(key, _tree_util.FlattenedIndexKey):
        return Step("position", key.key)
    return Step("key", key.key if isinstance(key, _tree_util.DictKey) else key)


def _named_by_trial(level: Level) -> Level:
    """Builds the node around markers, and looks where they land."""
    markers = [object() for _ in level.children]
    node = level.rebuild(markers)
    if isinstance(node, Mapping):
        return _as_nested_dicts(level, node, markers)
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        found = {id(value): Step("attribute", name) for name, value in zip(node._fields, node)}
    elif isinstance(node, (list, tuple)):
        found = {id(value): Step("index", index) for index, value in enumerate(node)}
    else:
        found = {id(value): Step("attribute", name) for name, value in paths.attributes(node).items()}
    return level._replace(steps=[found[id(marker)] for marker in markers])


def _as_nested_dicts(level: Level, node: Mapping[Any, Any], markers: list[object]) -> Level:
    """A mapping may flatten several of its levels at once, as haiku's does."""
    places = {id(marker): place for place, marker in enumerate(markers)}
    routes: dict[int, tuple[Any, ...]] = {}

    def nested(value: object, route: tuple[Any, ...]) -> Any:
        if isinstance(value, Mapping):
            return {key: nested(item, (*route, key)) for key, item in value.items()}
        routes[places[id(value)]] = route
        return level.children[places[id(value)]]

    items = nested(node, ())
    ordered, keys = [routes[place] for place in range(len(markers))], list(items)

    def rebuild(values: list[Any]) -> Any:
        new = dict(zip(keys, values))
        return level.rebuild([functools.reduce(operator.getitem, route, new) for route in ordered])

    return Level([Step("key", key) for key in keys], list(items.values()), rebuild)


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
