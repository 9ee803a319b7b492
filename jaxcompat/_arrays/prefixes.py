"""Match a tree of places with the tree whose prefix it is."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Optional

import numpy as np

from jaxcompat._arrays import devices, nodes
from jaxcompat._arrays.graph import Graph, Uncopyable
from jaxcompat._arrays.holders import Holders
from jaxcompat._arrays.leaves import ALL_ARRAYS, Leaves
from jaxcompat._base.errors import listing
from jaxcompat._jax.types import Sharding

# Turns the leaves that share a destination into a tree. None stands for no destination in particular.
Convert = Callable[[Leaves, Optional[Sharding]], object]
# Turns one place into a sharding. The text is what an error calls that place.
Resolve = Callable[[object, str], Sharding]


def convert_by_place(
    tree: object,
    where: object,
    convert: Convert,
    kinds: tuple[type, ...] = ALL_ARRAYS,
    resolve: Resolve = devices.resolve,
    name: str = "where",
) -> object:
    """`tree`, after a call of `convert` for each destination that `where` names.

    `where` is None, a place, or a tree of those that is a prefix of `tree`, and errors call it `name`.
    What was one object stays one object wherever its places agree. `kinds` is as for `Leaves`.
    """
    if not _is_tree_of_places(where):
        return convert(Leaves(tree, kinds=kinds), None if where is None else resolve(where, name))
    groups: dict[Sharding | None, list[object]] = {}
    results: dict[Sharding | None, list[object]] = {}
    # A class may make new children each time that it is taken apart, so each object is opened once.
    opened: dict[int, nodes.Node | None] = {}
    built: dict[tuple[int, ...], object] = {}
    holders = Holders((*kinds, np.generic))

    def plan(value: object, places: object, path: str) -> Callable[[], object]:
        """Enters the subtrees of `value` in `groups`. The result rebuilds `value` once they are placed."""
        # A tree of places has the classes of the tree, and so may have its numbers and settings too.
        if value not in holders:
            places = None
        if not _is_tree_of_places(places):
            sharding = None if places is None else resolve(places, name + path)
            group = groups.setdefault(sharding, [])
            position = len(group)
            group.append(value)
            return lambda: results[sharding][position]
        node = opened.setdefault(id(value), nodes.open_node(value))
        if node is None:
            raise TypeError(
                f"{name}{path} is a {type(places).__name__}, but tree{path} is a leaf. Give it one place."
            )
        parts = _places_of_children(node, places, path, name)
        makers = [plan(child, part, path + step) for child, (step, part) in zip(node.children, parts)]

        def make() -> object:
            children = [maker() for maker in makers]
            key = (id(value), *map(id, children))
            if key not in built:
                built[key] = _with_children(value, node, children)
            return built[key]

        return make

    try:
        make_tree = plan(tree, where, "")
    except RecursionError:
        raise ValueError(f"`{name}` contains itself, or is nested too deeply. Give fewer places.") from None
    for sharding, group in groups.items():
        converted = convert(Leaves(group, kinds=kinds, within=tree), sharding)
        assert isinstance(converted, list)
        results[sharding] = converted
    return make_tree()


def _with_children(value: object, node: nodes.Node, children: list[object]) -> object:
    """An object like `value`, whose opened form is `node`, around other children."""
    if isinstance(node, nodes.PytreeNode) and not isinstance(value, (list, tuple)):
        # Unlike JAX's own way to rebuild it, this keeps the order of keys and the attributes it leaves out.
        graph = Graph(value, (), False, dict(zip(map(id, node.children), children)))
        with suppress(Uncopyable):
            graph.walk()
            result = graph.rebuild(graph.leaves.values())
            # It cannot work for a class that makes its children anew, or where one child gets two places.
            reopened = nodes.open_node(result)
            if reopened is not None and all(map(operator.is_, reopened.children, children)):
                return result
    return node.build(children)


def _is_tree_of_places(where: object) -> bool:
    return where is not None and not devices.is_place(where) and nodes.open_node(where) is not None


def _places_of_children(node: nodes.Node, places: object, path: str, name: str) -> list[tuple[str, object]]:
    """For each child of `node`, its step in a path and its part of `places`."""
    place_node = nodes.open_node(places)
    assert place_node is not None
    steps, parts = node.steps(), nodes.named_children(place_node)
    if missing := [f"tree{path}{step}" for step in steps if step not in parts]:
        raise ValueError(f"`{name}` has no place for {listing(missing)}. Add one, or None to name no device.")
    if spare := [f"{name}{path}{step}" for step in sorted(parts.keys() - steps)]:
        raise ValueError(f"The tree has nothing for {listing(spare)}. Take that out of `{name}`.")
    return [(step, parts[step]) for step in steps]
