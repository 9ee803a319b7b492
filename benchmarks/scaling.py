"""Memory, growth with size, and what `install()` costs."""

from __future__ import annotations

import statistics
import timeit
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxcompat
from benchmarks import states
from benchmarks.against_stock import dumping, raw_read, raw_write
from benchmarks.timing import MIB, cost, heading, in_fresh_process, race, shimmed

PEAK = """
import sys, jaxcompat
from benchmarks import states
def kibibytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field))
action, path = sys.argv[1:]
jaxcompat.loads(jaxcompat.dumps(states.big_array(1)))
array = {"dump": states.big_array, "dump sharded": lambda: states.sharded([(2048, 4096)])}.get(action, int)()
open("/proc/self/clear_refs", "w").write("5")
before = kibibytes("VmRSS")
jaxcompat.load(path).block_until_ready() if action == "load" else jaxcompat.dump(array, path)
print((kibibytes("VmHWM") - before) * 1024)
"""
INSTALL = """
import sys, time, jax
start = time.perf_counter()
exec(sys.argv[1])
print(time.perf_counter() - start)
"""


def memory(folder: Path) -> None:
    heading("Extra resident memory, for 256 MiB")
    if not Path("/proc/self/clear_refs").exists():
        print("not run: it needs Linux")
        return
    for action in ("dump sharded", "dump", "load"):
        cost(action, in_fresh_process(PEAK, action, folder / "state")[0], 256 * MIB, "the array's size")


def _work(value: Any, path: Path) -> list[Any]:
    return [lambda: jaxcompat.copy(value), dumping(jaxcompat.dump, value, path), lambda: jaxcompat.load(path)]


def growth(folder: Path) -> None:
    heading("Ten times the size")
    path, raw = folder / "state", folder / "raw"
    small, large = (race(*_work(states.small_leaves(count), path)) for count in (1000, 10_000))
    for action, before, after in zip(("copy", "dump", "load"), small, large):
        cost(f"10,000 leaves: {action}", after, before, "the time for 1,000")

    # Fresh memory and disk cost more in such amounts, whoever asks, so the machine's limits are the measure.
    array = states.big_array(2560)
    limits = np.asarray(array).copy, dumping(raw_write, array, raw), lambda: raw_read(raw)
    for action, ours, limit in zip(("copy", "write", "read"), _work(array, path), limits):
        cost(f"2.5 GiB: {action}", *race(ours, limit, rounds=5), f"a raw {action}'s time")
    del limits, ours, limit
    raw.unlink()

    array = jnp.arange((4096 + 64) * MIB // 4, dtype="int32")
    jaxcompat.dump(array, path)
    if not jnp.array_equal(jaxcompat.copy(jaxcompat.load(path)), array):
        raise AssertionError("An array of over 4 GiB came back changed")
    print(f"One array of {array.nbytes / 1024 / MIB:.2f} GiB comes back equal")


def overhead(folder: Path) -> None:
    heading("Overhead")
    for code in ("import jaxcompat; jaxcompat.install()", "import jaxcompat.auto"):
        seconds = statistics.median(in_fresh_process(INSTALL, code)[0] for _ in range(7))
        print(f"{code:58} {seconds * 1e3:7.1f} ms after importing JAX")
    function, array = jax.jit(lambda x: x + 1), jnp.ones(4)

    def calls() -> float:
        return timeit.timeit(lambda: function(array), number=5000)

    stock, ours = race(calls, shimmed(calls), rounds=31)
    cost("a jitted call under install()", ours, stock, "its stock time")
