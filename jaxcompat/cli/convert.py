"""Rewrite a pickle in today's format or as portable NumPy, or join the files of several processes."""

from __future__ import annotations

import argparse
import itertools
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxcompat._pickling.format.inert import Inert
    from jaxcompat._pickling.streams.source import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="one file, or one from each process of a job"
    )
    parser.add_argument("out", metavar="OUT", help="the file to write, compressed if it ends in .gz")
    parser.add_argument("--portable", action="store_true", help="write a file that NumPy alone reads")
    parser.add_argument(
        "--force", action="store_true", help="replace OUT if it exists, unless it is an input"
    )
    parser.add_argument(
        "--trust-order",
        action="store_true",
        help="join files of processes that did not pickle in step, or whose other values differ",
    )


def execute(arguments: argparse.Namespace) -> int:
    import jax  # noqa: F401  (before our modules, for patches that wait for it)

    from jaxcompat._pickling import joining
    from jaxcompat._pickling.picklers import pickler
    from jaxcompat._pickling.streams import sink, source

    out = arguments.out
    # The result itself may be going to standard output.
    is_piped = os.path.exists(out) and os.path.exists("/dev/stdout") and os.path.samefile(out, "/dev/stdout")
    if os.path.exists(out) and any(os.path.samefile(path, out) for path in arguments.files):
        raise ValueError(f"{out} is also an input. Write the result to another file.")
    # `convert *.pkl` without an OUT would otherwise replace the last match.
    if os.path.isfile(out) and os.path.getsize(out) and not (arguments.force or is_piped):
        raise ValueError(
            f"{out} exists. Name a new file as the last argument, or pass --force to replace it."
        )
    with ExitStack() as stack:
        sources = {
            path: stack.enter_context(source.reading(path, True, limited=True)) for path in arguments.files
        }
        readers = [_pickles(path, opened, arguments.portable) for path, opened in sources.items()]
        with sink.writing(out, sync=True) as opened:
            for row in itertools.zip_longest(*readers):
                if None in row:
                    raise ValueError("The files hold different numbers of pickles, so they cannot be joined.")
                contents = joining.join(dict(zip(sources, row)), arguments.trust_order)
                pickler.rewrite(opened, contents, arguments.portable)
            # A compressed input verifies its checksum as it closes, which must be before OUT is replaced.
            stack.close()
    print(f"Wrote {out}", file=sys.stderr if is_piped else sys.stdout)
    return 0


def _pickles(path: str, source: Source, is_portable: bool) -> Iterator[Inert]:
    from jaxcompat._pickling.format import inert
    from jaxcompat._pickling.unpicklers import running

    try:
        for contents in running.read_all_inert(source):
            if unread := inert.unread_arrays(contents.made_stubs):
                if is_portable:
                    raise pickle.UnpicklingError(inert.describe_unread(unread))
                print(f"jaxcompat convert: {path}: {inert.describe_unread(unread)}", file=sys.stderr)
            yield contents
    except pickle.UnpicklingError as error:
        raise pickle.UnpicklingError(f"{path}: {error}") from error
