"""Tensors to JAX arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, overload

import numpy as np
import torch

from jaxcompat._arrays import devices
from jaxcompat._arrays.leaves import Leaves
from jaxcompat._arrays.narrowing import narrow
from jaxcompat._arrays.prefixes import convert_by_place
from jaxcompat._arrays.to_device import from_host, place
from jaxcompat._base import tally
from jaxcompat._jax import context, era
from jaxcompat._jax.host_buffers import ALIGNMENT
from jaxcompat._jax.types import Array, DType, HostArray, Place, Sharding
from jaxcompat.torch import _gpus, _views

Name = Callable[[], str]


@overload
def from_torch(
    tree: torch.Tensor, device: Place | torch.device | None = None, copy: bool = True, *, detach: bool = False
) -> Array: ...
@overload
def from_torch(tree: object, device: object = None, copy: bool = True, *, detach: bool = False) -> Any: ...
def from_torch(tree: object, device: object = None, copy: bool = True, *, detach: bool = False) -> Any:
    """Turn every tensor of a tree into a JAX array that later writes to the tensor do not reach.

    Args:
        tree: A tensor, or any object that holds tensors.
        device: What `to_device` takes as `where`, in which a `torch.device` is a place too. With None, a
            CUDA tensor stays on its GPU, and a CPU tensor goes to the default device.
        copy: With False the array shares the tensor's memory, so a write to the tensor does reach it.
        detach: Whether to accept a tensor that requires grad. No gradient flows back to it.

    Returns:
        A tree of the same structure. Other leaves pass through.

    Raises:
        ValueError: A tensor requires grad, a value would wrap or overflow, or memory cannot be shared.
        TypeError: A tensor is not dense, has no memory of its own, or has a dtype that JAX lacks.
        PlacementError: The device is absent, or a shape does not fit its sharding.

    Example:
        >>> import torch
        >>> from jaxcompat.torch import from_torch
        >>> tensor = torch.ones(2)
        >>> array = from_torch(tensor)
        >>> tensor += 1
        >>> array.tolist()
        [1.0, 1.0]
    """

    def convert(leaves: Leaves, sharding: Sharding | None) -> object:
        for position, leaf in enumerate(leaves.values):
            if isinstance(leaf, torch.Tensor):
                name = functools.partial(leaves.path, position)
                dtype = _checked_dtype(leaf, detach, name)
                leaves.values[position] = (_copy if copy else _share)(leaf.detach(), dtype, sharding, name)
        return leaves.rebuild()

    with context.explicit_put():
        return convert_by_place(tree, device, convert, (torch.Tensor,), _resolve, "device")


def _resolve(place: object, name: str) -> Sharding:
    return devices.resolve(_gpus.jax_place(place) if isinstance(place, torch.device) else place, name)


def _checked_dtype(tensor: torch.Tensor, detach: bool, name: Name) -> DType:
    """The tensor's dtype in NumPy's terms. Raises if the tensor cannot become an array."""
    if tensor.requires_grad and not detach:
        raise ValueError(f"{name()} requires grad, and no gradient flows through JAX. Pass detach=True.")
    if tensor.is_meta:
        raise ValueError(f"{name()} is a meta tensor, which has no values. Materialise it first.")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"{name()} is not a dense tensor. Call .to_dense() or .to_padded_tensor() first.")
    dtype = _views.numpy_dtype(tensor.dtype)
    if dtype is None:
        raise TypeError(f"{name()} has dtype {tensor.dtype}, which JAX lacks. Cast it first.")
    if tensor.device.type in ("cpu", "cuda") and tensor.numel() and not _has_memory(tensor):
        raise TypeError(
            f"{name()} is a {type(tensor).__name__} with no memory of its own. Give a plain tensor: "
            "call .full_tensor() on a DTensor, and convert outside torch.func's transforms."
        )
    return dtype


def _has_memory(tensor: torch.Tensor) -> bool:
    try:
        return bool(tensor.untyped_storage().data_ptr())
    except RuntimeError:
        return False


def _copy(tensor: torch.Tensor, dtype: DType, sharding: Sharding | None, name: Name) -> Array:
    gpu = _gpus.jax_gpu(tensor.device)
    if gpu is not None and tensor.numel():
        # An older JAX's DLPack lacks some dtypes, which then pass through the host.
        with suppress(_views.NoView):
            array = copy_on_own_device(tensor, dtype, name)
            moved: Array = place(Leaves(array, name()), sharding)
            return moved
    if gpu is not None and sharding is None:
        sharding = era.single(gpu)
    return from_host(_on_host(tensor, dtype), sharding, name)


def _on_host(tensor: torch.Tensor, dtype: DType) -> HostArray:
    value = _views.tensor_as_ndarray(tensor.cpu(), dtype)
    if tensor.device.type != "cpu":
        tally.note(tally.TO_HOST, value.nbytes)
    return value


def copy_on_own_device(tensor: torch.Tensor, dtype: DType, name: Name) -> Array:
    """A copy in JAX's memory, made without the host. Raises NoView if DLPack cannot carry the tensor."""
    wanted = context.canonical_dtype(dtype)
    if wanted != dtype:
        narrow(_extremes(tensor, dtype), wanted, name)
    # None of these steps copies a tensor that is as it should be.
    source = tensor.to(getattr(torch, wanted.name), memory_format=torch.contiguous_format)
    source = source.contiguous().resolve_conj().resolve_neg()
    if source.data_ptr() % ALIGNMENT:
        source = source.clone()
    # A dimension of length 1 may have any stride, which JAX would keep as a custom layout.
    borrowed = _views.tensor_as_array(source.view(-1).view(source.shape))
    # On a GPU, XLA hands borrowed memory back as soon as its array is dropped, even if a kernel that reads
    # it is still queued. So the result is JAX's own memory, and is filled before `borrowed` goes.
    (owned,) = era.copy([borrowed])
    owned.block_until_ready()
    return owned


def _extremes(tensor: torch.Tensor, dtype: DType) -> HostArray:
    """Two of the tensor's numbers, of which one overflows a narrower dtype if any finite number does."""
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    # torch cannot order uint64. Seen as int64, its largest values are the smallest.
    finite = tensor.nan_to_num(0, 0, 0) if tensor.is_floating_point() else tensor.view(torch.int64)
    return _on_host(torch.stack(finite.aminmax()), dtype if dtype.kind in "iu" else np.dtype("float64"))


def _share(tensor: torch.Tensor, dtype: DType, sharding: Sharding | None, name: Name) -> Array:
    if context.canonical_dtype(dtype) != dtype:
        raise _views.cannot_share(name(), f"it is {dtype}, and jax_enable_x64 is off")
    if tensor.is_cuda and _gpus.jax_gpu(tensor.device) is None:
        raise _views.cannot_share(name(), f"it is on {tensor.device}, which JAX does not use in this process")
    try:
        array = _views.tensor_as_array(tensor)
    except _views.NoView as reason:
        raise _views.cannot_share(name(), reason) from reason.__cause__
    if sharding is not None and not era.is_at(array, sharding):
        raise _views.cannot_share(name(), f"it is on {tensor.device}, not on the device that was asked for")
    return array
