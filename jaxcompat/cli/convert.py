"""Rewrite a pickle in today's format or as portable NumPy, or join the files of several processes."""

from __future__ import annotations

import argparse
import os
import pickle


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="one file, or one from each process of a job"
    )
    parser.add_argument("out", metavar="OUT", help="compressed if it ends in .gz")
    parser.add_argument(
        "--portable", action="store_true", help="write NumPy arrays, which need no JAX to read"
    )
    parser.add_argument(
        "--trust-order", action="store_true", help="join files of processes that did not pickle in step"
    )


def execute(arguments: argparse.Namespace) -> int:
    import jax  # noqa: F401  (before our modules, for patches that wait for it)

    from jaxcompat._pickling import dumping, inert, joining

    out = arguments.out
    if os.path.exists(out):
        if any(os.path.samefile(path, out) for path in arguments.files):
            raise ValueError(f"{out} is also an input. Write the result to another file.")
        # `convert part*.pkl` without an OUT would otherwise replace the last part.
        if joining.is_part(out):
            raise ValueError(f"{out} is one process's file. Name a new file as the last argument.")
    trees = {}
    for path in arguments.files:
        try:
            trees[path] = inert.read(path)
        except pickle.UnpicklingError as error:
            raise pickle.UnpicklingError(f"{path}: {error}") from error
    tree = joining.join(trees, arguments.trust_order)
    with dumping.writing(out) as sink:
        try:
            inert.Writer(sink, tree, arguments.portable).dump(tree)
        except RecursionError:
            raise ValueError("The data is nested too deeply to convert. Load and dump it instead.") from None
    print(f"Wrote {out}")
    return 0
