"""The contract as assertions. Each takes an array or a tree, and names the leaf that fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from jaxcompat._arrays.holders import holds
from jaxcompat._arrays.leaves import ALL_ARRAYS, JAX_TYPES
from jaxcompat._jax import context, dtypes, era, host_buffers, keys, refs
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array
from jaxcompat._observe.counting import count_transfers
from jaxcompat.testing import _comparing
from jaxcompat.testing._comparing import require

Source = TypeVar("Source")
Result = TypeVar("Result")
Operation = Callable[[Any], Any]
_byte_bounds = find("numpy.lib.array_utils:byte_bounds", "numpy:byte_bounds")


def assert_same(result: object, source: object) -> None:
    """Assert that `result` has the structure of `source`, and the same value at every leaf.

    JAX arrays must agree in bits, type and placement, NumPy arrays and floats in bits and type, and
    other leaves in class and by `==`.

    Raises:
        AssertionError: With the path and the first index that differ, or if there is no leaf to compare.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxcompat.testing import assert_same
        >>> assert_same({"w": jnp.ones(2), "step": 3}, {"w": jnp.ones(2), "step": 3})
    """
    pairs = list(_comparing.paired_leaves(result, source))
    require(bool(pairs), "The source has no leaves, so there is nothing to check")
    for pair in pairs:
        _comparing.compare_leaves(*pair)


def assert_no_retrace(result: object, source: object) -> None:
    """Assert that a jitted function that has seen each array of `source` takes that of `result` as it is.

    Raises:
        AssertionError: If the function is traced again, or if there is no array to try.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxcompat.testing import assert_no_retrace
        >>> assert_no_retrace(jnp.zeros(2), jnp.ones(2))
    """
    results, sources = _arrays(result, "result"), _arrays(source, "source")
    counts = len(results), len(sources)
    require(counts[0] == counts[1], f"The result has {counts[0]} arrays, but should have {counts[1]}")
    for position, (steps, actual) in enumerate(results.items()):
        # A dict may come back in another order.
        wanted = sources[steps] if steps in sources else list(sources.values())[position]
        if not isinstance(wanted, np.ndarray) or (
            wanted.dtype.isnative and dtypes.on_device(wanted.dtype.name)
        ):
            require(
                _count_traces(wanted, actual) == 1, f"A jitted function is traced again for result{steps}"
            )


def _count_traces(*arguments: object) -> int:
    traces: list[None] = []
    function = jax.jit(lambda _: traces.append(None))
    for argument in arguments:
        function(argument)
    return len(traces)


def assert_independent(result: object, source: object) -> None:
    """Assert that the arrays of `result` have memory of their own. This deletes the JAX arrays of `source`.

    Raises:
        AssertionError: If memory is shared, if an array changes once `source` is deleted, or if there is
            no array to check.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxcompat.testing import assert_independent
        >>> source = jnp.ones(2)
        >>> assert_independent(source + 0, source)
    """
    results, sources = _arrays(result, "result"), _arrays(source, "source")
    _require_apart([*_spans(results, "result"), *_spans(sources, "source")])
    before = {steps: _bits(array) for steps, array in results.items() if type(array) in JAX_TYPES}
    for array in sources.values():
        if type(array) in JAX_TYPES and not array.is_deleted():
            array.delete()
    for steps, bits in before.items():
        survives = not results[steps].is_deleted() and _bits(results[steps]) == bits
        require(survives, f"The result{steps} is gone once its source is deleted, but should survive")


def _arrays(tree: object, name: str) -> dict[str, Any]:
    """The JAX and NumPy arrays of a tree, by the steps that lead to them. There is at least one."""
    found = {}
    for steps, value in _holders(tree):
        _comparing.require_checkable(value, name + steps)
        if type(value) in refs.TYPES:
            inner = refs.array_in(value)
            found[steps] = value[...] if inner is None else inner
        else:
            found[steps] = value if type(value) in JAX_TYPES else np.asarray(value)
    require(bool(found), f"The {name} holds no array, so there is nothing to check")
    return found


def _holders(value: object, steps: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each leaf that is or holds an array, once for every path to it that has no cycle."""
    if id(value) in above or not holds(value, ALL_ARRAYS):
        return
    if (node := _comparing.open_for_reading(value)) is None:
        yield steps, value
    else:
        for step, child in _comparing.named_children(node).items():
            yield from _holders(child, steps + step, (*above, id(value)))


def _bits(array: Array) -> list[bytes]:
    return [values.tobytes() for values in _comparing.read_shards(array).values()]


class _Span(NamedTuple):
    """The addresses that one buffer takes up."""

    # Empty for the host's memory, which all CPU devices share. An accelerator counts its own addresses.
    space: str
    start: int
    end: int
    side: str
    steps: str


def _spans(arrays: dict[str, Any], side: str) -> Iterator[_Span]:
    for steps, array in arrays.items():
        if not array.size:
            continue
        if isinstance(array, np.ndarray):
            start, end = _byte_bounds(array)
            yield _Span("", start, end, side, steps)
            continue
        for device, _, buffer in era.shards(keys.unwrap(array)):
            if (start := host_buffers.address_of(buffer)) is not None:
                space = "" if device.platform == "cpu" else f"{device.platform}:{device.id}"
                # Only then is the length sure: other buffers may be packed.
                length = buffer.nbytes if era.is_viewed_in_place(buffer) else 1
                yield _Span(space, start, start + length, side, steps)


def _require_apart(spans: list[_Span]) -> None:
    open_spans: list[_Span] = []
    for span in sorted(spans):
        open_spans = [other for other in open_spans if other.space == span.space and other.end > span.start]
        open_spans.append(span)
        steps = {other.side: other.steps for other in open_spans}
        if len(steps) == 2:
            raise AssertionError(
                f"The result{steps['result']} shares a buffer with source{steps['source']}, "
                "but should have its own"
            )


def assert_stays_on_device(operation: Callable[[Source], Result], source: Source) -> Result:
    """Assert that `operation(source)` moves nothing between host and device, and return its result.

    Raises:
        AssertionError: With the transfers that were seen.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> from jaxcompat.testing import assert_stays_on_device
        >>> twin = assert_stays_on_device(jaxcompat.copy, jnp.ones(2))
    """
    # JAX's guard misses reads on CPU, and the counter misses implicit transfers.
    with count_transfers() as transfers, context.host_transfers("disallow_explicit"):
        try:
            result = operation(source)
        except Exception as error:
            require("Disallowed" not in str(error), f"The operation should stay on device: {error}")
            raise
    require(not transfers.sites, f"The operation should stay on device, but moved:\n{transfers}")
    return result


def assert_contract(operation: Callable[[Source], object], source: Source, on_device: bool = False) -> None:
    """Assert that `operation(source)` cannot be told from `source`, and outlives it.

    Args:
        operation: A copy, or a round trip through a file.
        source: An array or a tree with at least one. Its JAX arrays are deleted.
        on_device: Whether the operation must also never pass through the host, as for a copy.

    Raises:
        AssertionError: As the other assertions do.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> from jaxcompat.testing import assert_contract
        >>> assert_contract(jaxcompat.copy, {"w": jnp.ones(2)}, on_device=True)
    """
    result = assert_stays_on_device(operation, source) if on_device else operation(source)
    assert_same(result, source)
    assert_no_retrace(result, source)
    assert_independent(result, source)
