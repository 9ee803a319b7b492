"""A tree's containers and leaves, and the plain tree that `leaves_only` makes of them."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from jaxcompat._arrays import nodes
from jaxcompat._arrays.leaves import JAX_TYPES
from jaxcompat._base import paths
from jaxcompat._base.callers import warn_user
from jaxcompat._jax import DeviceArray, Tracer, keys, literals, refs, trees
from jaxcompat._jax.trees import Level, Step

NUMBERS = (bool, int, float, complex)
TEXT = (str, bytes)


def is_array(value: object) -> bool:
    kind = type(value)
    is_wrapped = kind in refs.TYPES or literals.TYPES.get(kind) is np.ndarray
    return kind in JAX_TYPES or is_wrapped or isinstance(value, (np.ndarray, np.generic, DeviceArray, Tracer))


def is_number_or_text(value: object) -> bool:
    return type(value) in (*NUMBERS, *TEXT) or (type(value) in literals.TYPES and not is_array(value))


def open_level(node: Any) -> Level | None:
    """A pytree node, or a record such as a dataclass. None for a leaf."""
    if node is None or is_array(node) or is_number_or_text(node):
        return None
    if type(node) in (dict, collections.defaultdict):
        opened = nodes.DictNode(node)
        return Level([Step("key", key) for key in node], opened.children, opened.build)
    if (level := trees.level(node)) is not None:
        return level
    record = nodes.open_node(node)
    if record is None:
        return None
    return Level([Step("attribute", step[1:]) for step in record.steps()], record.children, record.build)


def plain_key(key: object) -> object:
    """A key that needs no class. Any other, such as a member of an enum, is known by its text."""
    if type(key) is tuple:
        return tuple(map(plain_key, key))
    if isinstance(key, np.generic):
        return key.item()
    return key if key is None or type(key) in (*NUMBERS, *TEXT) else str(key)


def holds_arrays(leaf: object) -> bool:
    """Whether an object that is no container of a tree has arrays inside."""
    found = (value for _, value in paths.walk(leaf, "", _children_of_data))
    return any(is_array(value) and not isinstance(value, np.generic) for value in found)


def _children_of_data(value: object) -> Any:
    return (
        ()
        if is_array(value) or getattr(type(value), "__module__", "jaxlib").startswith(("jax.", "jaxlib"))
        else paths.children(value)
    )


def too_deep(name: str) -> ValueError:
    return ValueError(f"{name} contains itself, or is nested too deeply, so its leaves have no paths.")


def leaves_by_path(tree: object) -> object:
    """Nested dicts and lists with a tree's arrays, numbers and text. Any other leaf becomes None."""
    passed_over: list[str] = []

    def plain(node: Any, path: str) -> object:
        level = open_level(node)
        if level is None:
            if is_array(node) or is_number_or_text(node):
                return _plain_leaf(node)
            if holds_arrays(node):
                passed_over.append(path)
            return None
        children = [plain(child, f"{path}{step}") for step, child in zip(level.steps, level.children)]
        if children and level.steps == [Step("index", index) for index in range(len(children))]:
            return children
        by_key = {plain_key(step.key): child for step, child in zip(level.steps, children)}
        if len(by_key) < len(children):
            raise ValueError(
                f"Two keys of {path} have the same text. Rename one, or dump without leaves_only."
            )
        return by_key

    try:
        result = plain(tree, "obj")
    except RecursionError:
        raise too_deep("obj") from None
    if passed_over:
        warn_passed_over(passed_over, "saved")
    return result


def _plain_leaf(leaf: Any) -> object:
    if type(leaf) in refs.TYPES:
        return leaf[...]
    if type(leaf) in keys.TYPES and keys.impl_name(leaf) is None:
        return keys.data(leaf)
    return np.asarray(leaf) if isinstance(leaf, np.ndarray) and not hasattr(leaf, "mask") else leaf


def warn_passed_over(found: list[str], action: str) -> None:
    warn_user(
        f"The arrays inside {paths.shortened(', '.join(found), 500)} are not {action}, as that is neither a "
        "pytree nor a dataclass. Register its class as a pytree.",
        UserWarning,
    )
