"""Give saved values another dtype, unless that would change one by more than rounding."""

from __future__ import annotations

import numpy as np

from jaxcompat._jax import dtypes
from jaxcompat._jax.types import DType, HostArray


def cast(dtype: DType, name: str, values: HostArray) -> HostArray:
    """Raises ValueError if a value would wrap, overflow, or lose a fraction or an imaginary part."""
    source = values.astype(dtypes.widened(values.dtype), copy=False)
    wide = dtypes.widened(dtype)
    real = source.real if source.dtype.kind == "c" and wide.kind != "c" else source
    with np.errstate(all="ignore"):
        result: HostArray = real.astype(wide, copy=False).astype(dtype, copy=False)
        kept = result.astype(wide, copy=False)
        if wide.kind in "fc":
            lost = (np.isfinite(real) & ~np.isfinite(kept)) | (np.isinf(real) & ~np.isinf(kept))
        else:
            lost = (kept.astype(real.dtype) != real) | ((kept < 0) != (real < 0))
    if real is not source:
        lost = lost | (source.imag != 0)
    if np.any(lost):
        value = source[lost].flat[0].item()
        raise ValueError(f"{name} holds {value}, which does not fit {dtype.name}. Ask for a dtype that does.")
    return result
