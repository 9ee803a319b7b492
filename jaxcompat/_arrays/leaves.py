"""A tree's distinct leaves, with the names that errors give them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaxcompat._arrays.graph import Graph, Uncopyable
from jaxcompat._arrays.opening import ALL_ARRAYS as ALL_ARRAYS
from jaxcompat._arrays.opening import JAX_TYPES as JAX_TYPES
from jaxcompat._arrays.opening import ON_DEVICE as ON_DEVICE
from jaxcompat._base import paths
from jaxcompat._base.errors import deleted_error, tracer_error, unreduced_error
from jaxcompat._jax import DeviceArray, Tracer, era, literals, refs
from jaxcompat._jax.types import Array


class Leaves:
    """The distinct leaves of a tree. Replace entries of `values`, then call `rebuild()` once.

    Leaves and containers that were one object stay one object. Pytree nodes are rebuilt, and so is any
    other object that holds an instance of `kinds`. In a `snapshot`, so is everything that could change.
    `name` stands for the tree in paths, or for `within` if the tree was gathered from parts of that.
    """

    def __init__(
        self,
        tree: object,
        name: str = "tree",
        kinds: tuple[type, ...] = ALL_ARRAYS,
        within: object = None,
        snapshot: bool = False,
    ) -> None:
        self._name, self._named = name, tree if within is None else within
        self._graph = Graph(tree, kinds, snapshot)
        try:
            self._graph.walk()
        except Uncopyable as error:
            raise self._refusal(error) from error.__cause__
        self._sources = list(self._graph.leaves.values())
        self._classes = set(map(type, self._sources))
        self.values: list[Any] = self._sources[:]
        if (proxy := literals.ARRAY_PROXY) in self._classes:
            self.values = [literals.unwrap(leaf) if type(leaf) is proxy else leaf for leaf in self.values]

    def rebuild(self) -> Any:
        """The tree with `values` for leaves."""
        try:
            return self._graph.rebuild(self.values)
        except Uncopyable as error:
            raise self._refusal(error) from error.__cause__

    def _refusal(self, error: Uncopyable) -> TypeError:
        path = self._graph.path(error.value, self._named, self._name)
        reason = paths.shortened(str(error.__cause__), 200).rstrip(".")
        return TypeError(
            f"{path} is a {type(error.value).__name__}, which cannot be copied: {reason}. "
            "Take it out of the tree, or give the class that holds it a __getstate__ that leaves it out."
        )

    def path(self, position: int) -> str:
        return self._graph.path(self._sources[position], self._named, self._name)

    def are_all_live_arrays(self) -> bool:
        """Whether every leaf is a live JAX array, and none a key. It runs no Python for each leaf."""
        usual = era.ARRAY_TYPES[0]
        return self._classes == {usual} and not any(map(usual.is_deleted, self.values))

    def read_refs(self, is_wanted: Callable[[Array], bool] = lambda value: True) -> list[int]:
        """Puts each ref's present value in its place, if that `is_wanted`. Returns their positions."""
        positions = []
        for position, leaf in enumerate(self.values):
            if type(leaf) in refs.TYPES and is_wanted(value := leaf[...]):
                self.values[position] = value
                positions.append(position)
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
