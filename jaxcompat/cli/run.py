"""Run a script or module, unedited, under jaxcompat.auto."""

from __future__ import annotations

import argparse
import os
import sys

from jaxcompat._base import startup, trace_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [--as-of [PACKAGE=]VERSION_OR_DATE]... [--host-copies PACKAGE]... [--trace FILE] "
        "[--transfers] (script.py | -m module) [args]"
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
    parser.add_argument("--trace", metavar="FILE", help="record copies and removed names, for `lint --trace`")
    parser.add_argument("--transfers", action="store_true", help="report host and device crossings at exit")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")


def execute(arguments: argparse.Namespace) -> int:
    import subprocess

    from jaxcompat import legacy
    from jaxcompat._dating import choices

    script = arguments.script
    if arguments.module is None and script[:1] == ["--"]:
        script = script[1:]
    # argparse hands whatever follows a "--" to `script`, also after -m.
    program = ["-m", *arguments.module, *script] if arguments.module else script
    if not program:
        raise ValueError("Name a script, or a module with -m.")
    with legacy.install(arguments.host_copies):  # raises for a bad name, or a bad date in the environment
        pass
    dates = choices.of_command(arguments.as_of)
    trace = arguments.trace and os.path.abspath(arguments.trace)
    if trace:
        trace_file.create(trace)

    # Python itself runs the program, so argv, __main__, tracebacks and signals are exactly its own.
    # Our sitecustomize switches jaxcompat on there, and in each worker that inherits the environment.
    switch = startup.variables(
        host_copies=arguments.host_copies, trace=trace, transfers=arguments.transfers, announce=True
    )
    environment = {**os.environ, **switch, choices.VARIABLE: choices.show(dates)}
    flags = [f"-W{option}" for option in sys.warnoptions] + ["-O"] * sys.flags.optimize
    command = [sys.executable, *flags, *program]
    if os.name == "posix":
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
