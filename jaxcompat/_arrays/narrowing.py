"""Refuse a cast that would wrap an integer or overflow a float."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxcompat._jax.host_buffers import Host, aligned_copy


def narrow(source: Host, dtype: Any, name: Callable[[], str]) -> Host:
    """An aligned copy of `source` as `dtype`. Floats may round."""
    if source.dtype.kind in "iu" and source.size:
        limits = np.iinfo(dtype)
        for value in (int(source.max()), int(source.min())):
            if not limits.min <= value <= limits.max:
                raise _does_not_fit(name(), value, dtype)
    with np.errstate(all="ignore"):
        result = aligned_copy(source, dtype)
    if source.dtype.kind in "fc":
        for part in (np.real, np.imag) if source.dtype.kind == "c" else (np.real,):
            infinite = np.isinf(part(result))
            if infinite.any():
                overflowed = infinite & np.isfinite(part(source))
                if overflowed.any():
                    raise _does_not_fit(name(), source[overflowed].flat[0].item(), dtype)
    return result


def _does_not_fit(name: str, value: Any, dtype: Any) -> ValueError:
    return ValueError(
        f"{name} holds {value}, which does not fit {dtype.name}. Enable jax_enable_x64, or cast it first."
    )
