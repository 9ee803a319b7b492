"""Find the first difference between two trees, and say where it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any, Union

import numpy as np

from jaxcompat._arrays import blocks, classes, nodes, objects
from jaxcompat._arrays.holders import holds
from jaxcompat._arrays.leaves import ALL_ARRAYS, JAX_TYPES
from jaxcompat._base.errors import listing
from jaxcompat._jax import Tracer, era, keys, literals, refs
from jaxcompat._jax.types import Array, HostArray


def require(condition: bool, message: str) -> None:
    # Not `assert`, which python -O removes.
    if not condition:
        raise AssertionError(message)


class _PartsNode:
    """An object that JAX takes for a leaf, opened as `jaxcompat.copy` opens it."""

    def __init__(self, parts: objects.Parts) -> None:
        self.steps, self.children = parts.steps, [*parts.arguments, *parts.contents]


Node = Union[nodes.Node, _PartsNode]


def open_for_reading(value: object) -> Node | None:
    """Like `open_node`, but an object that `==` cannot compare is opened too."""
    if isinstance(value, ALL_ARRAYS):
        return None
    node = nodes.open_node(value)
    if node is not None or classes.is_shared(value):
        return node
    if type(value).__eq__ not in (object.__eq__, MethodType.__eq__) and not holds(value, ALL_ARRAYS):
        return None
    if nodes.is_only_attributes(type(value)):
        return nodes.RecordNode(value)
    base = classes.builtin_base(type(value))
    if base in (set, frozenset):  # two sets have no common order in which to pair their members
        return None
    try:
        parts = objects.open_builtin(value, base, False) if base else objects.open_wrapper(value)
        return _PartsNode(parts or objects.Reduced(value))
    except TypeError:  # such as a lock
        return None


def named_children(node: Node) -> dict[str, object]:
    return dict(zip(node.steps(), node.children))


def require_checkable(leaf: Any, path: str) -> None:
    """Refuses a leaf whose arrays cannot be read, so that it does not pass unchecked."""
    require(not isinstance(leaf, Tracer), f"The {path} is a tracer, which has no value to check")
    require(not (type(leaf) in JAX_TYPES and leaf.is_deleted()), f"The {path} has been deleted, or donated")
    require(
        isinstance(leaf, ALL_ARRAYS) or not holds(leaf, ALL_ARRAYS),
        f"The {path} is a {type(leaf).__name__} with arrays that cannot be checked. Pass them in a dict",
    )


def paired_leaves(result: object, source: object) -> Iterator[tuple[str, object, object]]:
    """Each path with the leaf of both trees there. Raises AssertionError where the structures differ."""
    # Holding the pairs keeps their ids from being used again.
    entered: dict[tuple[int, int], object] = {}
    pending = [("result", result, source)]
    while pending:
        path, actual, wanted = pending.pop()
        actual, wanted = (literals.unwrap(x) if type(x) in literals.TYPES else x for x in (actual, wanted))
        has, should = _class_of(actual), _class_of(wanted)
        require(has is should, f"The {path} is a {_title(has)}, but should be a {_title(should)}")
        is_shared = actual is wanted and not holds(wanted, ALL_ARRAYS)
        found, expected = open_for_reading(actual), open_for_reading(wanted)
        if (
            found is None
            or expected is None
            or (is_shared and isinstance(expected, (nodes.RecordNode, _PartsNode)))
        ):
            yield path, actual, wanted
        elif (id(actual), id(wanted)) not in entered:
            entered[id(actual), id(wanted)] = actual, wanted
            pending.extend(reversed(_paired_children(path, found, expected)))


def _paired_children(path: str, found: Node, expected: Node) -> list[tuple[str, object, object]]:
    has, should = named_children(found), named_children(expected)
    missing = [path + step for step in should if step not in has]
    require(not missing, f"There is no {listing(missing)}, but the source has that")
    spare = [path + step for step in has if step not in should]
    require(not spare, f"There is {listing(spare)}, but the source lacks that")
    if isinstance(found, nodes.PytreeNode) and isinstance(expected, nodes.PytreeNode):
        require(found.structure == expected.structure, f"The {path} has other static data than the source")
    return [(path + step, has[step], child) for step, child in should.items()]


def _class_of(value: object) -> type:
    return JAX_TYPES[0] if type(value) in JAX_TYPES else type(value)


def _title(kind: type) -> str:
    return "JAX array" if kind in JAX_TYPES else kind.__name__


def compare_leaves(path: str, actual: Any, wanted: Any) -> None:
    """Raises AssertionError unless two leaves of one class are the same."""
    require_checkable(actual, path)
    require_checkable(wanted, path.replace("result", "source", 1))
    if type(wanted) in refs.TYPES:
        _compare_arrays(path, actual[...], wanted[...])
    elif type(wanted) in JAX_TYPES:
        _compare_arrays(path, actual, wanted)
    elif isinstance(wanted, (np.ndarray, np.generic, float, complex)):
        _compare_properties(path, np.asarray(actual), np.asarray(wanted), _HOST_PROPERTIES)
        _compare_values(f"mask of {path}", np.ma.getmaskarray(actual), np.ma.getmaskarray(wanted))
        _compare_values(path, np.asarray(actual), np.asarray(wanted))
    elif actual is not wanted:
        equal = actual == wanted
        # Another library's array answers with one truth for each element.
        if not (equal.all() if hasattr(equal, "all") else equal):
            raise AssertionError(f"The {path} is {actual!r:.200}, but should be {wanted!r:.200}")


def _bounds_by_device(array: Array) -> dict[str, object]:
    data = keys.unwrap(array)
    return {
        f"{device.platform}:{device.id}": blocks.bounds(index, data.shape) if data.size else ()
        for device, index, _ in era.shards(data)
    }


_Properties = dict[str, Callable[[Any], object]]
_HOST_PROPERTIES: _Properties = {"shape": lambda array: array.shape, "dtype": lambda array: array.dtype}
_PROPERTIES: _Properties = {
    **_HOST_PROPERTIES,
    "weak type": lambda array: getattr(array.aval, "weak_type", False),
    "devices": lambda array: sorted(_bounds_by_device(array)),
    "shard on each device": _bounds_by_device,
    "memory kind": lambda array: getattr(era.sharding_of(keys.unwrap(array)), "memory_kind", None),
    "sharding": era.sharding_of,
    "committedness": lambda array: era.is_committed(keys.unwrap(array)),
}


def _compare_properties(path: str, actual: object, wanted: object, properties: _Properties) -> None:
    for title, get in properties.items():
        has, should = get(actual), get(wanted)
        if has != should:
            raise AssertionError(f"The {title} of {path} is {has!s:.200}, but should be {should!s:.200}")


def _compare_arrays(path: str, actual: Array, wanted: Array) -> None:
    _compare_properties(path, actual, wanted, _PROPERTIES)
    data = keys.unwrap(wanted)
    found, expected = read_shards(actual), read_shards(wanted)
    differences = []
    for device, index, _ in era.shards(data) if data.size else ():
        offset, shape = blocks.bounds(index, data.shape)
        has, should = found[device].reshape(shape), expected[device].reshape(shape)
        if (local := _first_difference(has, should)) is not None:
            differences.append((tuple(map(sum, zip(offset, local))), has[local], should[local]))
    if differences:
        raise _differs(path, *min(differences, key=lambda difference: difference[0]))


def read_shards(array: Array) -> dict[object, HostArray]:
    """What each device holds now, whatever JAX has cached on the host."""
    shards = era.shards(keys.unwrap(array)) if array.size else []
    values = era.read([buffer for _, _, buffer in shards])
    # Copies, since a view would keep the buffer from being freed or donated.
    return {device: value.copy() for (device, _, _), value in zip(shards, values)}


def _compare_values(path: str, actual: HostArray, wanted: HostArray) -> None:
    if wanted.dtype.hasobject:
        for inner, has, should in paired_leaves(actual.tolist(), wanted.tolist()):
            compare_leaves(inner.replace("result", path, 1), has, should)
    elif (index := _first_difference(actual, wanted)) is not None:
        raise _differs(path, index, actual[index], wanted[index])


def _first_difference(actual: HostArray, wanted: HostArray) -> tuple[int, ...] | None:
    """By bits, so that a NaN equals only the same NaN, and 0.0 is not -0.0."""
    has, should = (np.frombuffer(array.tobytes(), np.uint8) for array in (actual, wanted))
    differs = has != should
    if not differs.any():
        return None
    return tuple(map(int, np.unravel_index(differs.argmax() // wanted.itemsize, wanted.shape)))


def _differs(path: str, index: tuple[int, ...], has: object, should: object) -> AssertionError:
    shown = [f"{value} (bytes {np.asarray(value).tobytes().hex():.32})" for value in (has, should)]
    where = f" first at index {list(index)}" if index else ""
    return AssertionError(f"The bits of {path} differ{where}: it has {shown[0]}, but should have {shown[1]}")
