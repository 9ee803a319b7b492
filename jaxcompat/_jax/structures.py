"""Tree structures and `ShapeDtypeStruct`s, from the state that any JAX release pickled for them."""

from __future__ import annotations

from typing import Any

import jax

from jaxcompat._jax.probe import find

PyTreeDef: Any = type(jax.tree_util.tree_structure(0))
ShapeDtypeStruct: Any = jax.ShapeDtypeStruct
CAN_UNPICKLE_TREES = hasattr(PyTreeDef, "__setstate__")
# Since 0.4.14 a structure's state is a registry and its nodes. Before, it was the nodes.
_REGISTRY = find("jax._src.tree_util:default_registry")
LEAF, NONE, TUPLE, NAMED_TUPLE, LIST, DICT, CUSTOM = range(7)
_is_tree_node = find("jax.tree_util:is_tree_node") or find("jax._src.tree_util:_registry").__contains__


def is_pytree_class(cls: type) -> bool:
    """Whether a class is registered as a pytree node. None of its code runs."""
    return bool(_is_tree_node(cls))


def tree_nodes(state: Any) -> Any:
    """The nodes in post-order, each as (kind, arity, data, custom class, leaves below, nodes below)."""
    return state[1] if type(state) is tuple else state


def tree_state(state: Any) -> Any:
    """The state of a pickled PyTreeDef, as this JAX takes it."""
    if _REGISTRY is None:
        return tree_nodes(state)
    has_registry = type(state) is tuple and type(state[0]) is type(_REGISTRY)
    return state if has_registry else (_REGISTRY, tree_nodes(state))


def is_sound_tree(nodes: object) -> bool:
    """Whether the counts and data of the nodes agree. jaxlib trusts them when it indexes memory."""
    if type(nodes) is not list:
        return False
    below: list[tuple[int, int]] = []
    for node in nodes:
        if type(node) is not tuple or len(node) != 6:
            return False
        kind, arity, data, cls, leaves, size = node
        if {type(kind), type(arity), type(leaves), type(size)} != {int} or not 0 <= arity <= len(below):
            return False
        children = [below.pop() for _ in range(arity)]
        below.append((sum(child[0] for child in children) + (kind == LEAF), sum(c[1] for c in children) + 1))
        if below[-1] != (leaves, size) or not _fits(kind, arity, data, cls):
            return False
    return len(below) == 1


def _fits(kind: int, arity: int, data: object, cls: object) -> bool:
    if kind == CUSTOM:
        return isinstance(cls, type)
    if kind == NAMED_TUPLE:
        return cls is None and isinstance(data, type) and issubclass(data, tuple)
    if kind == DICT:
        return cls is None and type(data) is list and len(data) == arity
    return cls is None and data is None and (kind in (TUPLE, LIST) or (kind in (LEAF, NONE) and not arity))


def struct_fields(state: Any) -> dict[str, Any]:
    """The attributes in the state of a pickled ShapeDtypeStruct."""
    fields: dict[str, Any] = state[1] if type(state) is tuple else state
    return fields


def set_struct_state(struct: Any, state: Any) -> None:
    """Fills a new ShapeDtypeStruct. Its private fields change with most releases."""
    fields = struct_fields(state)
    slots = {name for name in getattr(ShapeDtypeStruct, "__slots__", ()) if not name.startswith("__")}
    if fields.keys() >= slots and (hasattr(struct, "__dict__") or fields.keys() == slots):
        own = state[0] if type(state) is tuple else None  # a subclass may have attributes too
        for name, value in {**(own or {}), **fields}.items():
            object.__setattr__(struct, name, value)
        return
    options = {
        "sharding": fields.get("sharding", fields.get("_sharding")),
        "weak_type": fields.get("weak_type"),
    }
    known = {name: value for name, value in options.items() if value and hasattr(ShapeDtypeStruct, name)}
    struct.__init__(fields["shape"], fields["dtype"], **known)
