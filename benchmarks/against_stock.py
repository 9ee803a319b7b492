"""Copies, dumps and loads beside stock JAX, and beside the machine's own limits."""

from __future__ import annotations

import copy
import os
import pickle
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxcompat
from benchmarks import states
from benchmarks.timing import Contender, cost, heading, in_fresh_process, race, shimmed, speedup
from jaxcompat._jax.host_buffers import aligned_empty

FIRST_DEEPCOPY = """
import copy, sys, time, jax, jaxcompat
from benchmarks.states import small_leaves
tree = jax.block_until_ready(small_leaves())
if sys.argv[1] == "ours":
    jaxcompat.install()
start = time.perf_counter()
jax.block_until_ready(copy.deepcopy(tree))
print(time.perf_counter() - start)
"""


def stock_dump(value: Any, path: Path) -> None:
    with open(path, "wb") as file:
        pickle.dump(value, file, 5)


def stock_load(path: Path) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def dumping(write: Any, value: Any, path: Path, replacing: bool = False) -> Contender:
    """Writes a new copy each time, as training does: JAX keeps a host copy of what it has pickled before."""
    fresh = []

    @contextmanager
    def setting() -> Iterator[None]:
        # Replacing a file makes some file systems start writing to the disk, so that is timed apart.
        os.sync() if replacing else path.unlink(missing_ok=True)
        fresh.append(jax.block_until_ready(jaxcompat.copy(value)))
        yield
        fresh.clear()

    return Contender(lambda: write(fresh[0], path), setting)


def raw_write(array: Any, path: Path) -> None:
    path.write_bytes(np.asarray(array).data)


def raw_read(path: Path) -> Any:
    buffer = aligned_empty((path.stat().st_size,), "uint8")  # some CPUs fill an unaligned one at half speed
    with open(path, "rb") as file:
        file.readinto(buffer.data)
    return buffer


def compare(name: str, value: Any, folder: Path) -> None:
    stock, shim, batched = race(
        lambda: copy.deepcopy(value),
        shimmed(lambda: copy.deepcopy(value)),
        lambda: jaxcompat.copy(value),
    )
    speedup(f"{name}: repeated copy.deepcopy", stock, shim)
    speedup(f"{name}: jaxcompat.copy", stock, batched, "stock deepcopy")
    theirs, ours = folder / "stock", folder / "ours"
    dumps = dumping(stock_dump, value, theirs), dumping(jaxcompat.dump, value, ours)
    speedup(f"{name}: dump", *race(*dumps), "pickle.dump")
    speedup(f"{name}: load", *race(lambda: stock_load(theirs), lambda: jaxcompat.load(ours)), "pickle.load")


def trees(folder: Path) -> None:
    heading("1,000 small leaves in 100 shapes")
    runs = [[in_fresh_process(FIRST_DEEPCOPY, who)[0] for who in ("stock", "ours")] for _ in range(5)]
    speedup("tree: first copy.deepcopy", *map(statistics.median, zip(*runs)))
    compare("tree", states.small_leaves(), folder)


def sharded(folder: Path) -> None:
    heading("Sharded over every device (stock pickle loses the sharding)")
    compare("200 small sharded leaves", states.sharded([(1, 8 + index % 20) for index in range(200)]), folder)
    compare("8 large sharded leaves", states.sharded([(1024, 1024)] * 8), folder)


def big(folder: Path) -> None:
    heading("One array of 256 MiB")
    array, path = states.big_array(), folder / "ours"
    host = np.array(array)
    stock, ours, limit = race(lambda: array.copy(), shimmed(lambda: array.copy()), host.copy, rounds=31)
    speedup("x.copy()", stock, ours)
    cost("x.copy()", ours, limit, "a NumPy copy's time")

    writers = ((stock_dump, folder / "stock"), (jaxcompat.dump, path), (raw_write, folder / "raw"))
    stock, ours, limit = race(*(dumping(write, array, file) for write, file in writers))
    speedup("dump", stock, ours, "pickle.dump")
    cost("dump", ours, limit, "a raw write's time")
    stock, ours = race(*(dumping(write, array, file, replacing=True) for write, file in writers[:2]))
    speedup("dump over an existing file", stock, ours, "pickle.dump")

    os.sync()
    stock, ours, limit = race(
        lambda: stock_load(folder / "stock"),
        lambda: jaxcompat.load(path),
        lambda: raw_read(folder / "raw"),
    )
    speedup("load", stock, ours, "pickle.load")
    cost("load", ours, limit, "a raw read's time")


def borders(folder: Path) -> None:
    heading("Borders, for one array of 64 MiB")
    array = states.big_array(64)
    host = np.array(array)
    work = {"to_host(writable=True)": lambda: jaxcompat.to_host(array, writable=True)}
    work["to_device"] = lambda: jaxcompat.to_device(host)
    try:
        from jaxcompat.torch import from_torch, to_torch
    except ImportError:
        print("to_torch and from_torch: not run, torch is not installed")
    else:
        tensor = to_torch(array)
        work.update(to_torch=lambda: to_torch(array), from_torch=lambda: from_torch(tensor))
    limit, *times = race(host.copy, *work.values(), rounds=31)
    for name, seconds in zip(work, times):
        cost(name, seconds, limit, "a NumPy copy's time")
