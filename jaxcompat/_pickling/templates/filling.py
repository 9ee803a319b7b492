"""Fill a template from a file: plan every leaf, report all that does not fit, and then read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaxcompat._base import paths
from jaxcompat._pickling.restoring import Restorer
from jaxcompat._pickling.templates import leaves, matching, requests
from jaxcompat._pickling.templates.matching import ABSENT
from jaxcompat._pickling.templates.requests import Mismatch, Request

# Gives a part of the result, once the requests have been served.
Part = Callable[[], Any]


def fill(template: object, saved: object, restorer: Restorer) -> Any:
    """`saved` is what `InertReader` read."""
    plan = _Plan(restorer)
    try:
        result = plan.part(template, saved, "")
    except RecursionError:
        raise leaves.too_deep("like") from None
    if plan.problems:
        raise ValueError("\n  ".join(["The file does not fit the template:", *plan.problems]))
    if plan.passed_over:
        leaves.warn_passed_over(plan.passed_over, "loaded")
    # A compressed file can only be read forwards.
    for request in sorted(plan.requests.values(), key=lambda request: request.position):
        request.serve()
    return result()


class _Plan:
    def __init__(self, restorer: Restorer) -> None:
        self._restorer = restorer
        self.problems: list[str] = []
        self.passed_over: list[str] = []
        # What is one object in the template, and gets one saved value, is one object in the result.
        self.requests: dict[tuple[int, int], Request] = {}
        self._built: dict[tuple[int, ...], tuple[object, object, object]] = {}

    def part(self, node: object, saved: object, path: str, hint: str = "") -> Part:
        level = leaves.open_level(node)
        if level is None:
            return self._leaf(node, saved, path, hint)
        found = matching.counterparts(node, level, saved)
        if saved is not ABSENT and any(value is ABSENT for value in found):
            hint = f" ({path or 'the top level'} there is {matching.describe(saved)})"
        parts = [
            self.part(child, value, f"{path}{step}", hint)
            for step, child, value in zip(level.steps, level.children, found)
        ]

        def build() -> object:
            children = [part() for part in parts]
            key = id(node), *map(id, children)
            if key not in self._built:
                self._built[key] = node, children, level.rebuild(children)
            return self._built[key][2]

        return build

    def _leaf(self, leaf: object, saved: object, path: str, hint: str) -> Part:
        # A tree that was filtered before it was saved has None for its numbers.
        if not requests.is_wanted(leaf) or (saved is None and leaves.is_number_or_text(leaf)):
            if leaves.holds_arrays(leaf):
                self.passed_over.append(f"like{path}")
            return lambda: leaf
        key = id(leaf), id(saved)
        try:
            if saved is ABSENT:
                raise Mismatch(f"is not in the file{hint}")
            if key not in self.requests:
                self.requests[key] = requests.request(leaf, saved, path, self._restorer)
        except Mismatch as mismatch:
            self.problems.append(paths.printable(f"like{path} {mismatch}"))
        return lambda: self.requests[key].result
