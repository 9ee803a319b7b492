"""Rewrite a pickle in today's format or as portable NumPy, or join the files of several processes."""

from __future__ import annotations

import argparse
import os
import pickle
import sys
from contextlib import ExitStack


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="one file, or one from each process of a job"
    )
    parser.add_argument("out", metavar="OUT", help="compressed if it ends in .gz")
    parser.add_argument("--portable", action="store_true", help="write a file that NumPy alone reads")
    parser.add_argument(
        "--trust-order",
        action="store_true",
        help="join files of processes that did not pickle in step, or whose other values differ",
    )


def execute(arguments: argparse.Namespace) -> int:
    import jax  # noqa: F401  (before our modules, for patches that wait for it)

    from jaxcompat._pickling import joining, reading, writing
    from jaxcompat._pickling.streams import sink, source

    out = arguments.out
    if os.path.exists(out):
        if any(os.path.samefile(path, out) for path in arguments.files):
            raise ValueError(f"{out} is also an input. Write the result to another file.")
        # `convert part*.pkl` without an OUT would otherwise replace the last part.
        if joining.is_part(out):
            raise ValueError(f"{out} is one process's file. Name a new file as the last argument.")
    with ExitStack() as stack:
        files = {}
        for path in arguments.files:
            try:
                files[path] = reading.read_inert(
                    stack.enter_context(source.reading(path, True, limited=True))
                )
            except pickle.UnpicklingError as error:
                raise pickle.UnpicklingError(f"{path}: {error}") from error
        contents = joining.join(files, arguments.trust_order)
        with sink.writing(out, sync=True) as opened:
            writing.rewrite(opened, contents, arguments.portable)
    # The result itself may be going to standard output.
    is_piped = os.path.exists("/dev/stdout") and os.path.samefile(out, "/dev/stdout")
    print(f"Wrote {out}", file=sys.stderr if is_piped else sys.stdout)
    return 0
