"""JAX arrays to tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Union, overload

import numpy as np
import torch

from jaxcompat._arrays import blocks
from jaxcompat._arrays.blocks import Offset
from jaxcompat._arrays.leaves import ON_DEVICE, Leaves
from jaxcompat._arrays.to_host import all_blocks
from jaxcompat._base import tally
from jaxcompat._jax import era, keys
from jaxcompat._jax.types import Array, DType, Shape
from jaxcompat.torch import _gpus, _views

Name = Callable[[], str]
TorchPlace = Union[torch.device, str, int, None]
_CPU = torch.device("cpu")


@overload
def to_torch(
    tree: Array, device: TorchPlace = None, copy: bool = True, *, int64: bool = False
) -> torch.Tensor: ...
@overload
def to_torch(tree: object, device: TorchPlace = None, copy: bool = True, *, int64: bool = False) -> Any: ...
def to_torch(tree: object, device: TorchPlace = None, copy: bool = True, *, int64: bool = False) -> Any:
    """Turn every JAX array of a tree into a tensor that is safe to write to.

    Args:
        tree: An array, or any object that holds arrays.
        device: What `torch.device` takes. With None, an array on a GPU stays there, and others go to the CPU.
        copy: With False the tensor shares the array's memory, so a write to it changes the array.
        int64: Whether to widen integers to int64, as torch's losses want their labels.

    Returns:
        A tree of the same structure. Typed keys give their key data, and refs their present value. Other
        leaves, NumPy arrays among them, pass through.

    Raises:
        TypeError: A leaf is a tracer, or has a dtype that torch lacks.
        ValueError: Memory cannot be shared, or a value does not fit int64.
        RuntimeError: An array has been deleted or donated.
        PlacementError: This process holds only part of an array, or the array is unreduced.

    Example:
        >>> import jax.numpy as jnp
        >>> from jaxcompat.torch import to_torch
        >>> to_torch(jnp.arange(3), "cpu", int64=True)
        tensor([0, 1, 2])
    """
    wanted = None if device is None else torch.device(device)
    leaves = Leaves(tree, kinds=ON_DEVICE)
    refs = leaves.read_refs()
    if refs and not copy:
        raise _views.cannot_share(leaves.path(refs[0]), "it is a ref, whose buffer JAX replaces")
    for position, leaf in leaves.arrays("send to torch").items():
        array, name = keys.unwrap(leaf), functools.partial(leaves.path, position)
        dtype = np.dtype("int64") if int64 and "int" in array.dtype.name else array.dtype
        if _views.torch_dtype(dtype) is None:
            raise TypeError(f"{name()} has dtype {dtype}, which torch lacks. Cast it first.")
        block_shape, buffers = all_blocks(leaves, position, array)
        target = wanted or _gpus.torch_gpu(array) or _CPU
        tensor = (
            _copy(array, dtype, target, block_shape, buffers) if copy else _share(array, dtype, target, name)
        )
        if array.dtype == np.uint64 and dtype != array.dtype and bool((tensor < 0).any()):
            raise ValueError(f"{name()} holds a value that does not fit int64. Use int64=False.")
        leaves.values[position] = tensor
    return leaves.rebuild()


def _copy(
    array: Array, dtype: DType, device: torch.device, block_shape: Shape, buffers: dict[Offset, Array]
) -> torch.Tensor:
    shape = tuple(array.shape)
    fills_host_memory = device.type == "cpu" and all(shape)
    sources = _views_on_gpu(array, buffers)
    if sources is None:
        (values,) = blocks.read([buffers])
        if fills_host_memory:
            # torch would give each thread a fixed share, and wait for any that finds its core busy.
            return _views.ndarray_as_tensor(blocks.join(shape, dtype, block_shape, values))
        # Integers of less than a byte, which torch lacks, are on their way to int64.
        readable = array.dtype if _views.torch_dtype(array.dtype) else np.dtype("int8")
        sources = {
            offset: _views.ndarray_as_tensor(value.astype(readable, copy=False))
            for offset, value in values.items()
        }
    if fills_host_memory:
        # NumPy asks for huge pages, which makes filling a large buffer several times faster.
        tensor = _views.ndarray_as_tensor(np.empty(shape, dtype))
    else:
        tensor = torch.empty(shape, dtype=_views.torch_dtype(dtype), device=device)
    for offset, source in sources.items():
        _fill(tensor[blocks.region(offset, block_shape)], source.reshape(block_shape))
    return tensor


def _views_on_gpu(array: Array, buffers: dict[Offset, Array]) -> dict[Offset, torch.Tensor] | None:
    """Each block as a tensor over JAX's GPU memory, or None if the blocks must pass through the host."""
    if _gpus.torch_gpu(array) and _views.torch_dtype(array.dtype):
        # The DLPack of an older JAX or torch lacks some dtypes.
        with suppress(_views.NoView):
            return {offset: _views.array_as_tensor(buffer) for offset, buffer in buffers.items()}
    return None


def _fill(target: torch.Tensor, source: torch.Tensor) -> None:
    target.copy_(source)
    if source.is_cuda:
        # JAX may free or donate the source as soon as this returns.
        torch.cuda.synchronize(source.device)
    from_host, to_host = source.device.type == "cpu", target.device.type == "cpu"
    if from_host != to_host and not target.is_meta:
        tally.note(tally.TO_HOST if to_host else tally.TO_DEVICE, source.numel() * source.element_size())


def _share(array: Array, dtype: DType, device: torch.device, name: Name) -> torch.Tensor:
    own = _gpus.torch_gpu(array) or _CPU
    if len(era.devices_of(array)) > 1:
        raise _views.cannot_share(name(), "it is on several devices")
    if dtype != array.dtype:
        raise _views.cannot_share(name(), f"it is {array.dtype}, not {dtype}")
    if own == _CPU and (platform := _gpus.memory_platform(array)) != "cpu":
        raise _views.cannot_share(name(), f"it is on a {platform.upper()}, which this torch cannot reach")
    if device.type != own.type or device.index not in (None, own.index or 0):
        raise _views.cannot_share(name(), f"it is on {own}, not {device}")
    try:
        return _views.array_as_tensor(array)
    except _views.NoView as reason:
        raise _views.cannot_share(name(), reason) from reason.__cause__
