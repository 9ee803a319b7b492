"""Settled options of parallelism, as the objects through which code read them and set them for a block."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple


class _Option(NamedTuple):
    """Each chose between implementations that gave the same numbers."""

    value: bool

    def __call__(self, new_val: bool = True) -> AbstractContextManager[object]:
        return nullcontext()


eager_pmap = jax_array = _Option(True)
pmap_shmap_merge = parallel_functions_output_gda = _Option(False)
