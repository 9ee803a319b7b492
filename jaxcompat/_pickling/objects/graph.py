"""Measure what a load has made, without recursion and entering a shared value once."""

from __future__ import annotations

import collections
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxcompat._pickling.format import stubs
from jaxcompat._pickling.format.labels import FieldValues, Labelled
from jaxcompat._pickling.format.stubs import Stub

_ATOMS = frozenset({int, float, str, bytes, bool, type(None)})
FREED_BY_RECURSION = (collections.deque, collections.defaultdict, np.ndarray)
_DICTS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter, FieldValues)
_HUGE = 2**62


class Extent(NamedTuple):
    depth: int
    # How many values there are, counting a shared one for each path to it.
    size: int
    # How many containers of the kinds in FREED_BY_RECURSION contain themselves.
    self_containing: int


def survey(roots: list[Any], held: Mapping[int, list[Any]] | None = None) -> Extent:
    """Also tells each stub which of its values contain it. `held` has, by id, what was put into instances."""
    # By id: the depth and size, or None while the walk is inside it.
    found: dict[int, tuple[int, int] | None] = {}
    self_containing: set[int] = set()
    total_depth = total_size = 0
    roots = list(roots)
    while roots:
        # Each frame has a node, the parts of it that are left, and its depth and size so far.
        stack: list[list[Any]] = [[None, [roots.pop()], 0, 0]]
        while stack[-1][1] or len(stack) > 1:
            frame = stack[-1]
            if not frame[1]:
                found[id(frame[0])] = frame[2] + 1, min(frame[3], _HUGE)
                stack.pop()
                continue
            node = frame[1][-1]
            if id(node) not in found:
                parts = _parts(node, held or {}, roots)
                found[id(node)] = None if parts else (0, 0)
                if parts:
                    stack.append([node, [part for part in parts if type(part) not in _ATOMS], 0, len(parts)])
                    continue
            frame[1].pop()
            if (extent := found[id(node)]) is not None:
                frame[2], frame[3] = max(frame[2], extent[0]), frame[3] + extent[1]
            elif type(frame[0]) is Stub:
                frame[0].stub_ancestors[id(node)] = node
            elif type(node) in FREED_BY_RECURSION:
                self_containing.add(id(node))
        total_depth, total_size = max(total_depth, stack[0][2]), total_size + stack[0][3]
    return Extent(total_depth, total_size, len(self_containing))


def _parts(node: Any, held: Mapping[int, list[Any]], roots: list[Any]) -> Collection[Any]:
    """What a node holds. What is no part of it as a pytree goes to `roots`."""
    if type(node) is Stub:
        roots += [node.stub_class, node.stub_setter, *(key for key, _ in node.stub_entries)]
        values = [value for _, value in stubs.parts(node)]
        if node.stub_setter is None:
            return values
        roots += values
        return ()
    if id(node) in held:
        return held[id(node)]
    kind = type(node)
    if kind is Labelled:
        return [node.value]
    if kind in _DICTS:
        return [*node, *node.values(), *getattr(node, "__dict__", {}).values()]
    if kind in (list, tuple, set, frozenset, collections.deque):
        return list(node)
    return list(node.flat) if kind is np.ndarray and node.dtype.kind == "O" else ()
