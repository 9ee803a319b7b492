"""Show which JAX each package sees under the compatibility layer, and why."""

from __future__ import annotations

import argparse
import json
import os
from typing import TYPE_CHECKING, TypedDict

from jaxcompat.cli._table import print_table

if TYPE_CHECKING:
    from jaxcompat._dating.dates import Package
    from jaxcompat._history.versions import Version


class Row(TypedDict):
    package: str
    jax: str
    # "old", "current" or "undated".
    age: str
    reason: str
    not_restored: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "script", nargs="?", help="the program (default: all modules of the project in the current folder)"
    )
    parser.add_argument(
        "--as-of",
        action="append",
        default=[],
        metavar="[PACKAGE=]VERSION_OR_DATE",
        help="as for `jaxcompat run`",
    )
    parser.add_argument("--output-format", choices=("text", "json"), default="text", help="default: text")


def execute(arguments: argparse.Namespace) -> int:
    from importlib import metadata

    from jaxcompat._dating import choices
    from jaxcompat._dating.dates import Dates
    from jaxcompat._dating.program import Program
    from jaxcompat._history import versions

    if arguments.script and not os.path.isfile(arguments.script):
        raise ValueError(f"{arguments.script!r} is not a file. Name the script that you run, or none.")
    running = versions.of(metadata.version("jax"))
    program = Program(os.getcwd(), script=os.path.realpath(arguments.script) if arguments.script else "")
    chosen = choices.merge(choices.in_files(program.folder), choices.of_command(arguments.as_of))
    dates = Dates(running, program, chosen)
    rows = [_row(package, running) for package in (dates.program, *dates.installed())]
    if arguments.output_format == "json":
        print(json.dumps(rows, indent=2))
    else:
        _print(rows)
    return 0


def _row(package: Package, running: Version) -> Row:
    from jaxcompat._history import additions, catalogue, versions

    age = "current" if package.oldest >= running else "undated" if package.release is None else "old"
    entries = () if age == "current" else filter(None, map(catalogue.lookup, sorted(package.needs("jax"))))
    lost = [entry.name for entry in entries if entry.removed_by(running) and not additions.is_restored(entry)]
    return Row(
        package=package.name,
        jax=versions.show(package.release or running),
        age=age,
        reason=package.reason,
        # A module that is gone is shown by the names that are taken from it.
        not_restored=[name for name in lost if not any(other.startswith(f"{name}.") for other in lost)],
    )


def _print(rows: list[Row]) -> None:
    table = [("Package", "JAX", "Age", "Why")]
    for row in rows:
        table.append((row["package"], row["jax"], row["age"], row["reason"]))
        table += [("", "", "", f"cannot be restored: {name}") for name in row["not_restored"]]
    print_table(table)
