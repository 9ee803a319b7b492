"""The same GPU as JAX and as torch name it.

torch's index is the driver's, which JAX calls `local_hardware_id`. Under `jax.distributed` a process may
have only some of the machine's GPUs, so that index need not be a position in `jax.local_devices()`.
"""

from __future__ import annotations

import torch

from jaxcompat._arrays import devices
from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import era
from jaxcompat._jax.types import Array, Device, Place


def _by_torch_index() -> dict[int, Device]:
    gpus = {}
    for position, gpu in enumerate(devices.devices_on("gpu")):
        index = getattr(gpu, "local_hardware_id", None)  # JAX 0.4.14 and earlier have none
        gpus[position if index is None else index] = gpu
    return gpus


def jax_gpu(device: torch.device) -> Device | None:
    """JAX's device for a torch device, or None unless that is a GPU that this process's JAX uses."""
    gpus = _by_torch_index() if device.type == "cuda" else None
    if not gpus:
        return None
    return gpus.get(torch.cuda.current_device() if device.index is None else device.index)


def jax_place(device: torch.device) -> Place:
    """What `to_device` calls a torch device."""
    if (gpu := jax_gpu(device)) is not None:
        return gpu
    if device.type == "cuda" and (gpus := _by_torch_index()):
        raise PlacementError(
            f"JAX does not use torch's {device} in this process. "
            f"Give one that it does use: {', '.join(f'cuda:{index}' for index in gpus)}."
        )
    return str(device)


def memory_platform(array: Array) -> str:
    """The platform whose memory holds the array. For an accelerator's host memory, that is "cpu"."""
    if "host" in (getattr(era.sharding_of(array), "memory_kind", None) or ""):
        return "cpu"
    return str(next(iter(era.devices_of(array))).platform)


def torch_gpu(array: Array) -> torch.device | None:
    """The GPU that holds the array's first local shard, or None unless torch can reach it there."""
    if memory_platform(array) != "gpu" or not torch.cuda.is_available():
        return None
    indices = {gpu: index for index, gpu in _by_torch_index().items()}
    return torch.device("cuda", indices[era.shards(array)[0][0]])
