"""Find, among what a file holds, the counterpart of each child of a template's node."""

from __future__ import annotations

import collections
import enum
from typing import Any

import numpy as np

from jaxcompat._base import paths
from jaxcompat._jax.trees import Level, Step
from jaxcompat._pickling import stubs
from jaxcompat._pickling.stored import Stored, StoredNumPy
from jaxcompat._pickling.stubs import Stub, name_of
from jaxcompat._pickling.templates.leaves import plain_key

ABSENT: Any = object()
# How far inside a node's pickled form its children are looked for.
_LONGEST_ROUTE = 4
Route = tuple[object, ...]


def counterparts(node: object, level: Level, saved: object) -> list[Any]:
    """For each step of `level`, what `saved` has there, or ABSENT."""
    members = _members(saved)
    is_same_class = isinstance(saved, Stub) and saved.stub_name.split(".")[-1] == type(node).__name__
    fields = getattr(node, "_fields", None) if isinstance(node, tuple) else None
    if fields is not None and not any(field in members for field in fields):
        # A named tuple is pickled as its values alone.
        values = saved.stub_args if isinstance(saved, Stub) else saved
        if (is_same_class or type(saved) is tuple) and len(values) == len(fields):  # type: ignore[arg-type]
            members = dict(zip(fields, values))  # type: ignore[call-overload]
    found = [_member(members, step) for step in level.steps]
    if not isinstance(saved, Stub) or fields is not None:
        return found
    # A position in the tree need not be one in the pickle, and an attribute may be stored under another name.
    unsure = [step.kind == "position" or value is ABSENT for step, value in zip(level.steps, found)]
    routes = _routes(level) if is_same_class and any(unsure) else {}
    return [
        (_follow(saved, routes[index]) if index in routes else ABSENT) if is_unsure else value
        for index, (value, is_unsure) in enumerate(zip(found, unsure))
    ]


def _members(saved: Any) -> dict[Any, Any]:
    if isinstance(saved, Stub):
        return stubs.members(saved)
    if isinstance(saved, (list, tuple, collections.deque)):
        return dict(enumerate(saved))
    return saved if isinstance(saved, dict) else {}


def _member(members: dict[Any, Any], step: Step) -> Any:
    # flax's state dicts, like many flat formats, spell an index as text.
    for key in (step.key, plain_key(step.key), str(step.key) if type(step.key) is int else ABSENT):
        if key in members:
            return members[key]
    if isinstance(step.key, enum.Enum):
        # Pickle saves a member as its class with its value, or in Python 3.11 with its name.
        spellings = [(name_of(type(step.key)), step.key.value), (name_of(type(step.key)), step.key.name)]
        for key, value in members.items():
            if isinstance(key, Stub) and key.stub_args:
                owner = name_of(key.stub_args[0]) if len(key.stub_args) == 2 else key.stub_name
                if type(key.stub_args[-1]) in (int, str) and (owner, key.stub_args[-1]) in spellings:
                    return value
    return ABSENT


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
    keys = (
        [step.key for step, _ in stubs.contents(saved)] if isinstance(saved, Stub) else list(_members(saved))
    )
    if not keys:
        return "None" if saved is None else f"a {kind}"
    shown = ", ".join(paths.shortened(paths.short_repr(key), 40) for key in keys[:8])
    return f"a {kind} with {shown}{', ...' if len(keys) > 8 else ''}"
