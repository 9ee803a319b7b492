"""Dumps and loads beside other checkpointers. Each saves a flat dict of JAX arrays, and loads JAX arrays."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import jax

from benchmarks import files, states
from benchmarks.files import Format
from benchmarks.rows import Row, Table, require
from benchmarks.timing import Bench, Figure

State = dict[str, "jax.Array"]


def orbax() -> Format:
    require("orbax")
    from orbax.checkpoint import PyTreeCheckpointer

    warnings.filterwarnings("ignore", module="orbax")
    checkpointer = PyTreeCheckpointer()
    return Format(lambda state, path: checkpointer.save(path, state), checkpointer.restore)


def safetensors() -> Format:
    require("safetensors")
    from safetensors.flax import load_file, save_file

    # save_file replaces the values of the dict that it is given.
    return Format(lambda state, path: save_file(dict(state), path), load_file)


def torch_save() -> Format:
    require("torch")
    import torch

    def write(state: State, path: Path) -> None:
        on_host = jax.device_put(state, jax.devices("cpu")[0]) if jax.default_backend() != "cpu" else state
        torch.save({name: torch.from_dlpack(array) for name, array in on_host.items()}, path)

    def read(path: Path) -> State:
        return jax.device_put({name: tensor.numpy() for name, tensor in torch.load(path).items()})

    return Format(write, read)


PEERS = {
    "safetensors": ("safetensors", safetensors),
    "orbax": ("Orbax, with its defaults", orbax),
    "torch": ("`torch.save` and `torch.load`", torch_save),
}
STATES = {"model": ("the model", states.flat_model), "tree": ("1,000 small leaves", states.small_leaves)}
LIMITS = {"safetensors-model-dump": 0.8}


def _rows(
    prefix: str, title: str, make: Callable[[], State], peer: str, find: Callable[[], Format]
) -> Iterator[Row]:
    def dump(bench: Bench) -> Figure:
        return files.race_dumps(bench, theirs=find(), ours=files.PATH, value=make())

    def load(bench: Bench) -> Figure:
        return files.race_loads(bench, theirs=find(), value=make())

    name = f"{prefix}-dump"
    yield Row(name, f"`dump` of {title}, with `sync=False`", peer, dump, LIMITS.get(name))
    yield Row(f"{prefix}-load", f"`load` of {title}", peer, load)


TABLE = Table(
    "peers",
    "Beside other checkpointers",
    [
        row
        for peer_name, peer in PEERS.items()
        for state_name, state in STATES.items()
        for row in _rows(f"{peer_name}-{state_name}", *state, *peer)
    ],
)
