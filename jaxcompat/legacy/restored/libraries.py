"""Adapters for what NumPy and Python have removed."""

from __future__ import annotations

import functools
import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

if TYPE_CHECKING:
    from jaxcompat._jax.types import DType, HostArray

__all__ = ["math", "warnings"]
NINF, NZERO, PZERO = -math.inf, -0.0, 0.0


def issubsctype(arg1: object, arg2: object) -> bool:
    first, second = (
        kind if isinstance(kind, type) else getattr(kind, "dtype", kind) for kind in (arg1, arg2)
    )
    return bool(np.issubdtype(first, second))  # type: ignore[arg-type]


sctypes = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, bytes, str, np.void],
}


class _Casts:
    def __getitem__(self, dtype: DTypeLike) -> Callable[[ArrayLike], HostArray]:
        return functools.partial(np.array, dtype=dtype)


cast = _Casts()


def alen(a: ArrayLike) -> int:
    return len(np.atleast_1d(a))


def asscalar(a: HostArray) -> object:
    return a.item()


def asfarray(a: ArrayLike, dtype: DTypeLike = np.float64) -> HostArray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def in1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, invert: bool = False) -> HostArray:
    return np.isin(np.ravel(ar1), ar2, assume_unique, invert)


def msort(a: ArrayLike) -> HostArray:
    return np.sort(a, axis=0)


def issubclass_(arg1: object, arg2: type) -> bool:
    return isinstance(arg1, type) and issubclass(arg1, arg2)


def obj2sctype(rep: DTypeLike, default: type | None = None) -> type | None:
    try:
        return np.dtype(rep.dtype if isinstance(rep, np.ndarray) else rep).type
    except TypeError:
        return default


def issctype(rep: object) -> bool:
    return isinstance(rep, (type, np.dtype)) and obj2sctype(rep) not in (None, np.object_)


def find_common_type(array_types: Sequence[DTypeLike], scalar_types: Sequence[DTypeLike]) -> DType:
    """The scalars count only if they are of a higher kind than the arrays."""
    if not array_types or not scalar_types:
        return np.result_type(*array_types, *scalar_types)
    arrays, scalars = np.result_type(*array_types), np.result_type(*scalar_types)
    is_higher = "buifc".find(scalars.kind) > "buifc".find(arrays.kind)
    return np.result_type(arrays, scalars) if is_higher else arrays


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[object, ...] | None


def getargspec(func: Callable[..., object]) -> ArgSpec:
    full = inspect.getfullargspec(func)
    if full.kwonlyargs or full.annotations:
        raise ValueError("The function has keyword-only parameters or annotations. Use inspect.signature.")
    return ArgSpec(*full[:4])
