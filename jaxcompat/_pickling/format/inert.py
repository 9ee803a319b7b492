"""A file's contents with its arrays left in the file, and paths through them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxcompat._base import paths
from jaxcompat._base.errors import listing
from jaxcompat._pickling.format import stubs
from jaxcompat._pickling.format.labels import unlabelled
from jaxcompat._pickling.format.stored import Placed, Stored, StoredNumPy
from jaxcompat._pickling.format.stubs import Name, Stub


class Inert(NamedTuple):
    """A pickle with stubs for its objects. It is good for as long as its source is open."""

    value: Any
    # The calls that pickle would make only for their effect.
    dropped_calls: list[Stub]
    # The classes and functions that a load would import.
    names: list[str]
    made_stubs: list[Stub]

    def walk(self, name: str = "") -> Iterator[tuple[str, Any]]:
        return ((path, unlabelled(node)) for path, node in paths.walk(self.value, name, children))


def children(node: Any) -> Iterable[tuple[str, object]]:
    node = unlabelled(node)
    if isinstance(node, Stub):
        return [(str(step), value) for step, value in stubs.contents(node)]
    if type(node) is np.ndarray and node.dtype.kind == "O":
        return [(f"[{index}]", value) for index, value in enumerate(node.flat)]
    if isinstance(node, (Stored, StoredNumPy, Placed, Name, str, int, float, bytes)):
        return ()
    extras = paths.attributes(node).items() if isinstance(node, dict) else ()
    return [*paths.children(node), *((paths.attribute_step(name), value) for name, value in extras)]


def unread_arrays(made: Iterable[Stub]) -> list[str]:
    """The names of the stubs that seem to hold array data: raw bytes beside a dtype, or torch's storage."""
    found: dict[str, None] = {}
    for stub in made:
        state = stub.stub_state
        inner = state.values() if type(state) is dict else state if type(state) is tuple else (state,)
        values = [*stub.stub_args[:16], *itertools.islice(inner, 16)]
        values += [part for value in values if type(value) is tuple for part in value[:16]]
        has_bytes = any(type(value) in (bytes, bytearray) and len(value) > 1 for value in values)
        if has_bytes and (any(map(_is_dtype, values)) or stub.stub_name.startswith("torch.storage.")):
            found[stub.stub_name] = None
    return list(found)


def _is_dtype(value: object) -> bool:
    if type(value) is Stub:
        return value.stub_class is np.dtype or value.stub_name.lower().endswith("dtype")
    return issubclass(type(value), np.dtype)


def describe_unread(names: list[str]) -> str:
    return (
        f"The data has array values in a form that jaxcompat does not know, inside {listing(names)}. They "
        "stay raw bytes. Load it with the library that wrote it."
    )
