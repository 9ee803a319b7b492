"""Settled options of parallelism, as the objects through which code read them and set them for a block."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class _Option(NamedTuple):
    """Each chose between implementations that gave the same numbers."""

    value: bool

    @contextmanager
    def __call__(self, new_val: bool = True) -> Iterator[None]:
        yield


eager_pmap = jax_array = _Option(True)
pmap_shmap_merge = parallel_functions_output_gda = SPMD_LOWERING = SPMD_LOWERING_MANUAL = _Option(False)
