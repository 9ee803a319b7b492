"""Run a script or module, unedited, under jaxcompat.auto."""

from __future__ import annotations

import argparse
import json
import os
import sys

from jaxcompat._base import trace_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [--as-of VERSION_OR_DATE] [--host-copies PACKAGE]... [--trace FILE] [--transfers] "
        "(script.py | -m module) [args]"
    )
    parser.add_argument(
        "--as-of",
        default=os.environ.get("JAXCOMPAT_AS_OF") or None,
        metavar="VERSION_OR_DATE",
        help="give the results of this JAX, such as 0.3.17 or 2022-08 (default: JAXCOMPAT_AS_OF)",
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

    script = arguments.script
    if arguments.module is None and script[:1] == ["--"]:
        script = script[1:]
    # argparse hands whatever follows a "--" to `script`, also after -m.
    program = ["-m", *arguments.module, *script] if arguments.module else script
    if not program:
        raise ValueError("Name a script, or a module with -m.")
    with legacy.install(arguments.host_copies, arguments.as_of):  # raises for a bad name or release
        pass
    trace = arguments.trace and os.path.abspath(arguments.trace)
    if trace:
        trace_file.create(trace)

    # Python itself runs the program, so argv, __main__, tracebacks and signals are exactly its own.
    # Our sitecustomize switches jaxcompat on there, and in each worker that inherits the environment.
    settings = {
        "prefix": sys.prefix,
        "host_copies": arguments.host_copies,
        "as_of": arguments.as_of,
        "trace": trace,
        "transfers": arguments.transfers,
    }
    folders = [os.path.join(os.path.dirname(__file__), "_startup"), os.environ.get("PYTHONPATH")]
    environment = {
        **os.environ,
        # A program that imports jaxcompat.auto itself must not add another release.
        "JAXCOMPAT_AS_OF": arguments.as_of or "",
        "JAXCOMPAT_RUN": json.dumps(settings),
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
    }
    flags = [f"-W{option}" for option in sys.warnoptions] + ["-O"] * sys.flags.optimize
    command = [sys.executable, *flags, *program]
    if os.name == "posix":
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
