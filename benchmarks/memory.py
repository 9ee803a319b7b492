"""The memory that loading, dumping and donation take, as a multiple of the data's size."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np

import jaxcompat
from benchmarks import files, states
from benchmarks.rows import Row, Table
from benchmarks.timing import MIB, Bench, Figure, NotRun, in_fresh_process

SIZE = 256 * MIB
PEAK = """
import sys, jax, jaxcompat
from benchmarks import files, states
def kibibytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field))
path, *state = sys.argv[1:]
jaxcompat.loads(jaxcompat.dumps(states.big_array(1)))
value = getattr(states, state[0])() if state else None
open("/proc/self/clear_refs", "w").write("5")
before = kibibytes("VmRSS")
jax.block_until_ready(files.OPEN_FILE.write(value, path) if state else jaxcompat.load(path))
print((kibibytes("VmHWM") - before) * 1024)
"""


def _figure(size: float) -> Figure:
    return Figure(size / SIZE, f"{size / MIB:.0f} MiB")


def _rise_in_peak(*arguments: object) -> Figure:
    if not Path("/proc/self/clear_refs").exists():
        raise NotRun("needs Linux")
    return _figure(*in_fresh_process(PEAK, *arguments))


def dump_peak(state: Callable[[], object], bench: Bench) -> Figure:
    return _rise_in_peak(bench.folder / "state", state.__name__)


def load_peak(leaf_size: int, on_device: bool, bench: Bench) -> Figure:
    leaves = [np.ones(leaf_size // 4, "float32") for _ in range(SIZE // leaf_size)]
    files.OPEN_FILE.write(jaxcompat.to_device(leaves) if on_device else leaves, bench.folder / "state")
    return _rise_in_peak(bench.folder / "state")


def donation(round_trip: Callable[[jax.Array], jax.Array], bench: Bench) -> Figure:
    """The new memory that a step takes for its result, when it is given a loaded array to reuse."""
    array = round_trip(states.big_array()).block_until_ready()
    address = array.unsafe_buffer_pointer()
    result = jax.jit(lambda x: x + 1, donate_argnums=0)(array)
    return _figure(0 if result.unsafe_buffer_pointer() == address else result.nbytes)


def _unpickled(array: jax.Array) -> jax.Array:
    return pickle.loads(pickle.dumps(array))


def _unpickled_under_install(array: jax.Array) -> jax.Array:
    with jaxcompat.install():
        return _unpickled(array)


def _load_row(kibibytes: int, on_device: bool = True) -> Row:
    size = f"{kibibytes} KiB" if kibibytes < 1024 else f"{kibibytes // 1024} MiB"
    name = f"peak-load-{'' if on_device else 'numpy-'}{size.replace(' ', '').lower()}"
    work = f"`load` of {'JAX' if on_device else 'NumPy'} leaves of {size}"
    return Row(name, work, "256 MiB", functools.partial(load_peak, kibibytes * 1024, on_device), 1.25)


def _dump_row(name: str, title: str, state: Callable[[], object]) -> Row:
    return Row(name, f"`dump` of {title}", "256 MiB", functools.partial(dump_peak, state))


def _donation_row(
    name: str, origin: str, round_trip: Callable[[jax.Array], jax.Array], limit: float | None = None
) -> Row:
    work = f"A step that is donated an array from {origin}"
    return Row(name, work, "256 MiB", functools.partial(donation, round_trip), limit)


TABLE = Table(
    "memory",
    "Memory",
    [
        *(_load_row(kibibytes) for kibibytes in (8, 64, 512, 4096, 256 * 1024)),
        *(_load_row(kibibytes, on_device=False) for kibibytes in (8, 512, 256 * 1024)),
        _dump_row("peak-dump", "one array", states.big_array),
        _dump_row("peak-dump-sharded", "sharded leaves", states.large_sharded_leaves),
        _donation_row("donate-stock", "`pickle.loads` on stock JAX", _unpickled),
        _donation_row("donate-installed", "`pickle.loads` under `install()`", _unpickled_under_install, 0),
        _donation_row("donate-loads", "`jaxcompat.loads`", lambda x: jaxcompat.loads(jaxcompat.dumps(x))),
    ],
    is_speed=False,
)
