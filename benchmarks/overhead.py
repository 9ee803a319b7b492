"""What jaxcompat costs a program that is not copying or saving."""

from __future__ import annotations

import functools
import timeit

import jax
import jax.numpy as jnp

from benchmarks.rows import Row, Table
from benchmarks.timing import Bench, Figure, in_fresh_process, milliseconds, under_install

START_UP = """
import sys, time
for code in ("import jax", sys.argv[1]):
    start = time.perf_counter()
    exec(code)
    print(time.perf_counter() - start)
"""


def start_up(code: str, bench: Bench) -> Figure:
    importing_jax, ours = map(bench.statistic, zip(*(in_fresh_process(START_UP, code) for _ in range(5))))
    return Figure(ours / importing_jax, milliseconds(ours))


def jitted_calls(bench: Bench) -> Figure:
    function, array = jax.jit(lambda x: x + 1), jnp.ones(4)

    def calls() -> float:
        return timeit.timeit(lambda: function(array), number=5000)

    return bench.cost(under_install(calls), calls)


def _start_up_row(name: str, code: str) -> Row:
    return Row(name, f"`{code}`", "`import jax`", functools.partial(start_up, code))


TABLE = Table(
    "overhead",
    "Overhead",
    [
        _start_up_row("start-install", "import jaxcompat; jaxcompat.install()"),
        _start_up_row("start-auto", "import jaxcompat.auto"),
        Row("jitted-calls", "5,000 jitted calls under `install()`", "the same on stock JAX", jitted_calls),
    ],
    is_speed=False,
)
