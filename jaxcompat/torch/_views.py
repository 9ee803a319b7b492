"""The same memory as a tensor, an ndarray or a JAX array, for every dtype that both sides have."""

from __future__ import annotations

from types import SimpleNamespace

import jax.dlpack
import numpy as np
import torch
from torch.utils import dlpack

from jaxcompat._jax import dtypes
from jaxcompat._jax.types import Array, DType, HostArray

# XLA accepts a view of any GPU address, and then fails in every program that reads an unaligned one.
_GPU_ALIGNMENT = 16
_DLPACK_ERRORS = (BufferError, RuntimeError, TypeError, ValueError)


class NoView(Exception):
    """The other library cannot use this memory as it is. The message says why."""


def torch_dtype(dtype: DType) -> torch.dtype | None:
    """torch's dtype of the same name, or None if torch lacks it. Its sub-byte integers are only names."""
    if dtypes.is_narrow(dtype.name) and "int" in dtype.name:
        return None
    return getattr(torch, dtype.name, None)


def numpy_dtype(dtype: torch.dtype) -> DType | None:
    """NumPy's dtype of the same name, or None if JAX lacks it."""
    name = str(dtype).rpartition(".")[2]
    return dtypes.by_name(name) if dtypes.on_device(name) else None


def ndarray_as_tensor(array: HostArray) -> torch.Tensor:
    """A tensor over the array's memory. It is writable even if the array is not, so take care."""
    bits = array.view(f"i{array.itemsize}") if dtypes.is_narrow(array.dtype.name) else array
    if not bits.flags.writeable:
        interface = {**bits.__array_interface__, "data": (bits.ctypes.data, False)}
        bits = np.asarray(SimpleNamespace(__array_interface__=interface, owner=bits))
    return torch.from_numpy(bits).view(getattr(torch, array.dtype.name))


def tensor_as_ndarray(tensor: torch.Tensor, dtype: DType) -> HostArray:
    """An ndarray over a CPU tensor's memory, or over a copy if it is a conjugate or negative view."""
    bits = tensor.resolve_conj().resolve_neg()
    if dtype.kind != "c":
        bits = bits.view(getattr(torch, f"int{8 * dtype.itemsize}"))
    # `numpy()` forbids resizing a storage for good, so it is called on another storage over the same memory.
    capsule = dlpack.to_dlpack(bits)  # type: ignore[attr-defined, unused-ignore]
    array: HostArray = dlpack.from_dlpack(capsule).numpy()
    return array.view(dtype)


def array_as_tensor(array: Array) -> torch.Tensor:
    """A tensor over a single-device array's memory, ready for torch's current stream. Raises NoView."""
    try:
        return dlpack.from_dlpack(array)
    except _DLPACK_ERRORS as error:
        raise NoView(f"DLPack refuses it ({error})") from error


def tensor_as_array(tensor: torch.Tensor) -> Array:
    """A JAX array over the tensor's memory, which sees what torch's current stream wrote. Raises NoView."""
    if tensor.is_conj() or tensor.is_neg():
        raise NoView("it is a conjugate or negative view, which DLPack cannot express")
    try:
        # torch exports a CUDA tensor only while its GPU is the current one.
        with torch.cuda.device_of(tensor):  # type: ignore[no-untyped-call, unused-ignore]
            array: Array = jax.dlpack.from_dlpack(tensor)
    except _DLPACK_ERRORS as error:
        raise NoView(f"DLPack refuses it ({error})") from error
    # On CPU, JAX copies without a word when it cannot use the memory as it is.
    address = tensor.data_ptr()
    if tensor.numel() and (address % _GPU_ALIGNMENT or array.unsafe_buffer_pointer() != address):
        raise NoView("its memory is not aligned as XLA needs")
    return array


def cannot_share(name: str, reason: object) -> ValueError:
    return ValueError(f"{name} cannot share its memory: {reason}. Use copy=True.")
