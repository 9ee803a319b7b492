"""`jax.experimental.host_callback`. Functions get NumPy arrays, in the order of the program."""

from __future__ import annotations

import enum
import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any, TextIO

import jax
import numpy as np

from jaxcompat._jax import context
from jaxcompat._jax.types import Device, DType, HostArray, Shape
from jaxcompat.legacy.restored._outside_call import Request, Transforms, outside_call

# JAX gives type checkers no class for a tree's structure.
_flatten: Callable[[object], tuple[list[Any], Any]] = jax.tree_util.tree_flatten
_LINE_WIDTH = 80
_printing = threading.Lock()
_failures: list[Exception] = []


class CallbackException(Exception):
    """A tap function has failed since the last `barrier_wait`."""


class CallbackFlavor(enum.Enum):
    """It chose between implementations."""

    IO_CALLBACK = 1
    PURE = 2
    DEBUG = 3


def id_tap(
    tap_func: Callable[..., object],
    arg: object,
    *,
    result: object = None,
    tap_with_device: bool = False,
    device_index: int = 0,
    callback_flavor: object = None,
) -> object:
    leaves, structure = _flatten(arg)

    def receive(values: Sequence[HostArray], device: Device, transforms: Transforms) -> tuple[()]:
        described = tuple(
            (name, {"batch_dims": axes} if name == "batch" else {}) for name, axes in transforms
        )
        try:
            tap_func(
                structure.unflatten(values), described, **({"device": device} if tap_with_device else {})
            )
        except Exception as error:
            # An error that reached JAX would also fail every later computation that holds a tap.
            logging.getLogger("jax.experimental.host_callback").exception("A tap function failed.")
            _failures[:] = [error]
        return ()

    tapped = outside_call(leaves, Request(receive, None, device_index))
    return structure.unflatten(tapped) if result is None else result


def id_print(
    arg: object,
    *,
    result: object = None,
    tap_with_device: bool = False,
    device_index: int = 0,
    output_stream: TextIO | None = None,
    threshold: int | None = None,
    callback_flavor: object = None,
    **labels: object,
) -> object:
    def show(value: object, transforms: Sequence[tuple[str, object]], **device: object) -> None:
        applied = [(name, details) if details else name for name, details in transforms]
        heading = {**labels, **device, **({"transforms": applied} if applied else {})}
        lines = [" ".join(f"{name}: {heading[name]}" for name in sorted(heading)), _text(value, threshold)]
        with _printing:
            for line in filter(None, lines):
                print(f"{line}\n", end="", file=output_stream)

    return id_tap(show, arg, result=result, tap_with_device=tap_with_device, device_index=device_index)


def _text(value: object, threshold: int | None, indent: int = 0) -> str:
    if isinstance(value, dict):
        brackets, items = "{}", [f"{key}={_text(value[key], threshold, indent + 2)}" for key in sorted(value)]
    elif isinstance(value, (tuple, list)):
        brackets = "()" if isinstance(value, tuple) else "[]"
        items = [_text(item, threshold, indent + 2) for item in value]
    else:
        return np.array2string(value, threshold=threshold) if isinstance(value, np.ndarray) else str(value)
    fits = indent + len(f"( {' '.join(items)} )") <= _LINE_WIDTH
    inside = (" " if fits else "\n" + " " * (indent + 2)).join(items)
    return f"{brackets[0]} {inside} {brackets[1]}"


def _type_of(like: object) -> tuple[Shape, DType]:
    """Of an array, a number, or anything with a shape and a dtype."""
    described = like if hasattr(like, "dtype") else np.asarray(like)
    return tuple(described.shape), context.canonical_dtype(described.dtype)  # type: ignore[attr-defined]


def call(
    callback_func: Callable[..., object],
    arg: object,
    *,
    result_shape: object = None,
    call_with_device: bool = False,
    device_index: int = 0,
    callback_flavor: object = None,
) -> object:
    leaves, structure = _flatten(arg)
    likes, promised = _flatten(result_shape)
    types = tuple(map(_type_of, likes))

    def receive(values: Sequence[HostArray], device: Device, transforms: Transforms) -> list[HostArray]:
        answer = callback_func(
            structure.unflatten(values), **({"device": device} if call_with_device else {})
        )
        # The containers may differ: NumPy has begun to return named tuples.
        results, given = _flatten(answer if types else result_shape)
        if (found := tuple(map(_type_of, results))) != types:
            raise TypeError(
                f"{callback_func} should have returned {promised.unflatten(types)}, as result_shape says, "
                f"but returned {given.unflatten(found)}."
            )
        return [np.asarray(result, dtype) for result, (_, dtype) in zip(results, types)]

    return promised.unflatten(outside_call(leaves, Request(receive, types, device_index)))


def barrier_wait(logging_name: str | None = None) -> None:
    jax.effects_barrier()
    if _failures:
        error = _failures.pop()
        raise CallbackException(f"A tap function failed. The last error was: {error!r}") from error
