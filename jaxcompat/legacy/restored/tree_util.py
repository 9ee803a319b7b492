"""What `jax.tree_util` has lost."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax

from jaxcompat._jax.probe import find
from jaxcompat._patching.ledger import Depth, Patches

Path = tuple[object, ...]
_registered: dict[type, Callable[[Any], Sequence[object]]] = {}


class GetitemKeyPathEntry(NamedTuple):
    key: object

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def pprint(self) -> str:
        return str(self)


class AttributeKeyPathEntry(NamedTuple):
    key: object

    def __str__(self) -> str:
        return f".{self.key}"

    def pprint(self) -> str:
        return str(self)


def build_tree(treedef: jax.tree_util.PyTreeDef, xs: object) -> object:
    return treedef.from_iterable_tree(xs)


def register_keypaths(ty: type, handler: Callable[[Any], Sequence[object]]) -> None:
    """JAX takes a class's keys only along with the class, so they are put into each path afterwards."""
    if not _PATHS.active:
        _PATHS.start()
    _registered[ty] = handler
    # Until JAX 0.4.38 paths were made in Python, from this table.
    private = find("jax._src:tree_util")
    if node := hasattr(private, "_registry_with_keypaths") and private._registry.get(ty):

        def flatten_with_keys(tree: object) -> tuple[list[object], object]:
            children, data = node.to_iter(tree)
            return list(zip(handler(tree), children)), data

        entry = private._RegistryWithKeypathsEntry(flatten_with_keys, node.from_iter)
        _PATHS.add_item(private._registry_with_keypaths, ty, entry)


def _use_registered_keys(patches: Patches) -> None:
    patches.on_stop(_registered.clear)
    registry = find("jax._src.tree_util:default_registry")
    if hasattr(registry, "flatten_with_path"):
        lookup = functools.partial(_flatten, registry, registry.flatten_with_path)
        patches.set(registry, "flatten_with_path", lookup)


def _flatten(registry: Any, stock: Any, tree: object, is_leaf: Any = None) -> tuple[list[object], object]:
    pairs, structure = stock(tree, is_leaf)
    if structure.num_nodes > 1:
        paths = _paths(registry, (), tree, structure)
        pairs = [(path, leaf) for path, (_, leaf) in zip(paths, pairs)]
    return pairs, structure


def _paths(registry: Any, path: Path, node: object, structure: Any) -> Iterator[Path]:
    if structure.node_data() is None:
        yield path
    elif structure.num_leaves:
        keys, children = zip(*registry.flatten_one_level_with_keys(node)[0])
        handler = _registered.get(type(node))
        for key, child, part in zip(handler(node) if handler else keys, children, structure.children()):
            yield from _paths(registry, (*path, key), child, part)


_PATHS = Patches(Depth.LEGACY, _use_registered_keys)
