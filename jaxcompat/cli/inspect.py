"""List the arrays and classes in a pickle without running its code."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING, Any

from jaxcompat._base import paths
from jaxcompat.cli._table import print_table

if TYPE_CHECKING:
    from jaxcompat._pickling.format.inert import Inert
    from jaxcompat._pickling.format.record import Record

# One array, as the JSON output has it.
Entry = dict[str, Any]
_MOST_DEVICES_NAMED = 4
# A repeat costs a file two bytes, and the listing a whole row.
_MOST_REPEATS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a pickle, plain or compressed, or a NumPy .npy or .npz file"
    )
    parser.add_argument(
        "--output-format", choices=("text", "json"), default="text", help="a table, or JSON for a program"
    )


def execute(arguments: argparse.Namespace) -> int:
    import jax  # noqa: F401  (before our modules, for patches that wait for it)

    from jaxcompat._pickling.format import inert
    from jaxcompat._pickling.streams import source
    from jaxcompat._pickling.unpicklers import running

    with source.reading(arguments.file, revisits=True, limited=True) as opened:
        pickles = list(running.read_all_inert(opened))
    arrays = [
        {**entry, "pickle": number} if len(pickles) > 1 else entry
        for number, contents in enumerate(pickles, 1)
        for entry in _arrays(contents)
    ]
    classes = sorted({name for contents in pickles for name in _classes(contents)})
    unread = inert.unread_arrays(stub for contents in pickles for stub in contents.made_stubs)
    sizes = [entry["nbytes"] for entry in arrays if "same_as" not in entry]
    if arguments.output_format == "json":
        report = {"arrays": arrays, "classes": classes, "nbytes": sum(sizes)}
        print(json.dumps({**report, "unread": unread} if unread else report, indent=2))
        return 0
    print_table([["path", "shape", "dtype", "size", "placement"], *map(_row, arrays)])
    if classes:
        print("classes and functions:", ", ".join(classes))
    count = f" in {len(pickles)} pickles" if len(pickles) > 1 else ""
    print(f"{len(sizes)} {'array' if len(sizes) == 1 else 'arrays'}{count}, {_size(sum(sizes))}")
    if unread:
        print(inert.describe_unread(unread))
    return 0


def _classes(contents: Inert) -> list[str]:
    from jaxcompat._pickling.format.stubs import Stub

    stubs = [node for _, node in contents.walk() if isinstance(node, Stub)]
    return sorted({*contents.names, *(stub.stub_name for stub in stubs if isinstance(stub.stub_class, Stub))})


def _arrays(contents: Inert) -> list[Entry]:
    import numpy as np

    from jaxcompat._pickling.format.stored import Stored, StoredNumPy

    entries: list[Entry] = []
    first: dict[int, Entry] = {}
    for path, node in contents.walk():
        if id(node) in first:
            if len(entries) - len(first) < _MOST_REPEATS:
                entries.append({**first[id(node)], "path": path, "same_as": first[id(node)]["path"]})
        elif isinstance(node, (Stored, StoredNumPy, np.ndarray)):
            entry = _jax_entry(node.record) if isinstance(node, Stored) else _numpy_entry(node)
            entries.append(first.setdefault(id(node), {"path": path, **entry}))
    return entries


def _numpy_entry(array: Any) -> Entry:
    size = array.nbytes if hasattr(array, "nbytes") else len(array.data)
    dtype = array.dtype.name if array.dtype.kind == "V" else str(array.dtype)
    return {"shape": array.shape, "dtype": dtype, "nbytes": size, "placement": "host (NumPy)"}


def _jax_entry(record: Record) -> Entry:
    shape, dtype, placement = record.shape, record.dtype, record.placement
    if record.key_impl:
        shape, dtype = shape[:-1], f"key<{record.key_impl}>"
    notes = [str(placement)]
    if len(placement.device_ids) > _MOST_DEVICES_NAMED:
        rest = str(placement._replace(device_ids=()))
        notes = [f"{len(placement.device_ids)} x {placement.platform}{rest}"]
    if placement.device_ids and not record.committed:
        notes.append("uncommitted")
    if record.weak_type:
        notes.append("weakly typed")
    if record.origin and not record.is_whole:
        notes.append(
            f"only the part of process {record.origin.process_index} of {record.origin.process_count}"
        )
    where = paths.shortened(", ".join(notes), 300)
    return {"shape": shape, "dtype": paths.shortened(dtype, 60), "nbytes": record.nbytes, "placement": where}


def _row(entry: Entry) -> list[str]:
    where = f"the same object as obj{entry['same_as']}" if "same_as" in entry else entry["placement"]
    root = f"pickle {entry['pickle']}: obj" if "pickle" in entry else "obj"
    cells = root + entry["path"], str(entry["shape"]), entry["dtype"], _size(entry["nbytes"]), where
    # Names come from the file, so they must not reach the terminal as control codes.
    return list(map(paths.printable, cells))


def _size(count: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"
