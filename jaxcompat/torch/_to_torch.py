"""JAX arrays to tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from jaxcompat._arrays import blocks as _blocks
from jaxcompat._arrays import devices
from jaxcompat._arrays.blocks import Offset, Shape
from jaxcompat._arrays.leaves import Leaves, plain
from jaxcompat._arrays.to_host import all_blocks
from jaxcompat._base import tally
from jaxcompat._jax import era
from jaxcompat.torch._views import as_tensor, cannot_share, torch_dtype


def to_torch(tree: Any, device: Any = None, copy: bool = True, *, int64: bool = False) -> Any:
    """Turn every JAX array of a pytree into a tensor that is safe to write to, by exactly one copy.

    The tensor is on the torch `device`, or else on the array's own GPU or the CPU. `int64=True` widens
    integers, as torch's losses and indexing want. `copy=False` shares memory or raises ValueError;
    writing to such a tensor changes the JAX array. Typed keys give their key data.
    """
    leaves = Leaves(tree)
    wanted = None if device is None else torch.device(device)
    read = leaves.read_refs()
    if read and not copy:
        raise cannot_share(leaves.path(read[0]), "it is a ref, whose buffer JAX replaces")
    for position, leaf in leaves.arrays("send to torch").items():
        array = plain(leaf)
        dtype = np.dtype("int64") if int64 and "int" in array.dtype.name else array.dtype
        if torch_dtype(dtype) is None:
            raise TypeError(f"{leaves.path(position)} has dtype {dtype}, which torch lacks. Cast it first.")
        target = _own_device(array) if wanted is None else wanted
        block_shape, buffers = all_blocks(leaves, position, array)
        if not copy:
            leaves.values[position] = _share(array, dtype, target, leaves, position)
            continue
        tensor = _copy(array, dtype, target, block_shape, buffers)
        if array.dtype == np.uint64 and dtype != array.dtype and bool((tensor < 0).any()):
            raise ValueError(
                f"{leaves.path(position)} holds a value that does not fit int64. Use int64=False."
            )
        leaves.values[position] = tensor
    return leaves.rebuild()


def _copy(array: Any, dtype: Any, device: Any, block_shape: Shape, buffers: dict[Offset, Any]) -> Any:
    shape = tuple(array.shape)
    if device.type == "cpu" and all(shape) and not _is_on_gpu(array):
        # torch would split the copy among threads, and wait for any that finds its core busy.
        (blocks,) = _blocks.read([buffers])
        return as_tensor(_blocks.join(shape, dtype, block_shape, blocks))
    tensor = _empty(shape, dtype, device)
    for offset, block in _readable(array, buffers).items():
        tensor[_blocks.region(offset, block_shape)].copy_(block.reshape(block_shape))
        if block.is_cuda:
            # JAX may free or donate the source as soon as this returns.
            torch.cuda.synchronize(block.device)
        if block.is_cuda != tensor.is_cuda:
            direction = tally.TO_HOST if block.is_cuda else tally.TO_DEVICE
            tally.note(direction, block.numel() * block.element_size())
    return tensor


def _is_on_gpu(array: Any) -> bool:
    placement = era.describe("sharding", era.sharding_of(array), array.ndim)
    return bool(placement and placement.platform == "gpu" and not placement.memory_kind)


def _own_device(array: Any) -> Any:
    if not (_is_on_gpu(array) and torch.cuda.is_available()):
        return torch.device("cpu")
    device = era.shards(array)[0][0]
    number = getattr(device, "local_hardware_id", None)
    return torch.device("cuda", devices.devices_on("gpu").index(device) if number is None else number)


def _empty(shape: tuple[int, ...], dtype: Any, device: Any) -> Any:
    if device.type == "cpu" and all(shape):
        # NumPy asks for huge pages, which makes filling a large buffer several times faster.
        return as_tensor(np.empty(shape, dtype))
    return torch.empty(shape, dtype=torch_dtype(dtype), device=device)


def _readable(array: Any, buffers: dict[Offset, Any]) -> dict[Offset, Any]:
    """Each block as a tensor over JAX's own memory, wherever torch can reach that."""
    if _is_on_gpu(array) and torch.cuda.is_available() and torch_dtype(array.dtype) is not None:
        return {offset: torch.from_dlpack(buffer) for offset, buffer in buffers.items()}
    (blocks,) = _blocks.read([buffers])
    known = torch_dtype(array.dtype) is not None
    return {offset: as_tensor(block if known else block.astype("int8")) for offset, block in blocks.items()}


def _share(array: Any, dtype: Any, device: Any, leaves: Leaves, position: int) -> Any:
    own = _own_device(array)
    if len(era.devices_of(array)) > 1:
        reason = "it is on several devices"
    elif dtype != array.dtype:
        reason = f"it is {array.dtype}, not {dtype}"
    elif device.type != own.type or device.index not in (None, own.index or 0):
        reason = f"it is on {own}, not {device}"
    else:
        try:
            return torch.from_dlpack(array)
        except (BufferError, RuntimeError, TypeError) as error:
            reason = f"DLPack refuses it ({error})"
    raise cannot_share(leaves.path(position), reason)
