"""Ways to write and read a file, and how they are raced."""

from __future__ import annotations

import functools
import os
import pickle
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxcompat
from benchmarks.timing import Bench, Contender, Figure
from jaxcompat._jax.host_buffers import aligned_empty

Write = Callable[[Any, Path], object]


class Format(NamedTuple):
    write: Write
    read: Callable[[Path], object]


def _write_pickle(dump: Callable[..., None], value: object, path: Path) -> None:
    with open(path, "wb") as file:
        dump(value, file)


def _read_pickle(path: Path) -> object:
    with open(path, "rb") as file:
        return pickle.load(file)


def _write_raw(array: jax.Array, path: Path, sync: bool = False) -> None:
    with open(path, "wb") as file:
        file.write(np.asarray(array).data)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def _read_raw(path: Path) -> object:
    buffer = aligned_empty((path.stat().st_size,), "uint8")  # some CPUs fill an unaligned one at half speed
    with open(path, "rb") as file:
        file.readinto(buffer.data)
    return buffer


OPEN_FILE = Format(functools.partial(_write_pickle, jaxcompat.dump), jaxcompat.load)
PATH = Format(functools.partial(jaxcompat.dump, sync=False), jaxcompat.load)
SYNCED_PATH = Format(jaxcompat.dump, jaxcompat.load)
PICKLE = Format(functools.partial(_write_pickle, functools.partial(pickle.dump, protocol=5)), _read_pickle)
RAW = Format(_write_raw, _read_raw)
SYNCED_RAW = Format(functools.partial(_write_raw, sync=True), _read_raw)


def _has_arrays(value: object) -> bool:
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree_util.tree_leaves(value))


def on_fresh_arrays(
    work: Callable[[Any], object], value: object, prepare: Callable[[], object] = lambda: None
) -> Contender:
    """Gives `work` a new copy each time, as training does: JAX keeps a host copy of what it has pickled."""
    fresh = []
    has_arrays = _has_arrays(value)

    @contextmanager
    def setting() -> Iterator[None]:
        prepare()
        fresh.append(jax.block_until_ready(jaxcompat.copy(value)) if has_arrays else value)
        yield
        fresh.clear()

    return Contender(lambda: work(fresh[0]), setting)


def writing(write: Write, value: object, path: Path, replacing: bool = False) -> Contender:
    def prepare() -> None:
        # Replacing a file makes some file systems start writing to the disk, so that has a row of its own.
        if replacing:
            os.sync()
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    return on_fresh_arrays(lambda fresh: write(fresh, path), value, prepare)


def race_dumps(bench: Bench, value: object, ours: Format, theirs: Format, replacing: bool = False) -> Figure:
    return bench.speed(
        writing(ours.write, value, bench.folder / "ours", replacing),
        writing(theirs.write, value, bench.folder / "theirs", replacing),
    )


def race_loads(bench: Bench, value: object, theirs: Format) -> Figure:
    own_path, their_path = bench.folder / "ours", bench.folder / "theirs"
    OPEN_FILE.write(value, own_path)
    theirs.write(value, their_path)
    loads = (lambda: jaxcompat.load(own_path), lambda: theirs.read(their_path))
    return bench.speed(*(Contender(load, gives_arrays=_has_arrays(value)) for load in loads))
