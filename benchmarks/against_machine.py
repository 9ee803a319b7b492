"""Large arrays beside the plainest way to move the same bytes."""

from __future__ import annotations

import functools

import numpy as np

import jaxcompat
from benchmarks import files, states
from benchmarks.rows import Row, Table, require
from benchmarks.timing import Bench, Figure

TRANSFER_MEBIBYTES = 64


def copy(bench: Bench, mebibytes: int = 256) -> Figure:
    array = states.big_array(mebibytes)
    return bench.speed(lambda: jaxcompat.copy(array), np.asarray(array).copy)


def dump(bench: Bench, mebibytes: int = 256) -> Figure:
    return files.race_dumps(bench, states.big_array(mebibytes), files.OPEN_FILE, files.RAW)


def synced_dump(bench: Bench) -> Figure:
    return files.race_dumps(bench, states.big_array(), files.SYNCED_PATH, files.SYNCED_RAW)


def load(bench: Bench, mebibytes: int = 256) -> Figure:
    return files.race_loads(bench, states.big_array(mebibytes), files.RAW)


def to_host(bench: Bench) -> Figure:
    array = states.big_array(TRANSFER_MEBIBYTES)
    return bench.speed(lambda: jaxcompat.to_host(array, writable=True), np.array(array).copy)


def to_device(bench: Bench) -> Figure:
    host = np.array(states.big_array(TRANSFER_MEBIBYTES))
    return bench.speed(lambda: jaxcompat.to_device(host), host.copy)


def torch_transfer(bench: Bench, back: bool = False) -> Figure:
    require("torch")
    import torch

    from jaxcompat.torch import from_torch, to_torch

    array = states.big_array(TRANSFER_MEBIBYTES)
    tensor = to_torch(array)

    def clone_on_gpu() -> None:
        tensor.clone()
        torch.cuda.synchronize(tensor.device)

    ours = functools.partial(from_torch, tensor) if back else functools.partial(to_torch, array)
    return bench.speed(ours, clone_on_gpu if tensor.is_cuda else tensor.numpy().copy)


TABLE = Table(
    "machine",
    "Beside the machine's limits",
    [
        Row("raw-copy", "`jaxcompat.copy` of 256 MiB", "a NumPy copy", copy),
        Row("raw-dump", "`dump` of 256 MiB to an open file", "a raw write", dump, 0.8),
        Row("raw-synced-dump", "`dump` of 256 MiB to a path", "a raw write and `fsync`", synced_dump),
        Row("raw-load", "`load` of 256 MiB", "a raw read", load, 0.67),
        Row("to-host", "`to_host(writable=True)` of 64 MiB", "a NumPy copy", to_host),
        Row("to-device", "`to_device` of 64 MiB", "a NumPy copy", to_device),
        Row("to-torch", "`to_torch` of 64 MiB", "a copy of the tensor", torch_transfer),
        Row(
            "from-torch",
            "`from_torch` of 64 MiB",
            "a copy of the tensor",
            functools.partial(torch_transfer, back=True),
        ),
    ],
)
