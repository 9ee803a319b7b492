"""Refuse a cast that would wrap an integer or overflow a float."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jaxcompat._jax.host_buffers import aligned_copy
from jaxcompat._jax.types import DType, HostArray

_HALVES = {"float64": "float32", "complex128": "complex64"}


def narrow(source: HostArray, dtype: DType, name: Callable[[], str]) -> HostArray:
    """An aligned copy of `source` as `dtype`. Floats may round."""
    if source.dtype.kind in "iu" and source.size:
        limits = np.iinfo(dtype)
        for value in (int(source.max()), int(source.min())):
            if not limits.min <= value <= limits.max:
                raise _does_not_fit(name(), value, dtype)
    with np.errstate(all="ignore"):
        result = aligned_copy(source, dtype)
    if source.dtype.kind in "fc" and (overflow := _first_overflow(source, result)) is not None:
        raise _does_not_fit(name(), overflow, dtype)
    return result


def has_short_range(platform: str, dtype: DType) -> bool:
    """Whether `platform` holds `dtype` with float32's range. A TPU keeps a float64 as a pair of float32."""
    return platform == "tpu" and dtype.name in _HALVES


def check_range(values: HostArray, platform: str, name: Callable[[], str]) -> None:
    """Raises ValueError if a value would become infinite on `platform`, though its dtype stays."""
    if has_short_range(platform, values.dtype):
        with np.errstate(all="ignore"):
            halved = values.astype(_HALVES[values.dtype.name])
        if (value := _first_overflow(values, halved)) is not None:
            raise ValueError(
                f"{name()} holds {value}, which does not fit a TPU's {values.dtype.name}: "
                "that has the range of float32. Rescale it, or keep it on the CPU."
            )


def _first_overflow(source: HostArray, result: HostArray) -> object:
    """The first finite value of `source` that is infinite in `result`, or None."""
    for part in (np.real, np.imag) if source.dtype.kind == "c" else (np.real,):
        infinite = np.isinf(part(result))
        if infinite.any():
            overflowed = infinite & np.isfinite(part(source))
            if overflowed.any():
                return source[overflowed].flat[0].item()
    return None


def _does_not_fit(name: str, value: object, dtype: DType) -> ValueError:
    return ValueError(
        f"{name} holds {value}, which does not fit {dtype.name}. Enable jax_enable_x64, or cast it first."
    )
