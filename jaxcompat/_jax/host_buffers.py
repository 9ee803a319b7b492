"""Host buffers that XLA's CPU client can take over, and cheaper page faults for large ones."""

from __future__ import annotations

import ctypes
import functools
import math
import mmap
import sys
from collections.abc import Callable

import numpy as np

from jaxcompat._jax.types import Array, DType, HostArray, Shape

ALIGNMENT = 64
# From this size on, handing XLA a buffer beats letting it copy one.
LARGE = 1 << 20


def aligned_empty(shape: Shape, dtype: DType | str) -> HostArray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, raw.data, -raw.ctypes.data % ALIGNMENT)


def aligned_copy(source: HostArray, dtype: DType | None = None) -> HostArray:
    """A C-contiguous copy that nobody else holds, cast on the way if `dtype` is given."""
    result = aligned_empty(source.shape, source.dtype if dtype is None else dtype)
    np.copyto(result, source, casting="unsafe")
    return result


def as_bytes(array: HostArray) -> HostArray:
    """The little-endian, row-major bytes of an array: a view where that is possible."""
    if sys.byteorder == "big":
        array = array.byteswap()
    return array.ravel().view(np.uint8)


def address_of(buffer: Array) -> int | None:
    """Where a single-device array's data starts, or None on a backend such as Pathways."""
    try:
        return int(buffer.unsafe_buffer_pointer())
    except RuntimeError:
        return None


def prefer_huge_pages(address: int, size: int) -> None:
    """Page faults are most of a large copy's time. NumPy asks Linux for huge pages; XLA does not."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        skipped = -address % mmap.PAGESIZE
        _madvise()(address + skipped, (size - skipped) // mmap.PAGESIZE * mmap.PAGESIZE, mmap.MADV_HUGEPAGE)


@functools.cache
def _madvise() -> Callable[[int, int, int], int]:
    function = ctypes.CDLL(None).madvise
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    return function
