"""The dict in which JAX kept the classes of pytree nodes. flax's nnx asks it whether a class is one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax

from jaxcompat._jax.probe import find

_TODAY = find("jax._src.tree_util:default_registry")


class _RegistryEntry(NamedTuple):
    to_iter: Callable[[object], tuple[Iterable[object], object]]
    from_iter: Callable[[object, Iterable[object]], object]


class _Registry:
    """A view of today's registry, which can be asked about a class but cannot list them."""

    def __contains__(self, cls: object) -> bool:
        # Named tuples are nodes without being registered.
        return isinstance(cls, type) and not _is_named_tuple(cls) and bool(_TODAY.is_node(cls))

    def get(self, cls: type, default: _RegistryEntry | None = None) -> _RegistryEntry | None:
        return self.__getitem__(cls) if cls in self else default

    def __getitem__(self, cls: type) -> _RegistryEntry:
        if cls not in self:
            raise KeyError(cls)

        def to_iter(node: object) -> tuple[Iterable[object], object]:
            children, data = _TODAY.flatten_one_level(node)
            return children, data

        def from_iter(data: object, children: Iterable[object]) -> object:
            leaves = list(children)
            build = find("jax._src.tree_util:PyTreeDef").from_node_data_and_children
            node = (cls, list(data) if cls is dict and isinstance(data, Iterable) else data)
            return build(_TODAY, node, [jax.tree_util.tree_structure(0)] * len(leaves)).unflatten(leaves)

        return _RegistryEntry(to_iter, from_iter)

    __iter__ = None


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


_registry = _Registry()
