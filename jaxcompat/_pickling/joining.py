"""Put arrays together from the files that the processes of one job wrote."""

from __future__ import annotations

import os
import pickle
from typing import Any

from jaxcompat._base import paths
from jaxcompat._base.errors import PlacementError
from jaxcompat._pickling import inert
from jaxcompat._pickling.record import Origin, Stored

Parts = dict[str, Stored]  # by file name


def join(trees: dict[str, Any], trust_order: bool = False) -> Any:
    """The tree of the lowest process, with every global array made whole. `trees` come from `inert.read`."""
    arrays = {name: _global_arrays(tree) for name, tree in trees.items()}
    for name, found in arrays.items():
        if not found and len(trees) > 1:
            raise PlacementError(f"{name} holds no array that spans processes. Convert it on its own.")
    base = min(arrays, key=lambda name: [_origin(part).process_index for part in arrays[name].values()][:1])
    for name, found in arrays.items():
        for path in found.keys() ^ arrays[base].keys():
            raise _different(path, base, name, "only one of them has it")
    for path, stored in arrays[base].items():
        parts = {name: found[path] for name, found in arrays.items()}
        _check_same_array(path, base, parts, trust_order)
        _fill(path, stored, parts)
    return trees[base]


def is_part(path: str) -> bool:
    """Whether a file holds one process's part of a job's arrays."""
    try:
        return os.path.isfile(path) and bool(_global_arrays(inert.read(path, keep_data=False)))
    except pickle.UnpicklingError:
        return False


def _origin(stored: Stored) -> Origin:
    assert stored.record.origin is not None
    return stored.record.origin


def _global_arrays(tree: Any) -> dict[str, Stored]:
    found = {id(node): (path, node) for path, node in paths.walk(tree, "obj", inert.children)}
    return {path: node for path, node in found.values() if isinstance(node, Stored) and node.record.origin}


def _different(path: str, first: str, second: str, reason: str) -> PlacementError:
    return PlacementError(
        f"{path} in {first} and in {second} are pieces of different arrays: {reason}. "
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
            if kept is not payload and memoryview(kept) != memoryview(payload):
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
