"""With 64-bit types on, functions that used the default width where they now keep that of their input."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history.changes.x64 import WIDE_UNTIL
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike, DType
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy.behaviours.conversions import kind

Today = Callable[..., Array]
_INTEGERS = ("b", "i", "u")


def _is_on(*args: object, **kwargs: object) -> bool:
    return bool(jax.config.jax_enable_x64)


def integers_to_float64(restore: Restorer) -> None:
    """Some 200 functions ask this one, from inside traces that all packages share."""

    def wrap(today: Callable[[DType], DType]) -> Callable[[DType], DType]:
        def to_inexact_dtype(dtype: DType) -> DType:
            found = today(dtype)
            if found == np.float64 or not _is_on() or np.dtype(dtype).kind not in _INTEGERS:
                return found
            restore.report()
            return np.dtype("float64")

        return today if today is MISSING else to_inexact_dtype

    restore.patches.wrap(find("jax._src:dtypes"), "to_inexact_dtype", wrap)


def later_functions(restore: Restorer) -> None:
    def call(function: str, today: Today, first: ArrayLike, /, *args: object, **kwargs: object) -> Array:
        is_due = _callers.predates(_callers.caller(), WIDE_UNTIL[function])
        return today(jnp.asarray(first, float) if is_due else first, *args, **kwargs)

    def has_integers(first: object = None, *args: object, **kwargs: object) -> bool:
        return _is_on() and kind(first) in _INTEGERS

    for function in WIDE_UNTIL:
        restore.replace(functools.partial(call, function), function, when=has_integers)


def wide_indices(restore: Restorer) -> None:
    restore.replace(lambda today, *args, **kwargs: today(*args, **kwargs).astype(int), when=_is_on)


def choice_draws_float64(restore: Restorer) -> None:
    def choice(today: Today, *args: ArrayLike, **kwargs: ArrayLike) -> Array:
        given = {**dict(zip(("key", "a", "shape", "replace", "p", "axis"), args)), **kwargs}
        return today(**{**given, "p": jnp.asarray(given["p"], float)})

    def has_chances(*args: object, p: object = None, **kwargs: object) -> bool:
        return _is_on() and (args[4] if args[4:] else p) is not None

    restore.replace(choice, when=has_chances)
