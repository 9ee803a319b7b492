"""Whether speed holds at ten times the size. These rows need about 16 GiB of memory."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable

import jax.numpy as jnp

import jaxcompat
from benchmarks import against_machine, against_stock, files, states
from benchmarks.rows import Row, Table
from benchmarks.timing import MIB, Bench, Figure, milliseconds


def over_four_gibibytes(bench: Bench) -> Figure:
    """One round trip of an array whose size needs more than 32 bits."""
    array = jnp.arange((4096 + 64) * MIB // 4, dtype="int32").block_until_ready()
    path, times = bench.folder / "state", []
    for write, read in (files.RAW, files.OPEN_FILE):
        result = None  # frees the previous one
        path.unlink(missing_ok=True)
        start = time.perf_counter()
        write(array, path)
        result = read(path)
        times.append(time.perf_counter() - start)
    if not jnp.array_equal(jaxcompat.copy(result), array):
        raise AssertionError("An array of over 4 GiB came back changed.")
    raw, ours = times
    return Figure(raw / ours, milliseconds(ours))


def _many_leaves(action: str) -> Row:
    work, peer, race = against_stock.ACTIONS[action]
    title = work.format("10,000 small leaves")
    return Row(f"many-{action}", title, peer, lambda bench: race(bench, states.small_leaves(10_000)))


def _huge(action: str, peer: str, race: Callable[..., Figure]) -> Row:
    return Row(f"huge-{action}", f"`{action}` of 2.5 GiB", peer, functools.partial(race, mebibytes=2560))


TABLE = Table(
    "growth",
    "At ten times the size",
    [
        *map(_many_leaves, ("copy", "dump", "load")),
        _huge("copy", "a NumPy copy", against_machine.copy),
        _huge("dump", "a raw write", against_machine.dump),
        _huge("load", "a raw read", against_machine.load),
        Row(
            "huge-round-trip",
            "`dump` and `load` of one array of 4.06 GiB, which must come back equal",
            "a raw write and read",
            over_four_gibibytes,
        ),
    ],
)
