"""List the arrays in a pickle without running its code."""

from __future__ import annotations

import argparse
from typing import Any

from jaxcompat.cli._table import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="written by jaxcompat or stock pickle, plain or gzipped")


def execute(arguments: argparse.Namespace) -> int:
    import jax  # noqa: F401  (before our modules, for patches that wait for it)
    import numpy as np

    from jaxcompat._base import paths
    from jaxcompat._pickling import inert
    from jaxcompat._pickling.record import Stored

    rows, sizes = [["path", "shape", "dtype", "size", "placement"]], []
    first_paths: dict[int, str] = {}
    for path, node in paths.walk(inert.read(arguments.file, keep_data=False), "obj", inert.children):
        size = None
        if isinstance(node, Stored):
            size, row = node.record.nbytes, _array_row(node.record)
        elif isinstance(node, np.ndarray):
            size, row = node.nbytes, [str(node.shape), str(node.dtype), _size(node.nbytes), "host (NumPy)"]
        elif isinstance(node, inert.Placed):
            row = ["", node.what, "", str(node.placement.spec if node.what == "spec" else node.placement)]
        elif isinstance(node, (inert.Foreign, inert.Global)):
            row = ["", "", "", f"foreign: {node!r}"]
        else:
            continue
        if first_paths.setdefault(id(node), path) != path:
            row[-1] = f"the same object as {first_paths[id(node)]}"
        elif size is not None:
            sizes.append(size)
        # Names come from the file, so they must not reach the terminal as control codes.
        rows.append([cell if cell.isprintable() else ascii(cell) for cell in (path, *row)])
    print_table(rows)
    print(f"{len(sizes)} {'array' if len(sizes) == 1 else 'arrays'}, {_size(sum(sizes))}")
    return 0


def _array_row(record: Any) -> list[str]:
    shape, dtype, notes = record.shape, record.dtype, [str(record.placement)]
    if record.key_impl:
        shape, dtype = shape[:-1], f"key<{record.key_impl}>"
    if record.placement.device_ids and not record.committed:
        notes.append("uncommitted")
    if record.weak_type:
        notes.append("weakly typed")
    if not record.is_whole:
        notes.append(
            f"only the part of process {record.origin.process_index} of {record.origin.process_count}"
        )
    return [str(shape), dtype, _size(record.nbytes), ", ".join(notes)]


def _size(count: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"
