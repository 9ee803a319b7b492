"""Named measurements, and the Markdown tables that report them."""

from __future__ import annotations

import importlib.util
import os
import platform
import traceback
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax

import jaxcompat
from benchmarks.timing import Bench, Figure, NotRun


class Row(NamedTuple):
    name: str
    work: str
    peer: str
    measure: Callable[[Bench], Figure]
    # The worst ratio that the project accepts on CPU.
    limit: float | None = None


class Table(NamedTuple):
    name: str
    title: str
    rows: Sequence[Row]
    # Whether a ratio is a speed, where more is better, or a cost.
    is_speed: bool = True


def require(*modules: str) -> None:
    """Raises NotRun unless all the modules are installed."""
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise NotRun(f"needs {', '.join(missing)}")


def describe_machine() -> str:
    device = jax.devices()[0]
    return (
        f"jaxcompat {jaxcompat.__version__} on JAX {jax.__version__} and Python {platform.python_version()}, "
        f"with {jax.device_count()} {device.platform} device(s) of the kind `{device.device_kind}`. "
        f"The host runs {platform.system()} on {os.cpu_count()} {platform.machine()} cores."
    )


def print_table(table: Table, bench: Bench) -> bool:
    """Measures and prints each row in turn. Returns whether none raised an error."""
    ratio, limit = ("Times as fast", "At least") if table.is_speed else ("Multiple", "At most")
    print(f"\n### {table.title}\n")
    _print_cells("Row", "Work", "Beside", ratio, "jaxcompat takes", limit)
    print("|---" * 6 + "|")
    all_ran = True
    for row in table.rows:
        try:
            cells = _result_cells(row.measure(bench), row.limit, table.is_speed)
        except NotRun as reason:
            cells = f"not run: {reason}", "", ""
        except Exception as error:  # the other rows are still worth having
            traceback.print_exc()
            cells, all_ran = (f"FAILED: {type(error).__name__}", "", ""), False
        bench.remove_files()
        _print_cells(f"`{row.name}`", row.work, row.peer, *cells)
    return all_ran


def _result_cells(figure: Figure, limit: float | None, is_speed: bool) -> tuple[str, str, str]:
    ratio = f"{figure.ratio:.{2 if figure.ratio < 10 else 0}f}"
    if limit is None or jax.default_backend() != "cpu":
        return ratio, figure.amount, ""
    missed = figure.ratio < limit if is_speed else figure.ratio > limit
    return ratio, figure.amount, f"{limit:g} (missed)" if missed else f"{limit:g}"


def _print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
