"""Check that the processes of a job load their global arrays from one checkpoint."""

from __future__ import annotations

import collections
import hashlib
import itertools
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import coordination
from jaxcompat._pickling.arrays.decoding import Maker
from jaxcompat._pickling.format.record import Record
from jaxcompat._pickling.streams.payloads import Block, Payload

# How long a process waits for the others. One that comes later still compares itself with the earlier ones.
WAIT_SECONDS = 10.0
# By the types and placements of a load's global arrays: how many such loads this process has done.
_counts: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)


class Checkpoint:
    """What tells the global arrays of one load from those of another step."""

    def __init__(self) -> None:
        self._arrays: list[tuple[Record, object]] = []
        self._is_checked = False

    def noting(self, record: Record, make: Maker) -> Maker:
        def noted(payloads: Sequence[Block]) -> Any:
            # Parts have no bytes in common, so they are known by their job and their place in its order.
            origin = None if record.is_whole else record.origin
            self._arrays.append(
                (record, (origin.job, origin.serial) if origin else list(map(_sum, payloads)))
            )
            return make(payloads)

        return noted

    def check_once(self) -> None:
        """Raises PlacementError if another process has loaded other values for the same arrays."""
        if self._is_checked or not self._arrays:
            return
        self._is_checked = True
        types = _digest([(record.shape, record.dtype, record.placement) for record, _ in self._arrays])
        own = _digest([(record.shape, record.dtype, identity) for record, identity in self._arrays])
        # Every process needs its part of a divided array, but one alone may look at a replicated one.
        seconds = 0.0 if all(record.is_whole for record, _ in self._arrays) else WAIT_SECONDS
        found = coordination.exchange(f"load/{types}/{next(_counts[types])}", own, seconds)
        if others := [str(index) for index, digest in found.items() if digest != own]:
            raise PlacementError(
                f"Process {jax.process_index()} and process {', '.join(others[:8])} are loading different "
                "checkpoints, so their arrays would mix two steps. Load the newest step that every process "
                "has a file of, and load files in the same order in every process."
            )


def _sum(block: Block) -> int | None:
    return block.checksum if isinstance(block, Payload) else zlib.crc32(block)


def _digest(facts: list[object]) -> str:
    return hashlib.sha256(repr(sorted(map(repr, facts))).encode()).hexdigest()[:32]
