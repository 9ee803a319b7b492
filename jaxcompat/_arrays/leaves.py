"""A tree's distinct leaves, with the names that errors give them."""

from __future__ import annotations

import functools
from typing import Any

import jax
import numpy as np

from jaxcompat._arrays import nodes
from jaxcompat._arrays.holders import SCALARS, holds
from jaxcompat._base.callers import warn_user
from jaxcompat._base.errors import deleted_error, listing, tracer_error, unreduced_error
from jaxcompat._jax import DeviceArray, Tracer, era, keys, literals, refs
from jaxcompat._jax.types import Array

JAX_TYPES = era.ARRAY_TYPES + keys.TYPES
ON_DEVICE: tuple[type, ...] = (*JAX_TYPES, *refs.TYPES, Tracer)
ALL_ARRAYS: tuple[type, ...] = (*ON_DEVICE, np.ndarray, *filter(None, [literals.ARRAY_PROXY]))
_PLAIN_LEAVES = frozenset({*ALL_ARRAYS, *SCALARS})
# Whether two of these are one object can be learned from the leaves, or makes no difference.
_UNWATCHED = _PLAIN_LEAVES | {tuple, type(None)}


class Leaves:
    """The distinct leaves of a tree. Replace entries of `values`, then call `rebuild()`.

    Leaves and containers that were one object stay one object. A record, such as a dataclass, counts as a
    container if it holds an instance of `kinds`. `name` stands for the tree in paths, or for `within` if
    the tree was gathered from parts of that.
    """

    def __init__(
        self, tree: object, name: str = "tree", kinds: tuple[type, ...] = ALL_ARRAYS, within: object = None
    ) -> None:
        self._tree, self._name, self.kinds = tree, name, kinds
        self._named = tree if within is None else within
        # Stays empty for an ordinary pytree, which JAX takes apart and rebuilds in one call each.
        self._nodes: dict[int, nodes.Node] = {}
        try:
            self._flat, self._structure = _flatten_to_repeats(tree)
            self._distinct = list(dict(zip(map(id, self._flat), self._flat)).values())
            self._classes = set(map(type, self._distinct))
            if not self._classes <= _PLAIN_LEAVES and any(map(self._open, self._distinct)):
                self._distinct = self._walk()
                self._classes = set(map(type, self._distinct))
        except (RecursionError, SystemError) as error:  # jaxlib may report the one as the other
            raise self._too_deep() from error
        self.values: list[Any] = self._distinct[:]
        if (proxy := literals.ARRAY_PROXY) in self._classes:
            self.values = [literals.unwrap(leaf) if type(leaf) is proxy else leaf for leaf in self.values]

    def _open(self, value: object) -> nodes.Node | None:
        node = None if type(value) in _PLAIN_LEAVES else nodes.open_node(value)
        return None if isinstance(node, nodes.RecordNode) and not holds(value, self.kinds) else node

    def _walk(self) -> list[object]:
        """Opens every container once, and returns the distinct leaves."""
        found: dict[int, object] = {}
        pending = [self._tree]
        while pending:
            value = pending.pop()
            if id(value) in self._nodes or id(value) in found:
                continue
            if (node := self._open(value)) is None:
                found[id(value)] = value
            else:
                self._nodes[id(value)] = node
                pending.extend(reversed(node.children))
        return list(found.values())

    def rebuild(self) -> Any:
        """The tree with `values` for leaves. Warns of each leaf that was left with arrays inside it."""
        if closed := self.closed_holders():
            warn_user(
                f"jaxcompat cannot go inside {listing(closed)}, and so passes on the same object with the "
                "same arrays. Make its class a dataclass or a pytree, or pass the arrays in a dict.",
                UserWarning,
            )
        if not self._nodes and len(self.values) == len(self._flat):
            return self._structure.unflatten(self.values)
        made = dict(zip(map(id, self._distinct), self.values))
        if not self._nodes:
            return self._structure.unflatten([made[id(leaf)] for leaf in self._flat])
        try:
            return self._remake(self._tree, made, set())
        except (RecursionError, SystemError) as error:
            raise self._too_deep() from error

    def _remake(self, value: object, made: dict[int, object], entered: set[int]) -> object:
        """The twin of `value`. `made` has the twins so far, and `entered` the containers begun."""
        key = id(value)
        if key in made:
            return made[key]
        if key in entered and nodes.is_only_attributes(type(value)):
            # A child refers back to it, so its twin must exist before it can be built.
            return made.setdefault(key, nodes.RecordNode(value).blank())
        entered.add(key)
        node = self._nodes[key]
        twin = node.build([self._remake(child, made, entered) for child in node.children])
        if key in made and nodes.is_only_attributes(type(value)):
            finished = nodes.RecordNode(twin)
            finished.fill(made[key], finished.children)
        # A list or dict on such a cycle was built on the second visit, and that twin is the one in use.
        return made.setdefault(key, twin)

    def _too_deep(self) -> ValueError:
        return ValueError(
            f"{self._name} contains itself, or is nested too deeply. Pass a list of its arrays instead."
        )

    def closed_holders(self) -> list[str]:
        """The path and class of each unreplaced leaf that is no array, but holds arrays."""
        if self._classes <= _PLAIN_LEAVES:
            return []
        return [
            f"{self.path(position)} (class {type(leaf).__name__})"
            for position, (leaf, value) in enumerate(zip(self._distinct, self.values))
            if value is leaf
            and type(leaf) not in SCALARS
            and not isinstance(leaf, (*ALL_ARRAYS, *self.kinds))
            and holds(leaf, self.kinds)
        ]

    def path(self, position: int) -> str:
        found = self._paths.get(id(self._distinct[position]))
        return found[0] if found else f"a value inside {self._name}"

    @functools.cached_property
    def _paths(self) -> dict[int, tuple[str, object]]:
        return nodes.paths_by_id(self._named, self._name)

    def are_all_live_arrays(self) -> bool:
        """Whether every leaf is a live JAX array, and none a key. It runs no Python for each leaf."""
        usual = era.ARRAY_TYPES[0]
        return self._classes == {usual} and not any(map(usual.is_deleted, self.values))

    def read_refs(self) -> list[int]:
        """Puts each ref's present value in its place. Returns their positions."""
        positions = [position for position, leaf in enumerate(self.values) if type(leaf) in refs.TYPES]
        for position in positions:
            self.values[position] = self.values[position][...]
        return positions

    def arrays(self, action: str | None = None) -> dict[int, Array]:
        """The JAX arrays by position, all live. An `action` needs their values, so it refuses tracers too."""
        found = {}
        for position, leaf in enumerate(self.values):
            if action and isinstance(leaf, Tracer):
                raise tracer_error(self.path(position), action)
            if action and isinstance(leaf, DeviceArray) and era.is_unreduced(leaf):
                raise unreduced_error(self.path(position))
            if type(leaf) in JAX_TYPES:
                if leaf.is_deleted():
                    raise deleted_error(self.path(position))
                found[position] = leaf
        return found


def _flatten_to_repeats(tree: object) -> tuple[list[object], Any]:
    """Like `tree_flatten`, but a container that is met a second time is a leaf."""
    # Holding each container keeps its id from being used again by a temporary one.
    seen: dict[int, object] = {}

    def is_repeat(value: object) -> bool:
        if type(value) in _UNWATCHED:
            return False
        repeated = id(value) in seen
        seen[id(value)] = value
        return repeated

    try:
        return jax.tree_util.tree_flatten(tree, is_repeat)
    except (TypeError, ValueError):
        # JAX refuses a dict whose keys cannot be sorted. As one leaf, the tree is opened node by node.
        return jax.tree_util.tree_flatten(tree, lambda _: True)
