"""A file's contents with its arrays left in the file, and paths through them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxcompat._base import paths
from jaxcompat._pickling import stubs
from jaxcompat._pickling.stored import Placed, Stored, StoredNumPy
from jaxcompat._pickling.stubs import Name, Stub


class Inert(NamedTuple):
    """What `InertReader` read. It is good for as long as its source is open."""

    value: Any
    # The calls that pickle would make only for their effect.
    dropped_calls: list[Stub]
    # The classes and functions that a load would import.
    names: list[str]

    def walk(self, name: str = "") -> Iterator[tuple[str, Any]]:
        return paths.walk(self.value, name, children)


def children(node: Any) -> Iterable[tuple[str, object]]:
    if isinstance(node, Stub):
        return [(str(step), value) for step, value in stubs.contents(node)]
    if type(node) is np.ndarray and node.dtype.kind == "O":
        return [(f"[{index}]", value) for index, value in enumerate(node.flat)]
    if isinstance(node, (Stored, StoredNumPy, Placed, Name, str, int, float, bytes)):
        return ()
    extras = paths.attributes(node).items() if isinstance(node, dict) else ()
    return [*paths.children(node), *((paths.attribute_step(name), value) for name, value in extras)]
