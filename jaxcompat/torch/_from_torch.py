"""Tensors to JAX arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax.dlpack
import torch

from jaxcompat._arrays import devices
from jaxcompat._arrays.leaves import Leaves
from jaxcompat._arrays.narrowing import narrow
from jaxcompat._arrays.to_device import from_host, place
from jaxcompat._jax import context, era
from jaxcompat.torch._views import as_ndarray, cannot_share, numpy_dtype, torch_dtype

Name = Callable[[], str]


def from_torch(tree: Any, device: Any = None, copy: bool = True, *, detach: bool = False) -> Any:
    """Turn every tensor of a pytree into a JAX array that later writes to the tensor do not reach.

    `device` is anything that `to_device` takes. Without it a CUDA tensor stays on its GPU, and a CPU
    tensor goes to the default device. `copy=False` shares memory or raises ValueError. A tensor that
    requires grad is refused unless `detach=True`, and so is a value that 32 bits cannot hold.
    """
    where = str(device) if isinstance(device, torch.device) else device
    return _convert(Leaves(tree), None if where is None else devices.resolve(where), copy, detach)


def _convert(leaves: Leaves, sharding: Any, copy: bool, detach: bool) -> Any:
    for position, leaf in enumerate(leaves.values):
        if isinstance(leaf, torch.Tensor):
            name = functools.partial(leaves.path, position)
            _check(leaf, detach, name)
            with context.explicit_put():
                leaves.values[position] = (_copy if copy else _share)(leaf.detach(), sharding, name)
        elif type(leaf).__module__ == "torch.return_types":
            # A tuple of tensors, as topk gives, which JAX takes for one leaf.
            fields = Leaves(tuple(leaf), leaves.path(position))
            leaves.values[position] = type(leaf)(_convert(fields, sharding, copy, detach))
    return leaves.rebuild()


def _check(tensor: Any, detach: bool, name: Name) -> None:
    if tensor.requires_grad and not detach:
        raise ValueError(f"{name()} requires grad, and no gradient flows through JAX. Pass detach=True.")
    if tensor.is_meta:
        raise ValueError(f"{name()} is a meta tensor, which has no values. Materialise it first.")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"{name()} is not a dense tensor. Call .to_dense() or .to_padded_tensor() first.")
    if numpy_dtype(tensor.dtype) is None:
        raise TypeError(f"{name()} has dtype {tensor.dtype}, which JAX lacks. Cast it first.")


def _copy(tensor: Any, sharding: Any, name: Name) -> Any:
    # torch cannot find the largest uint64, so that dtype is checked on the host.
    if (
        tensor.is_cuda
        and tensor.numel()
        and devices.devices_on("gpu")
        and str(tensor.dtype) != "torch.uint64"
    ):
        array = copy_on_own_device(tensor, name)
        return array if sharding is None else place(Leaves(array), sharding)
    return from_host(as_ndarray(tensor.cpu()), sharding, name)


def copy_on_own_device(tensor: Any, name: Name) -> Any:
    """torch makes the one copy, which resolves strides and signs, and JAX takes it over."""
    source = numpy_dtype(tensor.dtype)
    dtype = context.canonical_dtype(source)
    if dtype != source:
        parts = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
        finite = parts.nan_to_num(0, 0, 0) if parts.is_floating_point() else parts
        narrow(as_ndarray(torch.stack([finite.min(), finite.max()]).cpu()), dtype, name)
    fresh = torch.empty(tensor.shape, dtype=torch_dtype(dtype), device=tensor.device)
    return jax.dlpack.from_dlpack(fresh.copy_(tensor))


def _share(tensor: Any, sharding: Any, name: Name) -> Any:
    dtype = numpy_dtype(tensor.dtype)
    if tensor.is_conj() or tensor.is_neg():
        raise cannot_share(name(), "it is a conjugate or negative view, which DLPack cannot express")
    if context.canonical_dtype(dtype) != dtype:
        raise cannot_share(name(), f"it is {dtype}, and jax_enable_x64 is off")
    try:
        array = jax.dlpack.from_dlpack(tensor)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise cannot_share(name(), f"DLPack refuses it ({error})") from error
    # JAX copies without a word when it cannot use the memory as it is.
    if tensor.numel() and array.unsafe_buffer_pointer() != tensor.data_ptr():
        raise cannot_share(name(), "its memory is not aligned as XLA needs")
    if sharding is not None and not era.is_at(array, sharding):
        raise cannot_share(name(), f"it is on {tensor.device}, not on the device that was asked for")
    return array
