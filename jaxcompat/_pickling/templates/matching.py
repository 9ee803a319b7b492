"""Find, among what a file holds, the counterpart of each child of a template's node."""

from __future__ import annotations

import collections
import dataclasses
import enum
from typing import Any, NamedTuple

import numpy as np

from jaxcompat._base import paths
from jaxcompat._jax.trees import Level, Step
from jaxcompat._pickling.format import inert, labels, stubs
from jaxcompat._pickling.format.labels import Labelled, unlabelled
from jaxcompat._pickling.format.stored import Stored, StoredNumPy
from jaxcompat._pickling.format.stubs import Name, Stub
from jaxcompat._pickling.objects import data_classes
from jaxcompat._pickling.templates import kinds
from jaxcompat._pickling.templates.nodes import Node

ABSENT: Any = object()
# How far inside a node's pickled form its children are looked for.
_LONGEST_ROUTE = 4
_SEQUENCES = (list, tuple, collections.deque)
Route = tuple[object, ...]


class Match(NamedTuple):
    """What a file has for each child and attribute of a node, or ABSENT, and what else it has there."""

    children: list[Any]
    attributes: list[Any]
    extra: dict[Any, Any]
    # For each child and then each extra value, its place among the file's keys.
    order: list[int]


def match(node: Node, saved: Any) -> Match:
    members, source = _members(saved), node.source
    own = _own_keys(saved)
    fields = source._fields if data_classes.is_named_tuple(type(source)) else None
    is_same_class = type(saved) is Stub and saved.stub_name.split(".")[-1] == type(source).__name__
    if fields is not None and not any(type(key) is str for key in own):
        # Stock pickle saves a named tuple as its values alone.
        values = saved.stub_args if is_same_class else saved if type(saved) is tuple else None
        if values is not None and len(values) == len(fields):
            own = members = dict(zip(fields, values))
    if type(saved) is Stub and node.kind == "sequence":
        own = dict(enumerate(items(saved) or ()))
        members = {**members, **own}
    if type(saved) is Stub and type(saved.stub_state) is list and dataclasses.is_dataclass(source):
        # It saves a frozen dataclass with slots in the same way.
        names = [field.name for field in dataclasses.fields(source)]
        if is_same_class and len(names) == len(saved.stub_state):
            own = members = dict(zip(names, saved.stub_state))
    keys = [_key_for(step, members) for step in node.steps]
    found = [members.get(key, ABSENT) for key in keys]
    if type(saved) is Stub and fields is None and node.level is not None:
        # A position in the tree need not be one in the pickle, and an attribute may have another name there.
        unsure = [step.kind == "position" or value is ABSENT for step, value in zip(node.steps, found)]
        routes = _routes(node.level) if is_same_class and any(unsure) else {}
        for index in (index for index, is_unsure in enumerate(unsure) if is_unsure):
            found[index] = _follow(saved, routes[index]) if index in routes else ABSENT
            keys[index] = routes[index][0] if routes.get(index) else ABSENT
    used = {*keys, *node.attributes}
    extra = {key: value for key, value in own.items() if key not in used}
    if node.kind == "object":  # a function that it lacks is no state
        extra = {key: value for key, value in extra.items() if not is_only_code(value)}
    places = {key: place for place, key in enumerate(own)}
    # A key of a mapping may have the name of one of its attributes.
    named = saved.stub_attributes if type(saved) is Stub and node.kind == "mapping" else members
    attributes = [named.get(name, ABSENT) for name in node.attributes]
    order = [places.get(key, -1) for key in (*keys, *extra)]
    return Match(found, attributes, extra, order)


def in_saved_order(made: dict[Step, Any], steps: list[Step], found: Match) -> dict[Step, Any]:
    """`made` has some of the node's steps, and then one for each extra value."""
    places, later = dict(zip(steps, found.order)), iter(found.order[len(steps) :])
    ranks = {step: places[step] if step in places else next(later) for step in made}
    return {step: made[step] for step in sorted(made, key=ranks.__getitem__)}


def _members(saved: Any) -> dict[Any, Any]:
    """All that can be asked of a saved value by name, key or position."""
    saved = unlabelled(saved)
    if type(saved) is Stub:
        return stubs.members(saved)
    if type(saved) in _SEQUENCES:
        return dict(enumerate(saved))
    return saved if isinstance(saved, dict) else {}


def _own_keys(saved: Any) -> dict[Any, Any]:
    """Like `_members`, with each value under one key only."""
    if type(saved) is not Stub:
        return _members(saved)
    is_mapping = any(step.kind == "key" for step, _ in stubs.parts(saved))
    parts = stubs.parts(saved) if saved.stub_keywords is not None else stubs.contents(saved)
    return {step.key: value for step, value in parts if step.kind == "key" or not is_mapping}


def items(saved: Any) -> list[Any] | None:
    """The values of a saved sequence, or None if it is something else."""
    saved = unlabelled(saved)
    if type(saved) in _SEQUENCES:
        return list(saved)
    if type(saved) is Stub:
        arguments = stubs.tuple_values(saved)
        if stubs.field_names(saved):
            return list(arguments)
        if len(arguments) == 1 and type(arguments[0]) in _SEQUENCES:
            return [*arguments[0], *saved.stub_items]  # a subclass of tuple or list
        if saved.stub_items or (saved.stub_keywords is not None and not stubs.parts(saved)[len(arguments) :]):
            return [*arguments, *saved.stub_items]
        if not _own_keys(saved) or any(step.kind != "key" for step, _ in stubs.contents(saved)):
            return None
    members = _own_keys(saved)
    # flax's state dicts, like many flat formats, spell an index as text.
    keys = [index if index in members else str(index) for index in range(len(members))]
    return [members[key] for key in keys] if all(key in members for key in keys) else None


def is_container(saved: object) -> bool:
    saved = unlabelled(saved)
    return type(saved) in (*_SEQUENCES, Stub) or isinstance(saved, dict)


def is_sequence(saved: object) -> bool:
    return type(unlabelled(saved)) in _SEQUENCES


def is_by_position(node: Node, saved: object) -> bool:
    """Whether a file has the unnamed children of a pytree as JAX lists them, and not as its attributes."""
    if type(saved) is Stub:
        return data_classes.has_own_state(type(node.source))
    return type(saved) is not Labelled and is_container(saved) and items(saved) is not None


def _key_for(step: Step, members: dict[Any, Any]) -> object:
    for key in (step.key, kinds.plain_key(step.key), str(step.key) if type(step.key) is int else ABSENT):
        if key in members:
            return key
    if isinstance(step.key, enum.Enum):
        named = (key for key in members if type(key) is Stub)
        return next((key for key in named if enum_member(type(step.key), key) is step.key), ABSENT)
    return ABSENT


def enum_member(cls: Any, saved: Any) -> enum.Enum | None:
    """A member is saved with its name or with its value."""
    if type(saved) is Labelled and saved.label.rpartition(".")[2].rpartition(":")[2] == cls.__name__:
        value, is_name = saved.value, not issubclass(cls, enum.Flag)
    elif type(saved) is Stub and saved.stub_args and saved.stub_name.split(".")[-1] == cls.__name__:
        value, is_name = saved.stub_args[-1], len(saved.stub_args) == 2
    else:
        return None
    try:
        return (
            cls._member_map_.get(value) if is_name and type(value) is str else data_classes.member(cls, value)
        )
    except ValueError:
        return None


def _is_code(saved: object) -> bool:
    if type(saved) is not Stub:
        return isinstance(saved, (Name, type)) or (type(saved) is Labelled and saved.label == labels.CODE)
    function = saved.stub_class
    if not isinstance(function, Name) or stubs.is_member_by_name(saved):
        return False
    package = function.module.partition(".")[0]
    if package in ("jax", "jaxlib", "functools"):
        # A jitted function or a sharding, unlike a sparse array or a ref, has no arrays right inside.
        inside = paths.walk(saved, "", lambda value: () if _is_by_value(value) else inert.children(value))
        return not any(type(value) in (Stored, StoredNumPy) for _, value in inside)
    return _is_by_value(saved) or package in ("builtins", "logging") or function.name == "MethodType"


def _is_by_value(saved: object) -> bool:
    """Whether it is a function or class that cloudpickle or dill saved with its code."""
    function = saved.stub_class if type(saved) is Stub else None
    return isinstance(function, Name) and function.module.startswith(("cloudpickle.", "dill."))


def _leaves(saved: object) -> list[object]:
    def children(value: object) -> Any:
        return () if _is_code(value) else inert.children(value)

    found = (value for _, value in paths.walk(saved, "", children))
    return [value for value in found if _is_code(value) or not is_container(value)]


def holds_data(saved: object) -> bool:
    return any(value is not None and not _is_code(value) for value in _leaves(saved))


def is_only_code(saved: object) -> bool:
    """Whether it is a function, or holds some and nothing else, as an optax optimizer does."""
    top = unlabelled(saved)
    if not _is_code(saved) and not (type(top) is Stub or (type(saved) is Labelled and type(top) is dict)):
        return False
    leaves = _leaves(saved)
    return any(map(_is_code, leaves)) and all(value is None or _is_code(value) for value in leaves)


def is_surely_data(saved: object) -> bool:
    """Whether a template's function would hide saved state. The template chooses devices and dtypes."""
    if type(saved) is Stub:
        return any(type(value) in (Stored, StoredNumPy) for value in _leaves(saved))
    if type(saved) is Labelled and not is_container(saved):
        return saved.label != labels.CODE
    is_value = type(saved) in (*kinds.NUMBERS, *kinds.TEXT, *kinds.WHOLE, Stored, StoredNumPy) or isinstance(
        saved, np.generic
    )
    return is_value or (is_container(saved) and holds_data(saved))


def _routes(level: Level) -> dict[int, Route]:
    """Where the template's own class puts each child when it is pickled, found with markers for children."""
    markers = [object() for _ in level.children]
    places = {id(marker): index for index, marker in enumerate(markers)}
    found: dict[int, Route] = {}
    try:
        pending: list[tuple[Route, object]] = [((), level.rebuild(markers))]
    except Exception:  # a class may check its children in any way
        return found
    for route, value in pending:
        if id(value) in places:
            found.setdefault(places[id(value)], route)
        elif len(route) < _LONGEST_ROUTE and len(found) < len(markers):
            pending += [((*route, key), part) for key, part in _pickled_parts(value).items()]
    return found


def _pickled_parts(value: Any) -> dict[Any, Any]:
    if type(value) in (dict, list, tuple, collections.OrderedDict):
        return _members(value)
    try:
        reduced: Any = (*value.__reduce_ex__(4), None, None, None)
        function, arguments, state, items, entries = reduced[:5]
        name = getattr(function, "__name__", "")
        if name == "__newobj_ex__":
            stub = Stub(*arguments)
        else:
            stub = (
                Stub(arguments[0], arguments[1:], {}) if name == "__newobj__" else Stub(function, arguments)
            )
        stub.stub_state, stub.stub_items, stub.stub_entries = state, list(items or ()), list(entries or ())
    except Exception:  # what cannot be pickled leads to no child
        return {}
    return {} if type(value) in (str, bytes, int, float) else stubs.members(stub)


def _follow(saved: object, route: Route) -> Any:
    for key in route:
        saved = _members(saved).get(key, ABSENT)
    return saved


def describe(saved: object) -> str:
    """What a file has at some path, for an error."""
    if isinstance(saved, (Stored, StoredNumPy, np.ndarray)):
        return "an array"
    kind = saved.stub_name if isinstance(saved, Stub) else type(saved).__name__
    if type(saved) is Labelled:
        kind = paths.printable(saved.label[:200].removesuffix(labels.IN_PART).replace(":", "."))
    keys = (
        [step.key for step, _ in stubs.contents(saved)] if isinstance(saved, Stub) else list(_members(saved))
    )
    if not keys:
        return "None" if saved is None else f"a {kind}"
    shown = ", ".join(paths.shortened(paths.short_repr(key), 40) for key in keys[:8])
    return f"a {kind} with {shown}{', ...' if len(keys) > 8 else ''}"
