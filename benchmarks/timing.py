"""Time contenders in turns, so that a slow moment of the machine meets them all."""

from __future__ import annotations

import gc
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import jax

import jaxcompat

MIB = 1 << 20


class Contender(NamedTuple):
    work: Callable[[], Any]
    # Entered before the clock starts.
    setting: Callable[[], AbstractContextManager[Any]] = nullcontext


def shimmed(work: Callable[[], Any]) -> Contender:
    return Contender(work, jaxcompat.install)


def race(*contenders: Contender | Callable[[], Any], rounds: int = 15) -> list[float]:
    """The median seconds of each, after one round of warming up. Results are awaited."""
    times: list[list[float]] = [[] for _ in contenders]
    turns = list(zip(contenders, times))
    for number in range(rounds + 1):
        # Whoever follows a large free pays for fresh pages, so the order changes. The first round keeps it.
        if number:
            random.Random(number).shuffle(turns)
        for entry, own in turns:
            work, setting = entry if isinstance(entry, Contender) else Contender(entry)
            gc.collect()
            with setting():
                start = time.perf_counter()
                result = jax.block_until_ready(work())
                own.append(time.perf_counter() - start)
            del result
    return [statistics.median(own[1:]) for own in times]


def in_fresh_process(code: str, *arguments: object) -> list[float]:
    """The numbers that `code` prints."""
    output = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    return [float(word) for word in output.split()]


def heading(title: str) -> None:
    print(f"\n## {title}\n", flush=True)


def speedup(work: str, theirs: float, ours: float, peer: str = "stock") -> None:
    print(f"{work:58} {theirs / ours:7.2f}x as fast as {peer} ({ours * 1e3:.1f} ms)", flush=True)


def cost(work: str, ours: float, base: float, of: str) -> None:
    print(f"{work:58} {ours / base:7.2f} of {of}", flush=True)
