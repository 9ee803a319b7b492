"""`count_transfers`: watch the calls that move data between host and device."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any

import jax
import numpy as np

from jaxcompat._arrays.leaves import JAX_TYPES
from jaxcompat._base import tally
from jaxcompat._base.callers import module_of, package_of
from jaxcompat._base.tally import TO_DEVICE, TO_HOST, Transfers
from jaxcompat._jax import Tracer, context, era, keys
from jaxcompat._jax.types import Array
from jaxcompat._observe.wrappers import Wrappers, globals_of
from jaxcompat._patching.ledger import MISSING, Depth, Patches

# From a call's first argument and its result, the size of each array that was transferred.
Measure = Callable[[Any, Any], list[int]]
_READING_METHODS = (
    *("item", "tolist", "tobytes"),
    *(
        f"__{name}__"
        for name in ("array", "float", "int", "complex", "bool", "index", "str", "repr", "format")
    ),
)
_FIRST_ARGUMENTS = ("x", "a", "object")


@contextmanager
def count_transfers() -> Iterator[Transfers]:
    """Count transfers between host and device, in all threads, for the length of a `with` block.

    Outside such a block nothing is patched. The last line of the report says what cannot be seen.

    Yields:
        A tally with `host_to_device` and `device_to_host`, each with `calls` and `bytes`, and with `sites`,
        which has the same for each line of code. It prints as a table.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> loss = jnp.ones(())
        >>> with jaxcompat.count_transfers() as transfers:
        ...     history = [float(loss) for step in range(3)]
        >>> transfers.device_to_host
        Total(calls=3, bytes=12)
    """
    counter = Transfers()
    with _PATCHES.start(), tally.recording(counter):
        yield counter


def _apply(patches: Patches) -> None:
    for owner in era.ARRAY_TYPES:
        for name in _READING_METHODS:
            patches.wrap(owner, name, functools.partial(_watched, TO_HOST, _arrays_in_list))
    functions: list[tuple[ModuleType, str, str, Measure]] = [
        (jax, "device_put", TO_DEVICE, _host_leaves),
        (jax, "device_get", TO_HOST, _arrays_in_tree),
        *((jax.numpy, name, TO_DEVICE, _host_value) for name in ("array", "asarray")),
        # On CPU, NumPy reads an array as a buffer and calls none of its methods.
        *(
            (np, name, TO_HOST, _arrays_in_list)
            for name in ("array", "asarray", "asanyarray", "ascontiguousarray")
        ),
    ]
    wrappers = Wrappers()
    patches.on_stop(wrappers.restore_imports)
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] not in _OWN]
    for home, name, direction, measure in functions:
        watch = functools.partial(_watched, direction, measure)
        # Modules that ran `from jax import device_put` have the function under their own name.
        original = getattr(home, name)
        holders = [module for module in modules if globals_of(module).get(name) is original]
        for holder in (home, *holders):
            patches.wrap(holder, name, functools.partial(wrappers.make, f"{home.__name__}:{name}", watch))


_OWN = ("jax", "jaxlib", "jaxcompat", "numpy")
_PATCHES = Patches(Depth.OBSERVER, _apply)


def _watched(direction: str, measure: Measure, inner: Any) -> Any:
    if inner is MISSING:
        return inner

    @functools.wraps(inner)
    def watched(*args: object, **kwargs: object) -> object:
        result = bound(*args, **kwargs)
        if tally.counters:
            source = (
                args[0] if args else next((kwargs[key] for key in _FIRST_ARGUMENTS if key in kwargs), None)
            )
            sizes = measure(source, result)
            if sizes and not _is_counted_elsewhere(sys._getframe(1)):
                for size in sizes:
                    tally.note(direction, size)
        return result

    # Old JAX has methods, such as partialmethods, that can be called only once they are bound.
    bound = inner if callable(inner) else lambda self, *args: inner.__get__(self, type(self))(*args)
    return watched


def _is_counted_elsewhere(frame: FrameType | None) -> bool:
    """Whether an outer watcher, or a jaxcompat function that reports for itself, made this call."""
    while frame is not None and package_of(frame) in _OWN:
        if package_of(frame) == "jaxcompat" and not tally.is_watched(module_of(frame)):
            return True
        frame = frame.f_back
    return False


def _size(array: Array) -> int:
    array = keys.unwrap(array)
    return int(array.size * array.dtype.itemsize)


def _arrays_in_list(source: Any, result: object) -> list[int]:
    if isinstance(source, (list, tuple)):
        return [size for item in source for size in _arrays_in_list(item, result)]
    return [_size(source)] if type(source) in JAX_TYPES and not source.is_deleted() else []


def _arrays_in_tree(source: object, result: object) -> list[int]:
    return _arrays_in_list(jax.tree_util.tree_leaves(source), result)


def _is_on_host(leaf: object) -> bool:
    return not isinstance(leaf, (Tracer, *JAX_TYPES))


def _host_leaves(source: object, result: object) -> list[int]:
    pairs = zip(jax.tree_util.tree_leaves(source), jax.tree_util.tree_leaves(result))
    return [_size(after) for before, after in pairs if _is_on_host(before) and type(after) in JAX_TYPES]


def _host_value(source: object, result: Any) -> list[int]:
    if type(result) not in JAX_TYPES or context.is_tracing():
        return []
    return [_size(result)] if all(map(_is_on_host, jax.tree_util.tree_leaves(source))) else []
