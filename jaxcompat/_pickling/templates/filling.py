"""Fill a template from a file: plan every part, report all that does not fit, and then read."""

from __future__ import annotations

import collections
import enum
import functools
from collections.abc import Callable
from typing import Any

import jax

from jaxcompat._base import paths
from jaxcompat._jax.trees import Step
from jaxcompat._pickling.arrays.building import ArrayLoader
from jaxcompat._pickling.format.labels import TEXT_KEYS, Labelled
from jaxcompat._pickling.format.stubs import Stub
from jaxcompat._pickling.objects import data_classes
from jaxcompat._pickling.objects.default import DefaultMaker
from jaxcompat._pickling.templates import kinds, matching, nodes, requests
from jaxcompat._pickling.templates.matching import ABSENT, describe
from jaxcompat._pickling.templates.nodes import Node
from jaxcompat._pickling.templates.requests import Mismatch, Request
from jaxcompat._pickling.templates.unguided import Unguided

# Gives a part of the result, once the requests have been served.
Part = Callable[[], Any]


class Within(enum.Enum):
    """Where in the template a value is. That decides which keys a dict gets."""

    # The template's keys, so that it can leave out what it does not want.
    TREE = enum.auto()
    # The file's keys, which are part of the state.
    OBJECT = enum.auto()
    STATIC_FIELD = enum.auto()
    # Those of both. The field may be a library's own, which gains keys between its versions.
    PRIVATE_FIELD = enum.auto()


def fill(template: object, saved: object, arrays: ArrayLoader, maker: DefaultMaker) -> Any:
    """`saved` is the value of an `Inert`."""
    plan = _Plan(arrays, Unguided(arrays, maker))
    try:
        result = plan.part(template, saved, "", Within.TREE)
    except RecursionError:
        raise kinds.contains_itself("like") from None
    if plan.problems:
        raise ValueError("\n  ".join(["The file does not fit the template:", *plan.problems]))
    # A compressed file can only be read forwards.
    for request in sorted(plan.requests, key=lambda request: request.position):
        request.serve()
    return result()


class _Plan:
    def __init__(self, arrays: ArrayLoader, unguided: Unguided) -> None:
        self._arrays, self._unguided = arrays, unguided
        self.problems: list[str] = []
        self.requests: list[Request] = []
        # What is one object in the template, and gets the same saved values, is one object in the result.
        self._parts: dict[tuple[int, int], tuple[object, object, Part]] = {}
        self._built: dict[tuple[int, ...], tuple[object, object, object]] = {}
        self._entered: set[int] = set()

    def part(self, value: object, saved: object, path: str, within: Within, hint: str = "") -> Part:
        key = id(value), id(saved)
        if key not in self._parts:
            try:
                self._parts[key] = value, saved, self._plan(value, saved, path, within, hint)
            except Mismatch as mismatch:
                self.problems.append(paths.printable(f"like{path} {mismatch}"))
                return lambda: None
        return self._parts[key][2]

    def _plan(self, value: Any, saved: Any, path: str, within: Within, hint: str) -> Part:
        if (node := nodes.open_node(value)) is not None:
            if id(value) in self._entered:
                raise kinds.contains_itself(f"like{path}")
            self._entered.add(id(value))
            try:
                return self._node(node, saved, path, within, hint)
            finally:
                self._entered.remove(id(value))
        if value is None:
            is_kept = saved is ABSENT or saved is None or matching.is_only_code(saved)
            return (lambda: None) if is_kept else self._whole(saved, path)
        if not (kinds.is_leaf(value) or isinstance(value, enum.Enum)) and kinds.is_code(value):
            if matching.is_surely_data(saved):
                raise Mismatch(f"is a {type(value).__name__}, but the file has {describe(saved)}")
            return lambda: value
        if isinstance(value, jax.ShapeDtypeStruct) and matching.is_only_code(saved):
            return lambda: value  # the state itself held such a struct
        if saved is ABSENT:
            raise Mismatch(f"is not in the file{hint}")
        if isinstance(value, enum.Enum):
            member = matching.enum_member(type(value), saved)
            if member is None:
                raise Mismatch(f"is a {type(value).__name__}, but the file has none of its members there")
            return lambda: member
        if kinds.is_leaf(value) and not requests.is_taken_whole(value):
            return self._serving(requests.request(value, saved, path, self._arrays))
        if saved is None:
            raise Mismatch(f"is a {type(value).__name__}, but the file has None")
        return self._whole(saved, path, like=value)

    def _serving(self, request: Request) -> Part:
        self.requests.append(request)
        return lambda: request.result

    def _whole(self, saved: object, path: str, like: object = None) -> Part:
        """The saved value as it is. It must be of the class of `like`, if that is given."""

        def make() -> object:
            result = self._unguided.make(saved, path)
            if like is not None and type(result) is not type(like):
                raise ValueError(
                    f"like{path} is a {type(like).__name__}, but the file has {describe(saved)}."
                )
            return result

        return self._serving(Request(saved, make))

    def _node(self, node: Node, saved: Any, path: str, within: Within, hint: str) -> Part:
        source, kind = node.source, type(node.source)
        if node.by_position and matching.is_by_position(node, saved):
            node = nodes.open_level(source, node.by_position)
        if type(saved) is Stub and node.level is None and data_classes.has_own_state(kind):
            if self._unguided.allows(kind):
                return self._whole(saved, path, like=source)
            if node.kind == "object" and not node.is_declared:
                raise Mismatch(
                    f"is a {kind.__name__}, whose own code must read what it saved. Pass it in allow="
                )
        if saved is not ABSENT and not matching.is_container(saved):
            if node.kind != "object" or matching.is_surely_data(saved) or _holds(source, _is_state):
                raise Mismatch(f"is a {kind.__name__}, but the file has {describe(saved)}")
            return lambda: source
        if (
            node.kind == "mapping"
            and not node.children
            and saved is not ABSENT
            and matching.is_sequence(saved)
        ):
            raise Mismatch(f"is an empty {kind.__name__}, but the file has {describe(saved)}")
        if node.kind == "sequence" and saved is not ABSENT:
            items = matching.items(saved)
            if items is None and not node.attributes:
                raise Mismatch(f"is a {kind.__name__}, but the file has {describe(saved)}")
            if items is not None and len(items) != len(node.children):
                return self._of_another_length(node, items, saved, path)
        if node.kind == "object" and not node.is_declared and within is Within.TREE:
            within = Within.OBJECT
        return self._parts_of(node, saved, path, within, hint)

    def _of_another_length(self, node: Node, items: list[Any], saved: object, path: str) -> Part:
        """A history has grown since it was fresh. A list of layers has not, so there it is a mistake."""
        is_queue = type(node.source) is collections.deque
        if not is_queue and _holds(node.source, _is_array):
            raise Mismatch(f"has {len(node.children)} items, but the file has {len(items)}")
        whole = self._whole(items, path)
        if is_queue:
            longest = saved.maxlen if isinstance(saved, collections.deque) else None
            return lambda: collections.deque(whole(), longest)
        return lambda: node.rebuild([], whole(), node.attributes)

    def _parts_of(self, node: Node, saved: Any, path: str, within: Within, hint: str) -> Part:
        found = matching.match(node, saved)
        if saved is not ABSENT and any(value is ABSENT for value in found.children):
            hint = f" ({path or 'the top level'} there is {describe(saved)})"
        is_dict = node.kind == "mapping" and node.level is None and saved is not ABSENT
        counts = isinstance(node.source, (collections.Counter, collections.defaultdict))
        has_files_keys = is_dict and (within is not Within.TREE or counts)
        parts: dict[Step, Part] = {}
        for step, child, value in zip(node.steps, node.children, found.children):
            if value is ABSENT and is_dict and within is Within.PRIVATE_FIELD:
                parts[step] = _constant(child)
            elif value is not ABSENT or not has_files_keys or _holds(child, _is_array):
                parts[step] = self.part(child, value, f"{path}{step}", within, hint)
        extra: list[tuple[Part, Part]] = []
        if has_files_keys or (node.kind == "object" and not node.is_declared):
            if found.extra and type(saved) is Labelled and saved.label == TEXT_KEYS:
                raise Mismatch("lacks keys that the file has only the text of. Add them to the template")
            for key, value in found.extra.items():
                extra.append((self._whole(key, path), self._whole(value, path + paths.item_step(key))))
        elif node.kind == "object" and type(saved) in (Stub, Labelled):
            lost = [paths.short_repr(key) for key, value in found.extra.items() if matching.holds_data(value)]
            if lost and not any(value is ABSENT for value in found.children):
                raise Mismatch(f"has no place for the file's {', '.join(lost[:8])}")
        attributes = {
            name: self.part(item, value, f"{path}.{name}", _within_field(name))
            for (name, item), value in zip(node.attributes.items(), found.attributes)
            if value is not ABSENT
        }
        # The order of a dict's keys is state too, unless the template chooses them.
        is_ordered = has_files_keys or (is_dict and type(node.source) is collections.OrderedDict)

        def build() -> object:
            made = {step: part() for step, part in parts.items()}
            made |= {Step("key", key()): value() for key, value in extra}
            if is_ordered:
                made = matching.in_saved_order(made, node.steps, found)
            others = {**node.attributes, **{name: part() for name, part in attributes.items()}}
            return self._rebuilt(node, made, others, saved, within)

        return functools.cache(build)

    def _rebuilt(
        self, node: Node, made: dict[Step, Any], others: dict[str, Any], saved: object, within: Within
    ) -> object:
        values, before = [*made.values(), *others.values()], [*node.children, *node.attributes.values()]
        # JAX may compare a static field by identity, so one that has not changed stays the very same object.
        is_same = list(made) == node.steps and all(new is old for new, old in zip(values, before))
        is_static = within in (Within.STATIC_FIELD, Within.PRIVATE_FIELD)
        # So does an object without attributes, such as a sentinel.
        if is_same and (is_static or (node.kind == "object" and not values)):
            return node.source
        if isinstance(saved, collections.deque) and type(node.source) is collections.deque:
            return collections.deque(made.values(), saved.maxlen)
        key = id(node.source), *map(id, values), *(hash(step) for step in made)
        if key not in self._built:
            self._built[key] = node, values, node.rebuild(list(made), list(made.values()), others)
        return self._built[key][2]


def _within_field(name: str) -> Within:
    return Within.PRIVATE_FIELD if name.startswith("_") else Within.STATIC_FIELD


def _constant(value: object) -> Part:
    return lambda: value


def _is_array(leaf: object) -> bool:
    return kinds.is_leaf(leaf) and hasattr(leaf, "shape")


def _is_state(leaf: object) -> bool:
    return leaf is not None and (
        kinds.is_leaf(leaf) or isinstance(leaf, enum.Enum) or not kinds.is_code(leaf)
    )


def _holds(value: object, test: Callable[[object], bool]) -> bool:
    """Whether any leaf of a template's part passes the test."""
    pending, seen = [value], {}
    while pending:
        if id(value := pending.pop()) not in seen:
            seen[id(value)] = value
            node = nodes.open_node(value)
            if node is None and test(value):
                return True
            pending += () if node is None else node.children
    return False
