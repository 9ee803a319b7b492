"""Find dtypes by name. The narrow ones come from ml_dtypes today, and came from jaxlib before."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import DType

STANDARD = frozenset(
    {"bool", "float16", "float32", "float64", "complex64", "complex128"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
)
_NARROW = re.compile(r"bfloat16|u?int[124]|float[468]_e\d[a-z0-9]{0,12}|b?complex32")


def is_narrow(name: str) -> bool:
    """Whether this names a dtype that NumPy itself lacks, known here or not."""
    return _NARROW.fullmatch(name) is not None


@functools.lru_cache(maxsize=128)
def itemsize(name: str) -> int | None:
    """Bytes for each stored element, or None if no JAX has such a dtype."""
    if name in STANDARD:
        return int(np.dtype(name).itemsize)
    return {"bfloat16": 2, "complex32": 4, "bcomplex32": 4}.get(name, 1) if is_narrow(name) else None


def bits(name: str) -> int:
    width = re.search(r"\d+", name)
    return int(width[0]) if width else 1


@functools.lru_cache(maxsize=128)
def by_name(name: str) -> Any:
    """The NumPy dtype, or None if this environment lacks it."""
    if name in STANDARD:
        return np.dtype(name)
    # JAX's own first: an old jaxlib has another bfloat16 than an ml_dtypes beside it.
    scalar = is_narrow(name) and find(f"jax.numpy:{name}", f"ml_dtypes:{name}")
    return np.dtype(scalar) if scalar else None


def on_device(name: str) -> bool:
    return by_name(name) is not None and (name in STANDARD or hasattr(jax.numpy, name))


def narrow_names() -> list[str]:
    return [name for name in dir(jax.numpy) if is_narrow(name)]


def widened(dtype: DType) -> DType:
    """The smallest standard NumPy dtype that holds every value of a narrow one. Others are unchanged."""
    name = dtype.name
    if not is_narrow(name):
        return dtype
    if "int" in name:
        return np.dtype("uint8" if name.startswith("u") else "int8")
    return np.dtype("complex64" if "complex" in name else "float32")


def repairer() -> Callable[[], None]:
    """A function that undoes what unpickling does to the shared narrow dtypes.

    Pickle writes the flags of the ml_dtypes that saved an array into the reader's dtype object. After
    that, JAX no longer recognises the dtype.
    """
    known = [by_name(name) for name in narrow_names()]
    healthy = [(dtype, dtype.flags, dtype.__reduce__()[2]) for dtype in known if dtype is not None]

    def repair() -> None:
        for dtype, flags, state in healthy:
            if dtype.flags != flags:
                dtype.__setstate__(state)

    return repair
