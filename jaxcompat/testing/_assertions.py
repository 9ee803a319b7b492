"""The contract as assertions. Each takes an array or a pytree, and names the leaf that fails."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxcompat._arrays import blocks
from jaxcompat._arrays.leaves import JAX_TYPES, Leaves
from jaxcompat._jax import context, era, keys

Operation = Callable[[Any], Any]


def _bits(array: Any) -> dict[Any, bytes]:
    # np.array, since a view would keep the buffer from being freed or donated.
    shards = era.shards(keys.unwrap(array))
    return {device.id: np.array(buffer).tobytes() for device, _, buffer in shards} if array.size else {}


def _layout(array: Any) -> dict[str, Any]:
    data = keys.unwrap(array)
    return {
        f"{device.platform}:{device.id}": blocks.bounds(index, data.shape) if data.size else ()
        for device, index, _ in era.shards(data)
    }


_PROPERTIES: dict[str, Callable[[Any], Any]] = {
    "shape": lambda array: array.shape,
    "dtype": lambda array: array.dtype,
    "weak type": lambda array: getattr(array.aval, "weak_type", False),
    "devices": lambda array: sorted(_layout(array)),
    "shard on each device": _layout,
    "memory kind": lambda array: getattr(era.sharding_of(keys.unwrap(array)), "memory_kind", None),
    "sharding": era.sharding_of,
    "committedness": lambda array: era.is_committed(keys.unwrap(array)),
    "bits": _bits,
}


def _require(condition: bool, message: str) -> None:
    # Not `assert`, which python -O removes.
    if not condition:
        raise AssertionError(message)


def _arrays(tree: Any) -> list[Any]:
    return list(Leaves(tree).arrays().values())


def assert_same(result: Any, source: Any) -> None:
    """Each array of `result` has the bits, type and placement of its counterpart in `source`."""
    found: Any
    (results, found), (sources, expected) = map(jax.tree_util.tree_flatten, (result, source))
    _require(found == expected, f"The result is {found}, but should be {expected}")
    leaves = Leaves(source, "result")
    positions = {id(leaf): position for position, leaf in enumerate(leaves.values)}
    for actual, wanted in zip(results, sources):
        if type(wanted) not in JAX_TYPES:
            continue
        name = leaves.path(positions[id(wanted)])
        _require(type(actual) in JAX_TYPES, f"{name} is a {type(actual).__name__}, but should be a JAX array")
        for title, get in _PROPERTIES.items():
            has, should = get(actual), get(wanted)
            _require(has == should, f"The {title} of {name} is {has!s:.200}, but should be {should!s:.200}")


def assert_no_retrace(result: Any, source: Any) -> None:
    """A jitted function that has seen `source` takes `result` without being traced again."""
    for actual, wanted in zip(_arrays(result), _arrays(source)):
        traces: list[None] = []
        function = jax.jit(lambda array, traces=traces: traces.append(None))
        function(wanted)
        function(actual)
        _require(len(traces) == 1, f"A jitted function is traced again for {actual.aval}, but should not be")


def assert_independent(result: Any, source: Any) -> None:
    """`result` has buffers of its own. This deletes the arrays of `source` to show it."""
    results, sources = _arrays(result), _arrays(source)
    before = [_bits(array) for array in results]
    shared = _addresses(results) & _addresses(sources)
    _require(not shared, "The result shares a buffer with its source, but should have its own")
    for array in sources:
        array.delete()
    survives = not any(array.is_deleted() for array in results) and before == list(map(_bits, results))
    _require(survives, "The result is gone once its source is deleted, but should survive")


def _addresses(arrays: list[Any]) -> set[int]:
    buffers = [buffer for array in arrays if array.size for _, _, buffer in era.shards(keys.unwrap(array))]
    return {buffer.unsafe_buffer_pointer() for buffer in buffers}


def assert_stays_on_device(operation: Operation, source: Any) -> Any:
    """Returns `operation(source)`, which must move nothing between host and device."""
    from jaxcompat._observe.counting import count_transfers

    # JAX's guard misses reads on CPU, and the counter misses implicit transfers.
    with count_transfers() as transfers, context.host_transfers("disallow_explicit"):
        try:
            result = operation(source)
        except Exception as error:
            _require("Disallowed" not in str(error), f"The operation should stay on device: {error}")
            raise
    _require(not transfers.sites, f"The operation should stay on device, but moved:\n{transfers}")
    return result


def assert_contract(operation: Operation, source: Any, on_device: bool = False) -> None:
    """`operation(source)` cannot be told from `source`, and outlives it. This deletes `source`.

    With `on_device`, as for a copy, it must also never pass through the host.
    """
    result = assert_stays_on_device(operation, source) if on_device else operation(source)
    assert_same(result, source)
    assert_no_retrace(result, source)
    assert_independent(result, source)
