"""A real model's state, beside stock JAX and other checkpointers."""

from __future__ import annotations

import importlib.util
import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import jax
import numpy as np

import jaxcompat
from benchmarks import states
from benchmarks.against_stock import compare
from benchmarks.timing import Contender, heading, race, speedup

NEEDED = ("flax", "optax", "orbax", "safetensors", "torch")


def _checkpointers() -> dict[str, tuple[Any, Any]]:
    """Each saves a flat dict of JAX arrays, and loads it back as JAX arrays."""
    import orbax.checkpoint
    import safetensors.flax
    import torch

    checkpointer = orbax.checkpoint.PyTreeCheckpointer()

    def torch_save(state: Any, path: Path) -> None:
        torch.save({name: torch.from_dlpack(array) for name, array in state.items()}, path)

    def torch_load(path: Path) -> Any:
        return jax.device_put({name: np.asarray(tensor.cpu()) for name, tensor in torch.load(path).items()})

    return {
        "jaxcompat": (jaxcompat.dump, jaxcompat.load),
        "Orbax": (lambda state, path: checkpointer.save(path, state), checkpointer.restore),
        "safetensors": (safetensors.flax.save_file, safetensors.flax.load_file),
        "torch.save": (torch_save, torch_load),
    }


def _remove(path: Path) -> Any:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    return nullcontext()


def peers(folder: Path) -> None:
    heading("A flax model with its optax state, and other checkpointers")
    if missing := [name for name in NEEDED if not importlib.util.find_spec(name)]:
        print(f"not run: {', '.join(missing)} not installed")
        return
    model = states.model_state()
    compare("model", model, folder)
    flat = {str(index): leaf for index, leaf in enumerate(jax.tree_util.tree_leaves(model))}
    checkpointers = _checkpointers()
    for title, state in (("model", flat), ("tree", states.small_leaves())):
        saves, loads = [], []
        for name, (save, load) in checkpointers.items():
            path = folder / name
            saves.append(Contender(lambda f=save, s=state, p=path: f(dict(s), p), lambda p=path: _remove(p)))
            loads.append(lambda f=load, p=path: f(p))
        for action, contenders in (("dump", saves), ("load", loads)):
            ours, *others = race(*contenders, rounds=5)
            for name, seconds in zip(list(checkpointers)[1:], others):
                speedup(f"{title}: {action}", seconds, ours, name)
