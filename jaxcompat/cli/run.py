"""Run a script, notebook, module or any command, unedited, under the compatibility layer."""

from __future__ import annotations

import argparse
import os
import sys

from jaxcompat._base import startup, trace_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [--as-of [PACKAGE=]VERSION_OR_DATE]... [--host-copies PACKAGE]... [--trace FILE] "
        "[--transfers] (script.py | notebook.ipynb | -m module | -c code | command) [args]"
    )
    parser.epilog = (
        "The layer is on in every Python of this environment that the program starts. In a project for "
        "which `jaxcompat env` made .venv, that environment is used. A notebook is run by IPython, without "
        "its `pip install` lines, and is not written to. The exit status is the program's own."
    )
    parser.add_argument(
        "--as-of",
        action="append",
        default=[],
        metavar="[PACKAGE=]VERSION_OR_DATE",
        help="date the program, or one package: a JAX release such as 0.3.17, a date such as 2022-08, or "
        "today. May be repeated.",
    )
    parser.add_argument(
        "--host-copies",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="this package's eager copies return NumPy, as on JAX 0.2.28",
    )
    parser.add_argument(
        "--trace", metavar="FILE", help="record each line that needed the layer, for `lint --trace`"
    )
    parser.add_argument(
        "--transfers", action="store_true", help="report transfers between host and device at exit"
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    parser.add_argument("-c", dest="code", nargs=argparse.REMAINDER, help="run this code, as python -c does")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a file or a command, and its arguments")


def execute(arguments: argparse.Namespace) -> int:
    import subprocess
    from pathlib import Path

    from jaxcompat import legacy
    from jaxcompat._dating import choices
    from jaxcompat.cli import _launching

    # argparse hands whatever follows a "--" to `program`, also after -m and -c.
    program = arguments.program
    if arguments.module or arguments.code:
        program = ["-m" if arguments.module else "-c", *(arguments.module or arguments.code), *program]
    elif program[:1] == ["--"]:
        program = program[1:]
    if not program:
        raise ValueError("Name a script, a notebook or a command, a module with -m, or code with -c.")
    python = _launching.python_for(Path.cwd())
    command = _launching.command_line(program, python)
    with legacy.install(arguments.host_copies):  # raises for a bad name, or a bad date in the environment
        pass
    dates = choices.of_command(arguments.as_of)
    trace = arguments.trace and os.path.abspath(arguments.trace)
    if trace:
        trace_file.create(trace)

    # Python itself runs the program, so argv, __main__, tracebacks and signals are exactly its own.
    # Our sitecustomize switches jaxcompat on there, and in each worker that inherits the environment.
    switch = startup.variables(
        prefix=python.prefix,
        host_copies=arguments.host_copies,
        trace=trace,
        transfers=arguments.transfers,
        announce=True,
    )
    environment = {**os.environ, **switch, choices.VARIABLE: choices.show(dates)}
    if command[0] != python.executable or program[0].endswith(".ipynb"):
        environment["PATH"] = python.search_path
    if python.prefix != sys.prefix:
        print(
            f"jaxcompat: running in {python.prefix}, which `jaxcompat env` made.", file=sys.stderr, flush=True
        )
    if os.name == "posix":
        os.execve(command[0], command, environment)
    return subprocess.call(command, env=environment)
