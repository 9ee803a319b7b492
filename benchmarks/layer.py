"""What the compatibility layer costs current code and old code: `python -m benchmarks.layer`."""

from __future__ import annotations

import compileall
import functools
import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import ExitStack
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxcompat
from benchmarks.rows import Row, Table, describe_machine, print_table, require
from benchmarks.timing import Bench, Contender, Figure, milliseconds

JOBS = Path(__file__).with_name("jobs")
# JAX has been imported, so the time is the layer's alone. A full collection that falls into it is not.
START_UP = """
import gc, time, jax
gc.collect()
start = time.perf_counter()
import jaxcompat.auto
from jaxcompat.legacy import _callers
import importlib.util
for name in {libraries}:
    _callers.of_module(name, importlib.util.find_spec(name).origin)
print(time.perf_counter() - start)
"""


def layer(as_of: str | None) -> ExitStack:
    stack = ExitStack()
    stack.enter_context(jaxcompat.install())
    stack.enter_context(jaxcompat.legacy.install(as_of=as_of))
    return stack


def start_up(as_of: str, libraries: tuple[str, ...], budget: float, is_cached: bool, bench: Bench) -> Figure:
    require(*libraries)

    def once(number: int) -> float:
        cache = bench.folder / str(0 if is_cached else number)
        variables = {**os.environ, "JAXCOMPAT_AS_OF": as_of, "JAXCOMPAT_CACHE": str(cache)}
        command = [sys.executable, "-c", START_UP.format(libraries=libraries)]
        return float(subprocess.check_output(command, env=variables, cwd=bench.folder))

    seconds = bench.statistic([once(number) for number in range(6)][1:])
    return Figure(seconds / budget, milliseconds(seconds))


def calls(statement: str, as_of: str | None, stock: str, bench: Bench) -> Figure:
    x = jnp.arange(4.0)
    names = {"jax": jax, "jnp": jnp, "x": x, "jitted": jax.jit(lambda v: v + 1), "first": lambda a, b: a}
    names.update(tree={"w": x, "b": [x, x]}, index=jnp.arange(2), __name__="__main__")

    def warm(text: str, as_of: str | None, under_layer: bool) -> Contender:
        # The statement looks its function up each time, so it gets the layer's while that is on.
        timer = timeit.Timer(text, globals=names)

        def setting() -> ExitStack:
            stack = layer(as_of) if under_layer else ExitStack()
            timer.timeit(20)  # a change of date clears JAX's caches
            return stack

        return Contender(functools.partial(timer.timeit, 5000), setting)

    return bench.cost(warm(statement, as_of, True), warm(stock, None, False))


def training(bench: Bench) -> Figure:
    def seconds(*command: str) -> float:
        start = time.perf_counter()
        losses.add(subprocess.check_output([sys.executable, *command], stderr=subprocess.DEVNULL))
        return time.perf_counter() - start

    losses: set[bytes] = set()
    old, migrated = JOBS / "old.py", JOBS / "migrated.py"
    pairs = [(seconds("-m", "jaxcompat", "run", str(old)), seconds(str(migrated))) for _ in range(6)][1:]
    if len(losses) != 1:
        raise AssertionError(f"The two jobs end with different losses: {losses}")
    ours, theirs = map(bench.statistic, zip(*pairs))
    return Figure(ours / theirs, milliseconds(ours))


def _rows(
    prefix: str, as_of: str | None, limit: float, statements: dict[str, str | tuple[str, str]]
) -> list[Row]:
    rows = []
    for name, texts in statements.items():
        ours, stock = (texts, texts) if isinstance(texts, str) else texts
        peer = "the same on stock JAX" if ours == stock else f"`{stock}` on stock JAX"
        measure = functools.partial(calls, ours, as_of, stock)
        rows.append(Row(f"{prefix}-{name}", f"5,000 of `{ours}`", peer, measure, limit))
    return rows


def _start_up_row(name: str, work: str, as_of: str, budget: float, is_cached: bool = True) -> Row:
    libraries = () if is_cached else ("flax", "tensorflow_probability")
    measure = functools.partial(start_up, as_of, libraries, budget, is_cached)
    return Row(name, work, milliseconds(budget), measure, 1)


COMMON = {
    "jitted": "jitted(x)",
    "asarray": "jnp.asarray(x)",
    "sum": "jnp.sum(x)",
    "equal": "x == x",
    "tree-map": "jax.tree_util.tree_map(first, tree, tree)",
}
OLD = {
    **COMMON,
    "floor": "jnp.floor(x)",
    "take": ("jnp.take(x, index)", "jnp.take(x, index, mode='clip')"),
    "clip": ("jnp.clip(x, a_min=1.0)", "jnp.clip(x, min=1.0)"),
    "product": ("jnp.product(x)", "jnp.prod(x)"),
}
TABLE = Table(
    "layer",
    "The compatibility layer",
    [
        _start_up_row("start-current", "`import jaxcompat.auto` in a current program", "today", 0.06),
        _start_up_row("start-old", "the same in a program of 2022", "2022-02", 0.06),
        _start_up_row("start-first", "the same with no cache, flax and TFP", "", 2, is_cached=False),
        *_rows("current", "today", 1.02, COMMON),
        *_rows("undated", None, 1.02, COMMON),
        *_rows("old", "2022-02", 1.15, OLD),
        Row(
            "training",
            "a whole job of 2022 under `jaxcompat run`",
            "the job migrated by hand",
            training,
            1.03,
        ),
    ],
    is_speed=False,
)

if __name__ == "__main__":
    compileall.compile_dir(jaxcompat.__path__[0], quiet=2)  # as pip does when it installs
    print(describe_machine())
    chosen = [row for row in TABLE.rows if row.name.startswith(tuple(sys.argv[1:]) or "")]
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not print_table(TABLE._replace(rows=chosen), Bench(Path(folder), seconds=3)))
