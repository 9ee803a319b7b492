"""Name the parts of a nested object, as in `state['layers'][0].weight`."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

Children = Callable[[Any], Iterable[tuple[str, Any]]]


def children(node: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(node, Mapping):
        return [(f"[{key!r}]", value) for key, value in node.items()]
    if isinstance(node, tuple) and hasattr(node, "_fields"):
        return [(f".{name}", value) for name, value in zip(node._fields, node)]
    if isinstance(node, (list, tuple, deque, set, frozenset)):
        return [(f"[{index}]", value) for index, value in enumerate(node)]
    if isinstance(node, (type, ModuleType)):
        return []
    fields = dict(getattr(node, "__dict__", ()))
    for owner in type(node).__mro__:
        slots = vars(owner).get("__slots__", ())
        fields.update({name: getattr(node, name, None) for name in slots if not name.startswith("__")})
    return [(f".{name}", value) for name, value in fields.items()]


def walk(root: Any, name: str, expand: Children = children) -> Iterator[tuple[str, Any]]:
    """Every object under `root` with its path, in order. A shared one is entered only once."""
    entered: dict[int, Any] = {}
    pending = [(name, root)]
    while pending:
        path, node = pending.pop()
        yield path, node
        if id(node) not in entered:
            entered[id(node)] = node
            pending.extend(reversed([(path + step, child) for step, child in expand(node)]))


def find(root: Any, wanted: Any, name: str) -> str:
    return next((path for path, node in walk(root, name) if node is wanted), f"a value inside {name}")
