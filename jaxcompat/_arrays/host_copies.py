"""Copy large NumPy arrays on several cores. One core alone cannot fault in and fill pages at memory speed."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue

import numpy as np

from jaxcompat._jax.host_buffers import aligned_empty
from jaxcompat._jax.types import HostArray

# Threads take one piece after another, so one that finds its core busy holds up only its last piece.
_PIECE = 4 << 20
_FEWEST_PIECES, _MOST_THREADS = 4, 4


def aligned_copy(source: HostArray) -> HostArray:
    """A C-contiguous copy that XLA can take over."""
    result = aligned_empty(source.shape, source.dtype)
    copy_into(result, source)
    return result


def copy_into(target: HostArray, source: HostArray) -> None:
    """`target[...] = source`, for arrays of one shape."""
    is_plain = source.flags.c_contiguous and target.flags.c_contiguous and source.dtype == target.dtype
    if source.nbytes < _FEWEST_PIECES * _PIECE or not is_plain or (threads := _thread_count()) == 1:
        target[...] = source
        return
    into, out_of = (array.reshape(-1).view(np.uint8) for array in (target, source))
    starts: SimpleQueue[int] = SimpleQueue()
    for start in range(0, source.nbytes, _PIECE):
        starts.put(start)

    def work() -> None:
        with suppress(Empty):
            while True:
                start = starts.get_nowait()
                into[start : start + _PIECE] = out_of[start : start + _PIECE]

    with ThreadPoolExecutor(threads - 1) as pool:
        with suppress(RuntimeError):  # no thread starts while Python exits, and this one then does it all
            for _ in range(threads - 1):
                pool.submit(work)
        work()


def _thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)
