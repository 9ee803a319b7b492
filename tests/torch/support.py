"""What the tests of jaxcompat.torch share. Import it only once torch is known to be installed."""

import pytest
import torch

from jaxcompat.torch import _from_torch, _views

VIEWS = [
    lambda t: t,
    lambda t: t.permute(tuple(reversed(range(t.ndim)))),
    lambda t: t[..., ::2] if t.ndim else t,
    lambda t: t.expand(2, *t.shape),
    lambda t: t.conj(),
    lambda t: t.conj().imag if t.is_complex() else t,
]


def bits(tensor):
    dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
    return dense.reshape(-1).view(torch.uint8).numpy().tobytes() if tensor.numel() else b""


def torch_device(backend):
    if backend == "gpu" and not torch.cuda.is_available():
        pytest.skip("CUDA not run: torch sees no GPU here")
    return "cuda" if backend == "gpu" else "cpu"


def copy_on_own_device(tensor, name="tensor"):
    """The route of a CUDA tensor, which also works on CPU."""
    return _from_torch.copy_on_own_device(tensor, _views.numpy_dtype(tensor.dtype), lambda: name)
