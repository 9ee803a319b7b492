"""`None` used to be a prefix of any tree."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Optional

import jax

from jaxcompat.legacy import _wrapping
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

IsLeaf = Optional[Callable[[object], bool]]
# JAX gives type checkers no class for a tree's structure.
_flatten: Callable[[object, IsLeaf], tuple[list[object], Any]] = jax.tree_util.tree_flatten


def none_as_prefix(restore: Restorer) -> None:
    for function in ("jax.tree_util.tree_map", "jax.tree.map"):
        _wrapping.replace(restore.patches, function, functools.partial(_mapping, restore))
    restore.retry(_repair, "jax.tree_util.tree_map_with_path", "jax.tree.map_with_path")


def _mapping(restore: Restorer, inner: Function) -> Function:
    # This does JAX's few steps itself: a wrapper would add a tenth to a small tree's time.
    def tree_map(f: Function, tree: object, *rest: object, is_leaf: IsLeaf = None) -> object:
        leaves, structure = _flatten(tree, is_leaf)
        try:
            others = [structure.flatten_up_to(other) for other in rest] if rest else ()
        except ValueError:
            pruned = _pruned(tree, rest, is_leaf)
            rest = pruned if pruned is not None and restore.overrules() else rest
        else:
            return structure.unflatten([f(*group) for group in zip(leaves, *others)])
        return inner(f, tree, *rest, is_leaf=is_leaf)

    return tree_map


def _pruned(tree: object, rest: Arguments, is_leaf: IsLeaf) -> Arguments | None:
    """The other trees with None wherever `tree` has it, or None if that is not what keeps them apart."""
    if is_leaf is not None and is_leaf(None):
        return None
    leaves, structure = _flatten(tree, lambda node: node is None or bool(is_leaf and is_leaf(node)))
    try:
        others = [list(zip(leaves, structure.flatten_up_to(other))) for other in rest]
    except ValueError:
        return None
    if not any(leaf is None and part is not None for other in others for leaf, part in other):
        return None
    return tuple(
        structure.unflatten([None if leaf is None else part for leaf, part in other]) for other in others
    )


def _repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
    is_leaf = kwargs.get("is_leaf")
    if len(args) < 3 or kwargs.get("is_leaf_takes_path"):
        return None
    pruned = _pruned(args[1], args[2:], is_leaf if callable(is_leaf) else None)
    return None if pruned is None else functools.partial(function, *args[:2], *pruned, **kwargs)
