"""Match a tree of places with the tree whose prefix it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Optional

import numpy as np

from jaxcompat._arrays import devices, nodes
from jaxcompat._arrays.holders import holds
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

    def plan(value: object, places: object, path: str) -> Callable[[], object]:
        """Enters the subtrees of `value` in `groups`. The result rebuilds `value` once they are placed."""
        # A tree of places has the classes of the tree, and so may have its numbers and settings too.
        if not holds(value, (*kinds, np.generic)):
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
            return built.setdefault((id(value), *map(id, children)), node.build(children))

        return make

    make_tree = plan(tree, where, "")
    for sharding, group in groups.items():
        converted = convert(Leaves(group, kinds=kinds, within=tree), sharding)
        assert isinstance(converted, list)
        results[sharding] = converted
    return make_tree()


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
