"""What trees used to allow. Above all, `None` was a prefix of any tree."""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn, Optional

import jax

from jaxcompat.legacy import _callers, _members, _wrapping
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

IsLeaf = Optional[Callable[[object], bool]]
# JAX gives type checkers no class for a tree's structure.
_flatten: Callable[[object, IsLeaf], tuple[list[object], Any]] = jax.tree_util.tree_flatten
_up_to = type(_flatten(0, None)[1]).flatten_up_to


def none_as_prefix(restore: Restorer) -> None:
    for function in ("jax.tree_util.tree_map", "jax.tree.map"):
        _wrapping.replace(restore.patches, function, functools.partial(_mapping, restore))
    restore.retry(_repair, "jax.tree_util.tree_map_with_path", "jax.tree.map_with_path")
    if restore.change.changed <= _callers.RUNNING:
        _wrapping.replace_method(
            restore.patches, jax.tree_util.PyTreeDef, "flatten_up_to", functools.partial(_flattening, restore)
        )


def _flattening(restore: Restorer, inner: Any) -> Function:
    def flatten_up_to(structure: Any, tree: object) -> object:
        try:
            return inner(structure, tree)
        except ValueError:
            # JAX tells prefixes from other trees by this error.
            if not gets(restore.change, _callers.user_of(sys._getframe(1))):
                raise
        leaves, wider = _flatten(
            structure.unflatten([object()] * structure.num_leaves), lambda node: node is None
        )
        parts = inner(wider, tree)
        restore.report()
        return [part for leaf, part in zip(leaves, parts) if leaf is not None]

    return flatten_up_to


def _mapping(restore: Restorer, inner: Function) -> Function:
    # This does JAX's few steps itself: a wrapper would add a tenth to a small tree's time.
    def tree_map(f: Function, tree: object, *rest: object, is_leaf: IsLeaf = None) -> object:
        leaves, structure = _flatten(tree, is_leaf)
        try:
            others = [_up_to(structure, other) for other in rest] if rest else ()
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
        others = [list(zip(leaves, _up_to(structure, other))) for other in rest]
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


def fields_left_out(restore: Restorer) -> None:
    def repair(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        given: dict[str, Any] = {**dict(zip(("nodetype", "data_fields", "meta_fields"), args)), **kwargs}
        if len(given) != 3 or "drop_fields" in given or not dataclasses.is_dataclass(given.get("nodetype")):
            return None
        fields = {field.name for field in dataclasses.fields(given["nodetype"]) if field.init}
        left_out = fields.difference(given["data_fields"] or (), given["meta_fields"] or ())
        return functools.partial(today, **given, drop_fields=sorted(left_out)) if left_out else None

    restore.retry(repair)


class _Field:
    """Hides the property of jaxlib's key, which `dataclass` would take for the field's default."""

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError("The field has no value.")


def keys_are_dataclasses(restore: Restorer) -> None:
    def extend(key: type, field: str, text: str) -> None:
        twin = dataclasses.make_dataclass(key.__name__, [field], frozen=True)
        methods = {name: vars(twin)[name] for name in ("__init__", "__repr__", "__eq__", "__hash__")}

        def adapt_subclass(cls: type, /) -> None:
            """jaxlib's part of such an instance stays empty, so none of jaxlib's methods may be called."""
            if key in cls.__bases__ and gets(restore.change, _callers.user_of(sys._getframe(1))):
                # `dataclass` replaces no method that the class itself has, so these go into a base.
                members = {**methods, field: _Field(), "__str__": lambda self: text.format(vars(self)[field])}
                base = type(key.__name__, (), {**members, "__match_args__": (field,), "__slots__": ()})
                cls.__bases__ = (base, *cls.__bases__)

        restore.patches.set(key, "__init_subclass__", classmethod(adapt_subclass))
        for name in ("__dataclass_fields__", "__dataclass_params__"):
            _members.add_attribute(restore, key, name, staticmethod(vars(twin)[name]))

    if restore.change.changed <= _callers.RUNNING:
        extend(jax.tree_util.SequenceKey, "idx", "[{!r}]")
        extend(jax.tree_util.DictKey, "key", "[{!r}]")
        extend(jax.tree_util.GetAttrKey, "name", ".{}")
        extend(jax.tree_util.FlattenedIndexKey, "key", "[<flat index {}>]")
