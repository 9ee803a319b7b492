"""The same host memory as a tensor or as an ndarray, for every dtype that both sides have."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from jaxcompat._jax import dtypes
from jaxcompat._jax.host_buffers import Host


def torch_dtype(dtype: Any) -> Any:
    """None if torch lacks it. Its sub-byte integers exist only as names."""
    if dtypes.is_narrow(dtype.name) and "int" in dtype.name:
        return None
    return getattr(torch, dtype.name, None)


def numpy_dtype(dtype: Any) -> Any:
    """None if JAX lacks it."""
    name = str(dtype).rpartition(".")[2]
    return dtypes.by_name(name) if dtypes.on_device(name) else None


def as_tensor(array: Host) -> Any:
    """The caller must not write to the result of a read-only array: torch has no read-only tensors."""
    narrow = dtypes.is_narrow(array.dtype.name)
    bits = array.view(f"i{array.itemsize}") if narrow else array
    if not bits.flags.writeable:
        interface = {**bits.__array_interface__, "data": (bits.ctypes.data, False)}
        bits = np.asarray(SimpleNamespace(__array_interface__=interface, owner=bits))
    return torch.from_numpy(bits).view(torch_dtype(array.dtype))


def as_ndarray(tensor: Any) -> Host:
    dtype = numpy_dtype(tensor.dtype)
    if not dtypes.is_narrow(dtype.name):
        return tensor.resolve_conj().resolve_neg().numpy()
    return tensor.resolve_neg().view(getattr(torch, f"int{8 * dtype.itemsize}")).numpy().view(dtype)


def cannot_share(name: str, reason: object) -> ValueError:
    return ValueError(f"{name} cannot share its memory: {reason}. Use copy=True.")
