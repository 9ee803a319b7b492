"""Copies, dumps and loads beside stock JAX and pickle."""

from __future__ import annotations

import copy
import itertools
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import jax

import jaxcompat
from benchmarks import files, states
from benchmarks.rows import Row, Table
from benchmarks.timing import (
    MIB,
    Bench,
    Contender,
    Figure,
    fresh_memory,
    in_fresh_process,
    milliseconds,
    time_once,
    under_install,
)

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


def first_deepcopy(bench: Bench) -> Figure:
    runs = [[in_fresh_process(FIRST_DEEPCOPY, who)[0] for who in ("ours", "stock")] for _ in range(3)]
    ours, stock = map(bench.statistic, zip(*runs))
    return Figure(stock / ours, milliseconds(ours))


def deepcopy(bench: Bench, value: object) -> Figure:
    return _race_copies(bench, value, under_install(lambda: copy.deepcopy(value)))


def _race_copies(bench: Bench, value: object, ours: Contender) -> Figure:
    stock = Contender(lambda: copy.deepcopy(value))
    if max(leaf.nbytes for leaf in jax.tree_util.tree_leaves(value)) < MIB:
        return bench.speed(ours, stock)

    @contextmanager
    def setting() -> Iterator[None]:
        with ours.setting(), fresh_memory():
            yield

    return bench.speed(ours._replace(setting=setting), stock._replace(setting=fresh_memory))


def repeated_copy(bench: Bench, value: object) -> Figure:
    # A tree that is copied often gets compiled programs, which are made in the background.
    deadline = time.perf_counter() + bench.seconds
    for count in itertools.count():
        if count >= 8 and time.perf_counter() > deadline:
            break
        time_once(lambda: jaxcompat.copy(value))
    for thread in threading.enumerate():
        if thread.name == "jaxcompat-compile":
            thread.join()
    return _race_copies(bench, value, Contender(lambda: jaxcompat.copy(value)))


def dump(bench: Bench, value: object) -> Figure:
    return files.race_dumps(bench, value, files.OPEN_FILE, files.PICKLE)


def load(bench: Bench, value: object) -> Figure:
    return files.race_loads(bench, value, files.PICKLE)


def pickle_dumps(bench: Bench, value: object) -> Figure:
    stock = files.on_fresh_arrays(pickle.dumps, value)

    @contextmanager
    def installed() -> Iterator[None]:
        with stock.setting(), jaxcompat.install():
            yield

    return bench.speed(Contender(stock.work, installed), stock)


def pickle_loads(bench: Bench, value: object) -> Figure:
    stock = pickle.dumps(value)
    with jaxcompat.install():
        ours = pickle.dumps(value)
    return bench.speed(under_install(lambda: pickle.loads(ours)), lambda: pickle.loads(stock))


def method_copy(bench: Bench) -> Figure:
    array = states.big_array()
    return bench.speed(under_install(lambda: array.copy()), lambda: array.copy())


def replace(bench: Bench) -> Figure:
    return files.race_dumps(bench, states.big_array(), files.PATH, files.PICKLE, replacing=True)


# Name: what is timed, its peer, and the race.
ACTIONS = {
    "deepcopy": ("Repeated `copy.deepcopy` of {}, under `install()`", "the same on stock JAX", deepcopy),
    "copy": ("Repeated `jaxcompat.copy` of {}", "stock `copy.deepcopy`", repeated_copy),
    "dump": ("`dump` of {}", "`pickle.dump`", dump),
    "load": ("`load` of {}", "`pickle.load`", load),
    "pickle-dumps": ("`pickle.dumps` of {}, under `install()`", "the same on stock JAX", pickle_dumps),
    "pickle-loads": ("`pickle.loads` of {}, under `install()`", "the same on stock JAX", pickle_loads),
}
LIMITS = {
    "plain-load": 0.5,
    "tree-deepcopy": 3,
    "tree-copy": 8,
    "tree-load": 4,
    "tree-pickle-dumps": 0.8,
    "sharded-dump": 1,
    "sharded-load": 1,
}
FOUR_ACTIONS = ("deepcopy", "copy", "dump", "load")


def _rows(prefix: str, title: str, make: Callable[[], object], *actions: str) -> list[Row]:
    def row(action: str) -> Row:
        name, (work, peer, race) = f"{prefix}-{action}", ACTIONS[action]
        return Row(name, work.format(title), peer, lambda bench: race(bench, make()), LIMITS.get(name))

    return [row(action) for action in actions]


TABLE = Table(
    "stock",
    "Beside stock JAX",
    [
        Row(
            "tree-first-deepcopy",
            "First `copy.deepcopy` of 1,000 small leaves, under `install()`",
            "the same on stock JAX",
            first_deepcopy,
            25,
        ),
        *_rows("tree", "1,000 small leaves", states.small_leaves, *ACTIONS),
        *_rows("plain", "100,000 plain dicts", states.plain_dicts, "dump", "load"),
        *_rows("sharded", "200 small sharded leaves", states.small_sharded_leaves, *FOUR_ACTIONS),
        *_rows("large-sharded", "8 sharded leaves of 32 MiB", states.large_sharded_leaves, *FOUR_ACTIONS),
        *_rows("model", "the model", states.model, *FOUR_ACTIONS),
        Row("array-copy", "`x.copy()` of 256 MiB, under `install()`", "the same on stock JAX", method_copy),
        *_rows("array", "256 MiB", states.big_array, "dump", "load"),
        Row(
            "array-replace", "`dump` of 256 MiB over an old file, with `sync=False`", "`pickle.dump`", replace
        ),
    ],
)
