"""Give saved values another dtype, unless that would change one by more than rounding."""

from __future__ import annotations

import math
from typing import Any

import jax
import numpy as np

from jaxcompat._jax import dtypes
from jaxcompat._jax.types import DType, HostArray


def cast(dtype: DType, name: str, values: HostArray) -> HostArray:
    """Raises ValueError if an integer would change, or another value would change by more than rounding."""
    source = values.astype(dtypes.widened(values.dtype), copy=False)
    wide = dtypes.widened(dtype)
    real = source.real if source.dtype.kind == "c" and wide.kind != "c" else source
    with np.errstate(all="ignore"):
        result: HostArray = real.astype(wide, copy=False).astype(dtype, copy=False)
        kept = result.astype(wide, copy=False)
        is_rounded = wide.kind in "fc" and real.dtype.kind in "fc"
        lost = _not_rounded(real, kept, dtype) if is_rounded else _changed(real, kept.real)
    if real is not source:
        lost = lost | (source.imag != 0)
    if np.any(lost):
        value = source[lost].flat[0].item()
        raise ValueError(f"{name} holds {value}, which does not fit {dtype.name}. Ask for a dtype that does.")
    return result


def _not_rounded(before: HostArray, after: HostArray, dtype: DType) -> Any:
    lost = (np.isnan(before) != np.isnan(after)) | (np.isinf(before) != np.isinf(after))
    if dtypes.is_narrow(dtype.name) and before.dtype.kind == "f" and after.dtype.kind == "f":
        # The smallest floats have no infinity, and turn a value that is too large into their largest.
        limits = jax.numpy.finfo(dtype)  # type: ignore[no-untyped-call]
        largest = float(limits.max)
        half_step = 2.0 ** math.floor(math.log2(largest)) * float(limits.eps) / 2
        lost |= np.isfinite(before) & (np.abs(before) > np.float64(largest + half_step))
    return lost


def _changed(before: HostArray, after: HostArray) -> Any:
    """One of the two holds integers. Comparing them directly would round those to float64."""
    lost = (after.astype(before.dtype) != before) | ((after < 0) != (before < 0))
    for floats, integers in ((before, after), (after, before)):
        if floats.dtype.kind == "f" and integers.dtype.kind in "iu":
            # Processors differ in what they make of a float beyond the integers, and some clamp it.
            limits, exact = np.iinfo(integers.dtype), floats.astype("float64")
            lost |= ~((exact >= float(limits.min)) & (exact < float(limits.max + 1)))
    return lost
