"""What the drop-in costs a program that is written for today's JAX: `python -m benchmarks.drop_in`."""

from __future__ import annotations

import compileall
import functools
import sys
import tempfile
import timeit
from contextlib import ExitStack
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxcompat
from benchmarks.overhead import START_UP
from benchmarks.rows import Row, Table, describe_machine, print_table
from benchmarks.timing import Bench, Contender, Figure, in_fresh_process, milliseconds

BUDGET = 0.05


def drop_in() -> ExitStack:
    stack = ExitStack()
    stack.enter_context(jaxcompat.install())
    stack.enter_context(jaxcompat.legacy.install())
    return stack


def start_up(bench: Bench) -> Figure:
    seconds = bench.statistic(in_fresh_process(START_UP, "import jaxcompat.auto")[1] for _ in range(7))
    return Figure(seconds / BUDGET, milliseconds(seconds))


def calls(statement: str, bench: Bench) -> Figure:
    x = jnp.arange(4.0)
    names = {"jax": jax, "jnp": jnp, "x": x, "jitted": jax.jit(lambda v: v + 1), "first": lambda a, b: a}
    names["tree"] = {"w": x, "b": [x, x]}
    # The statement looks its function up each time, so it gets the drop-in's while that is on.
    work = functools.partial(timeit.Timer(statement, globals=names).timeit, 2000)
    return bench.cost(Contender(work, drop_in), work)


def _calls_row(name: str, statement: str, limit: float) -> Row:
    return Row(
        name, f"2,000 of `{statement}`", "the same on stock JAX", functools.partial(calls, statement), limit
    )


TABLE = Table(
    "drop-in",
    "The drop-in",
    [
        Row("import", "`import jaxcompat.auto`, after `import jax`", "50 ms", start_up, 1),
        _calls_row("jitted", "jitted(x)", 1.03),
        _calls_row("tree-map", "jax.tree.map(id, tree)", 1.1),
        _calls_row("tree-map-two", "jax.tree_util.tree_map(first, tree, tree)", 1.1),
        _calls_row("clip", "jnp.clip(x, min=1.0, max=2.0)", 1.1),
        _calls_row("sum", "jnp.sum(x)", 1.1),
        _calls_row("square", "jnp.square(x)", 1.1),
        _calls_row("asarray", "jnp.asarray(x)", 1.1),
        _calls_row("equal", "x == x", 1.1),
    ],
    is_speed=False,
)

if __name__ == "__main__":
    compileall.compile_dir(jaxcompat.__path__[0], quiet=2)  # as pip does when it installs
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not print_table(TABLE, Bench(Path(folder), seconds=4)))
