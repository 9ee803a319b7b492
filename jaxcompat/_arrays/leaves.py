"""A pytree's distinct leaves, with the names that errors give them."""

from __future__ import annotations

from typing import Any

import jax

from jaxcompat._base import paths
from jaxcompat._base.errors import deleted_error, tracer_error, unreduced_error
from jaxcompat._jax import DeviceArray, Tracer, era, keys, literals, refs

JAX_TYPES = era.ARRAY_TYPES + keys.TYPES
_ARRAY: Any = era.ARRAY_TYPES[0]
plain = keys.unwrap


class Leaves:
    """Replace entries of `values`, then `rebuild()`. Leaves that were one object stay one object."""

    def __init__(self, tree: Any, name: str = "tree") -> None:
        self._tree, self._name = tree, name
        self._structure: Any
        try:
            self._flat, self._structure = jax.tree_util.tree_flatten(tree)
        except (RecursionError, SystemError) as error:  # jaxlib may report the one as the other
            raise ValueError(
                f"{name} contains itself, or is nested too deeply. Pass a list of its arrays instead."
            ) from error
        self._distinct: list[Any] = self._flat
        if len(set(map(id, self._flat))) < len(self._flat):
            self._distinct = list({id(leaf): leaf for leaf in self._flat}.values())
        self.values = self._distinct[:]
        proxy = literals.ARRAY_PROXY
        if proxy is not None and proxy in map(type, self.values):
            self.values = [literals.unwrap(leaf) if type(leaf) is proxy else leaf for leaf in self.values]

    def rebuild(self) -> Any:
        if len(self.values) == len(self._flat):
            return self._structure.unflatten(self.values)
        replacements = dict(zip(map(id, self._distinct), self.values))
        return self._structure.unflatten([replacements[id(leaf)] for leaf in self._flat])

    def path(self, position: int) -> str:
        leaf = self._distinct[position]
        if hasattr(jax.tree_util, "tree_flatten_with_path"):
            for steps, candidate in jax.tree_util.tree_flatten_with_path(self._tree)[0]:
                if candidate is leaf:
                    return self._name + jax.tree_util.keystr(steps)
        return paths.find(self._tree, leaf, self._name)

    def are_all_live_arrays(self) -> bool:
        """Plain ones, not keys. It runs no Python for each leaf."""
        return set(map(type, self.values)) == {_ARRAY} and not any(map(_ARRAY.is_deleted, self.values))

    def read_refs(self) -> list[int]:
        """Puts each ref's present value in its place. Returns their positions."""
        positions = [position for position, leaf in enumerate(self.values) if type(leaf) in refs.TYPES]
        for position in positions:
            self.values[position] = self.values[position][...]
        return positions

    def arrays(self, action: str | None = None) -> dict[int, Any]:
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
