"""The kinds of value that a state can hold, as `leaves_only` and `like=` tell them apart."""

from __future__ import annotations

import functools
import inspect
import io
import logging
import threading
import types
import weakref

import jax
import numpy as np

from jaxcompat._arrays.leaves import JAX_TYPES
from jaxcompat._base import paths
from jaxcompat._jax import DeviceArray, Tracer, literals, refs

NUMBERS = (bool, int, float, complex)
TEXT = (str, bytes)
PLAIN = frozenset({*NUMBERS, *TEXT, type(None)})
# Built-in values that are saved and restored whole.
WHOLE = (set, frozenset, bytearray, range, slice, type(...))
_STANDARD_PACKAGES = ("pathlib", "datetime", "decimal", "fractions", "random")
_STATELESS = (
    *(type, types.ModuleType, types.GenericAlias, weakref.ref, np.dtype, np.ufunc, logging.Logger),
    *(type(threading.Lock()), type(threading.RLock())),
)


def is_array(value: object) -> bool:
    kind = type(value)
    is_wrapped = kind in refs.TYPES or literals.TYPES.get(kind) is np.ndarray
    return kind in JAX_TYPES or is_wrapped or issubclass(kind, (np.ndarray, np.generic, DeviceArray, Tracer))


def is_number_or_text(value: object) -> bool:
    return type(value) in (*NUMBERS, *TEXT) or (type(value) in literals.TYPES and not is_array(value))


def is_leaf(value: object) -> bool:
    """Whether a template's value asks for an array, a number or text."""
    return is_array(value) or is_number_or_text(value) or isinstance(value, jax.ShapeDtypeStruct)


def is_standard(value: object) -> bool:
    """Whether this is a path, a time, a random generator or the like, which a safe load can rebuild."""
    module = _module(value)
    return module.partition(".")[0] in _STANDARD_PACKAGES or module.startswith("numpy.random.")


def is_code(value: object) -> bool:
    """Whether a value that is no pytree node belongs to the program, and holds none of a job's state.

    Those are functions and classes, JAX's devices and shardings, locks, loggers and files that are written.
    """
    if isinstance(value, functools.partial):
        return not any(map(is_array, jax.tree_util.tree_leaves((value.args, value.keywords))))
    if isinstance(value, io.IOBase):
        return value.closed or not value.readable()
    is_wrapper = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
    # The optimizers among JAX's examples keep their state in ordinary objects.
    module = _module(value)
    is_library = module.partition(".")[0] in ("jax", "jaxlib", "typing") and "example_libraries" not in module
    return is_wrapper or is_library or isinstance(value, _STATELESS) or inspect.isroutine(value)


def _module(value: object) -> str:
    # The class of an old jaxlib's jitted functions has no module.
    return str(getattr(type(value), "__module__", "jaxlib"))


def plain_key(key: object) -> object:
    """A key that needs no class. Any other, such as a member of an enum, is known by its text."""
    if type(key) is tuple:
        return tuple(map(plain_key, key))
    if isinstance(key, np.generic):
        return key.item()
    return key if type(key) in PLAIN else str(key)


def is_plain_key(key: object) -> bool:
    return (
        all(map(is_plain_key, key))
        if type(key) is tuple
        else type(key) in PLAIN or isinstance(key, np.generic)
    )


def label_of(value: object) -> str:
    return f"{_module(value)}:{type(value).__qualname__}"


def contains_itself(path: str) -> ValueError:
    return ValueError(
        f"{paths.shortened(path, 300)} contains itself, or is nested too deeply, so its parts have no paths."
    )
