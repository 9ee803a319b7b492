"""Time contenders in turns, so that a slow moment of the machine meets them all."""

from __future__ import annotations

import ctypes
import gc
import platform
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Union

import jax

import jaxcompat

MIB = 1 << 20
FEWEST_ROUNDS, MOST_ROUNDS = 5, 101
Work = Callable[[], object]


class NotRun(Exception):
    """This machine cannot take the measurement. The message says why."""


class Contender(NamedTuple):
    work: Work
    # Entered before the clock starts, and left after it stops.
    setting: Callable[[], AbstractContextManager[object]] = nullcontext
    # Looking for arrays to await would take longer than loading a large result that has none.
    gives_arrays: bool = True


Entrant = Union[Contender, Work]


class Figure(NamedTuple):
    ratio: float
    # jaxcompat's side of the ratio, with its unit.
    amount: str


@contextmanager
def fresh_memory() -> Iterator[None]:
    """Has glibc give freed memory back to the system, so that the next large result must fault its pages in.

    Whether malloc happens to have such memory at hand changes a large copy's time by a factor of four.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    yield


def under_install(work: Work) -> Contender:
    return Contender(work, jaxcompat.install)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f} ms"


@dataclass(frozen=True)
class Bench:
    """Where a measurement keeps its files, how long it goes on, and how its times become one number."""

    folder: Path
    seconds: float = 1.5
    statistic: Callable[[Iterable[float]], float] = statistics.median

    def race(self, *entrants: Entrant) -> list[float]:
        """The seconds that each takes, after one round of warming up. Results are awaited."""
        turns: list[tuple[Entrant, list[float]]] = [(entrant, []) for entrant in entrants]
        for entrant in entrants:
            time_once(entrant)
        # The collection before each turn would otherwise walk every imported module.
        gc.collect()
        gc.freeze()
        deadline = time.perf_counter() + self.seconds
        for number in range(MOST_ROUNDS):
            if number >= FEWEST_ROUNDS and time.perf_counter() > deadline:
                break
            # Whoever follows a large free pays for fresh pages, so the order changes.
            for entrant, times in random.Random(number).sample(turns, len(turns)):
                gc.collect()
                times.append(time_once(entrant))
        gc.unfreeze()
        return [self.statistic(times) for _, times in turns]

    def speed(self, ours: Entrant, theirs: Entrant) -> Figure:
        """How many times as fast `ours` is."""
        own, other = self.race(ours, theirs)
        return Figure(other / own, milliseconds(own))

    def cost(self, ours: Entrant, theirs: Entrant) -> Figure:
        """How many times as long `ours` takes."""
        ratio, amount = self.speed(ours, theirs)
        return Figure(1 / ratio, amount)

    def remove_files(self) -> None:
        shutil.rmtree(self.folder)
        self.folder.mkdir()


def time_once(entrant: Entrant) -> float:
    work, setting, gives_arrays = entrant if isinstance(entrant, Contender) else Contender(entrant)
    with setting():
        start = time.perf_counter()
        result = work()  # held, so that freeing it is not timed
        if gives_arrays:
            jax.block_until_ready(result)
        return time.perf_counter() - start


def in_fresh_process(code: str, *arguments: object) -> list[float]:
    """The numbers that `code` prints."""
    if jax.default_backend() == "tpu":
        raise NotRun("a second process cannot open the TPU")
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    return [float(word) for word in output.split()]
