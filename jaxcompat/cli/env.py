"""Make an environment with today's JAX and an old project's libraries as they were."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The compatibility layer is on for every Python that starts in the environment. The project's files "
        "are not edited. A later run keeps the date and the options of this one; delete the environment to "
        "start afresh. Exit status: 0 if every import works, 1 if one fails, 2 if no environment was made."
    )
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="FOLDER", help="the project (default: here)"
    )
    parser.add_argument(
        "--as-of",
        metavar="VERSION_OR_DATE",
        help="the project's JAX or date, such as 0.3.17 or 2022-08 (default: from its pins and from git)",
    )
    for flag, dest, metavar, text in (
        (
            "-r",
            "files",
            "FILE",
            "install this requirements file or environment.yml, not the one that is found",
        ),
        ("--with", "added", "REQUIREMENT", "also install this, or use this version instead of the project's"),
        ("--without", "without", "PACKAGE", "do not install this package"),
    ):
        parser.add_argument(flag, dest=dest, action="append", default=[], metavar=metavar, help=text)
    parser.add_argument(
        "--venv", metavar="PATH", help="where to make the environment (default: FOLDER/.venv)"
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="show the plan; install nothing, and run none of the project's code",
    )


def execute(arguments: argparse.Namespace) -> int:
    import tempfile
    from pathlib import Path

    from packaging.utils import canonicalize_name

    from jaxcompat._env import report
    from jaxcompat._env.building import Builder
    from jaxcompat._env.record import Options

    folder = Path(os.path.abspath(arguments.folder))
    if not folder.is_dir():
        raise ValueError(f"{arguments.folder} is not a folder. Name the folder of a project.")
    without = [str(canonicalize_name(name)) for name in arguments.without]
    if needed := {"jax", "jaxlib", "numpy", "jaxcompat"}.intersection(without):
        raise ValueError(f"--without {min(needed)}: every environment needs it.")
    # A later run reuses these, and may start in another folder.
    files = [os.path.relpath(file, folder) if os.path.isfile(file) else file for file in arguments.files]
    added = [
        os.path.abspath(each) if "/" in each and os.path.exists(each) else each for each in arguments.added
    ]
    options = Options(arguments.as_of, files, added, without)
    venv = Path(os.path.abspath(arguments.venv or folder / ".venv"))
    with tempfile.TemporaryDirectory(prefix="jaxcompat-") as scratch:
        builder = Builder(folder, venv, options, Path(scratch), _progress)
        _print(report.heading(builder))
        result = builder.dry_run() if arguments.dry_run else builder.build()
    _print(report.plan(builder, result))
    _print((report.unknown_imports if arguments.dry_run else report.outcome)(builder, result))
    return int(bool(result.broken))


def _progress(step: str) -> None:
    print(f"{step} ...", file=sys.stderr, flush=True)


def _print(lines: Iterable[str]) -> None:
    from jaxcompat._env.uv import without_passwords

    for line in lines:
        # The project's text must not reach the terminal as control codes.
        print("".join(each if each.isprintable() else "?" for each in without_passwords(line)), flush=True)
