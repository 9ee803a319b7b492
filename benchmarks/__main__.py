"""Measure jaxcompat beside its peers, and print the tables of docs/performance.md.

The linter and the compatibility layer have commands of their own: `python -m benchmarks.linter` and
`python -m benchmarks.layer`.
"""

from __future__ import annotations

import argparse
import compileall
import fnmatch
import os
import statistics
import sys
import tempfile
from pathlib import Path

import jaxcompat
from benchmarks import against_machine, against_stock, growth, memory, overhead, peers
from benchmarks.rows import Table, describe_machine, print_table
from benchmarks.timing import Bench

USUAL = [against_stock.TABLE, against_machine.TABLE, peers.TABLE, memory.TABLE, overhead.TABLE]
TABLES = [*USUAL, growth.TABLE]


def select(patterns: list[str]) -> list[Table]:
    """The tables, with only the rows that match a pattern by their own name or by their table's."""
    narrowed = []
    for table in TABLES:
        rows = [
            row
            for row in table.rows
            if table.name in patterns or any(fnmatch.fnmatchcase(row.name, pattern) for pattern in patterns)
        ]
        if rows:
            narrowed.append(table._replace(rows=rows))
    return narrowed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="rows, tables or patterns such as 'tree-*' (default: every table but growth)"
    )
    parser.add_argument("--list", action="store_true", help="print the names, and measure nothing")
    parser.add_argument("--seconds", type=float, default=Bench.seconds, help="how long to time each row")
    parser.add_argument("--best", action="store_true", help="compare best times, which suits a busy machine")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if not select([name])]:
        parser.error(f"no row or table matches {', '.join(unknown)}. --list prints the names.")
    if arguments.list:
        for table in select(arguments.names or ["*"]):
            print(
                table.name, *(f"  {row.name:28}{row.work}; beside {row.peer}" for row in table.rows), sep="\n"
            )
        return 0

    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count=8 {os.environ.get('XLA_FLAGS', '')}"
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    compileall.compile_dir(jaxcompat.__path__[0], quiet=2)  # as pip does when it installs
    print(
        describe_machine(), f"Each ratio compares {'best' if arguments.best else 'median'} times.", sep="\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.seconds, min if arguments.best else statistics.median)
        ran = [print_table(table, bench) for table in select(arguments.names) or USUAL]
    return 0 if all(ran) else 1


if __name__ == "__main__":
    sys.exit(main())
