"""Put arrays together from the files that the processes of one job wrote."""

from __future__ import annotations

from typing import Any

import numpy as np

from jaxcompat._base import paths
from jaxcompat._base.errors import PlacementError
from jaxcompat._pickling.format.inert import Inert
from jaxcompat._pickling.format.record import Origin
from jaxcompat._pickling.format.stored import Stored, StoredNumPy
from jaxcompat._pickling.streams.payloads import Block, Payload

Parts = dict[str, Stored]  # by file name
_VALUES = (bool, int, float, complex, str, bytes, np.generic, Stored, StoredNumPy)


def join(files: dict[str, Inert], trust_order: bool = False) -> Inert:
    """The contents of the lowest process's file, with every global array made whole."""
    arrays = {name: _global_arrays(contents) for name, contents in files.items()}
    for name, found in arrays.items():
        if not found and len(files) > 1:
            raise PlacementError(f"{name} holds no array that spans processes. Convert it on its own.")
    processes = {name: [_origin(part).process_index for part in arrays[name].values()][:1] for name in files}
    base = min(files, key=processes.__getitem__)
    for name, found in arrays.items():
        for path in found.keys() ^ arrays[base].keys():
            raise _different(path, base, name, "only one of them has it")
    for path in arrays[base]:
        _check_same_array(path, base, {name: found[path] for name, found in arrays.items()}, trust_order)
    for path, stored in arrays[base].items():
        _fill(path, stored, {name: found[path] for name, found in arrays.items()})
    if len(files) > 1 and not trust_order:
        _check_same_moment(files, base, {name: index for name, (index,) in processes.items()}, arrays[base])
    return files[base]


def _check_same_moment(files: dict[str, Inert], base: str, processes: dict[str, int], joined: Parts) -> None:
    """After a restart, files of two checkpoints agree in all but their other values, such as the step."""
    values = {
        name: {path: node for path, node in contents.walk("obj") if isinstance(node, _VALUES)}
        for name, contents in files.items()
    }
    filled = set(map(id, joined.values()))
    for path, own in values[base].items():
        if id(own) in filled or not all(path in found for found in values.values()):
            continue
        if all(type(found[path]) is int and found[path] == processes[name] for name, found in values.items()):
            continue  # each process saved its own number
        expected = _fingerprint(own)
        for name, found in values.items():
            if name != base and _fingerprint(found[path]) != expected:
                pair = (
                    ""
                    if isinstance(own, (Stored, StoredNumPy))
                    else f" ({own!r:.40} and {found[path]!r:.40})"
                )
                raise PlacementError(
                    f"{path} differs between {base} and {name}{pair}, so they seem to be of different "
                    "checkpoints. If each process rightly has its own value there, pass --trust-order "
                    f"to keep that of {base}."
                )


def _fingerprint(value: Any) -> object:
    if isinstance(value, Stored):
        return value.record.shape, value.record.dtype, [bytes(_bytes(block)) for block in value.payloads]
    if isinstance(value, StoredNumPy):
        return value.shape, value.dtype, value.order, bytes(_bytes(value.data))
    # A NaN is not equal to itself.
    return repr(value) if isinstance(value, (float, complex, np.generic)) else value


def _bytes(block: Block) -> memoryview:
    return block.read().data if isinstance(block, Payload) else memoryview(block)


def _origin(stored: Stored) -> Origin:
    assert stored.record.origin is not None
    return stored.record.origin


def _global_arrays(contents: Inert) -> dict[str, Stored]:
    found = {id(node): (path, node) for path, node in contents.walk("obj") if isinstance(node, Stored)}
    return {path: node for path, node in found.values() if node.record.origin}


def _different(path: str, first: str, second: str, reason: str) -> PlacementError:
    return PlacementError(
        f"{path} in {first} and in {second} are pieces of different arrays: {paths.printable(reason)}. "
        "Give the files that the processes wrote for one checkpoint."
    )


def _check_same_array(path: str, base: str, parts: Parts, trust_order: bool) -> None:
    record, origin = parts[base].record, _origin(parts[base])
    by_process: dict[int, str] = {}
    for name, part in parts.items():
        other = _origin(part)
        if part.record._replace(offsets=(), origin=None) != record._replace(offsets=(), origin=None):
            raise _different(path, base, name, f"one is {record.title} on {record.placement}, one is not")
        if (other.process_count, other.job) != (origin.process_count, origin.job):
            raise _different(path, base, name, "different jobs wrote them")
        if by_process.setdefault(other.process_index, name) != name:
            raise _different(path, by_process[other.process_index], name, "one process wrote both")
        if other.serial != origin.serial and not trust_order:
            reason = "they were saved at different points of the job (if not, pass --trust-order)"
            raise _different(path, base, name, reason)


def _fill(path: str, stored: Stored, parts: Parts) -> None:
    blocks: dict[Any, tuple[str, Any]] = {}
    for name, part in parts.items():
        for offset, payload in zip(part.record.offsets, part.payloads):
            first, kept = blocks.setdefault(offset, (name, payload))
            if kept is not payload and _bytes(kept) != _bytes(payload):
                raise _different(path, first, name, "their copies of one block differ")
    whole = stored.record._replace(offsets=tuple(sorted(blocks)), origin=None)
    if not whole.is_whole:
        given = {_origin(part).process_index for part in parts.values()}
        absent = [
            str(index) for index in range(min(_origin(stored).process_count, 4096)) if index not in given
        ]
        raise PlacementError(
            f"{path} ({whole.title}) is missing pieces: there is no file of process {', '.join(absent)}. "
            "Give every process's file."
        )
    stored.record, stored.payloads = whole, [blocks[offset][1] for offset in whole.offsets]
