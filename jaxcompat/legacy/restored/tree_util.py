"""What `jax.tree_util` has lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import jax

from jaxcompat._jax.probe import find

GetitemKeyPathEntry = getattr(jax.tree_util, "DictKey", None)


def build_tree(treedef: jax.tree_util.PyTreeDef, xs: object) -> object:
    return treedef.from_iterable_tree(xs)


def register_keypaths(ty: type, handler: Callable[[object], Sequence[object]]) -> None:
    """JAX now learns a class's keys when the class is registered, so its children keep their numbers."""
    if ty not in (find("jax._src.tree_util:_registry") or (ty,)):
        raise ValueError(f"{ty.__name__} is not a pytree. Use jax.tree_util.register_pytree_with_keys.")
