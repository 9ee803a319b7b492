"""`count_transfers`: watch the calls that move data between host and device."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import jax
import numpy as np

from jaxcompat._arrays.leaves import JAX_TYPES
from jaxcompat._base import tally
from jaxcompat._base.callers import module_of, package_of
from jaxcompat._base.tally import TO_DEVICE, TO_HOST, Transfers
from jaxcompat._jax import Tracer, context, era, keys
from jaxcompat._patching.ledger import MISSING, Depth, Patches

# From a call's first argument and its result, the size of each array that crossed.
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
    """Count crossings between host and device, in all threads, for the length of a `with` block.

    The result has `host_to_device` and `device_to_host` (each with `calls` and `bytes`), has `sites`, and
    prints as a table. Outside such a block nothing is patched.
    """
    counter = Transfers()
    with _PATCHES.start(), tally.recording(counter):
        yield counter


def _apply(patches: Patches) -> None:
    for owner in era.ARRAY_TYPES:
        for name in _READING_METHODS:
            patches.wrap(owner, name, functools.partial(_watched, TO_HOST, _arrays_in_list))
    functions: list[tuple[Any, str, str, Measure]] = [
        (jax, "device_put", TO_DEVICE, _host_leaves),
        (jax, "device_get", TO_HOST, _arrays_in_tree),
        *((jax.numpy, name, TO_DEVICE, _host_value) for name in ("array", "asarray")),
        # On CPU, NumPy reads an array as a buffer and calls none of its methods.
        *(
            (np, name, TO_HOST, _arrays_in_list)
            for name in ("array", "asarray", "asanyarray", "ascontiguousarray")
        ),
    ]
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] not in _OWN]
    for home, name, direction, measure in functions:
        # Modules that ran `from jax import device_put` have the function under their own name.
        original = getattr(home, name)
        holders = [module for module in modules if _globals_of(module).get(name) is original]
        for holder in (home, *holders):
            patches.wrap(holder, name, functools.partial(_watched, direction, measure))


_OWN = ("jax", "jaxlib", "jaxcompat", "numpy")
_PATCHES = Patches(Depth.OBSERVER, _apply)


def _globals_of(module: Any) -> dict[str, Any]:
    # Plain attribute access would wake a lazily loaded module.
    return object.__getattribute__(module, "__dict__") if isinstance(module, type(sys)) else {}


def _watched(direction: str, measure: Measure, inner: Any) -> Any:
    if inner is MISSING:
        return inner

    @functools.wraps(inner)
    def watched(*args: Any, **kwargs: Any) -> Any:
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
        if package_of(frame) == "jaxcompat" and not _stands_in_for_jax(module_of(frame)):
            return True
        frame = frame.f_back
    return False


def _stands_in_for_jax(module: str) -> bool:
    """Whether the module, or a package around it, declares that it reports no transfers of its own."""
    namespace = _globals_of(sys.modules.get(module))
    return "_STANDS_IN_FOR_JAX" in namespace or (
        "." in module and _stands_in_for_jax(module.rpartition(".")[0])
    )


def _size(array: Any) -> int:
    array = keys.unwrap(array)
    return int(array.size * array.dtype.itemsize)


def _arrays_in_list(source: Any, result: Any) -> list[int]:
    if isinstance(source, (list, tuple)):
        return [size for item in source for size in _arrays_in_list(item, result)]
    return [_size(source)] if type(source) in JAX_TYPES and not source.is_deleted() else []


def _arrays_in_tree(source: Any, result: Any) -> list[int]:
    return _arrays_in_list(jax.tree_util.tree_leaves(source), result)


def _is_on_host(leaf: Any) -> bool:
    return not isinstance(leaf, (Tracer, *JAX_TYPES))


def _host_leaves(source: Any, result: Any) -> list[int]:
    pairs = zip(jax.tree_util.tree_leaves(source), jax.tree_util.tree_leaves(result))
    return [_size(after) for before, after in pairs if _is_on_host(before) and type(after) in JAX_TYPES]


def _host_value(source: Any, result: Any) -> list[int]:
    if type(result) not in JAX_TYPES or context.is_tracing():
        return []
    return [_size(result)] if all(map(_is_on_host, jax.tree_util.tree_leaves(source))) else []
