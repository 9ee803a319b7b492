"""The parts of the GPU routes that need no GPU. test_cuda.py has the rest."""

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._arrays import devices
from jaxcompat._jax import layouts
from tests.support import CPUS, GRID, devices_of

torch = pytest.importorskip("torch")
from jaxcompat.torch import _gpus, from_torch, to_torch  # noqa: E402
from tests.torch.support import copy_on_own_device  # noqa: E402

TENSORS = {
    "plain": lambda: torch.arange(1.0, 65.0),
    "narrowed": lambda: torch.arange(1, 65),
    "strided": lambda: torch.arange(1.0, 129.0)[::2],
    "unaligned": lambda: torch.arange(65.0)[1:],
    "column": lambda: torch.arange(1.0, 65.0)[None].T,
    "large": lambda: torch.arange(1.0, 1 << 22),
}


@pytest.mark.parametrize("make", TENSORS.values(), ids=TENSORS)
def test_torch_may_reuse_all_that_it_lent(make, monkeypatch):
    lent, export = [], torch.Tensor.__dlpack__
    monkeypatch.setattr(
        torch.Tensor, "__dlpack__", lambda tensor, **options: lent.append(tensor) or export(tensor, **options)
    )
    tensor = make()
    expected = tensor.numpy().copy()
    array = copy_on_own_device(tensor)
    assert array.is_ready()
    (memory,) = lent
    memory.zero_()  # as the next batch does
    assert np.array_equal(array, expected) and not layouts.is_custom(array)


def test_a_plain_tensor_is_copied_once(monkeypatch):
    tensor, export = torch.ones(64), jax.dlpack.from_dlpack
    addresses = []
    monkeypatch.setattr(
        jax.dlpack, "from_dlpack", lambda lent: addresses.append(lent.data_ptr()) or export(lent)
    )
    copy_on_own_device(tensor)
    assert addresses == [tensor.data_ptr()]


def test_the_route_works_while_a_function_is_traced():
    assert jax.jit(lambda x: x + copy_on_own_device(torch.ones(2)))(1.0).tolist() == [2, 2]


@pytest.fixture
def last_two_gpus(monkeypatch):
    """CPU devices 3 and 2 play the GPUs that `jax.distributed` gave to this process."""
    real = devices.devices_on
    gpus = [CPUS[3], CPUS[2]]
    monkeypatch.setattr(
        devices, "devices_on", lambda name, *rest: gpus if name == "gpu" else real(name, *rest)
    )
    return gpus


@pytest.mark.parametrize("index", [2, 3])
def test_a_torch_device_is_found_by_its_hardware_number(last_two_gpus, index, monkeypatch):
    assert devices_of(from_torch(torch.ones(2), torch.device("cuda", index))) == {CPUS[index]}
    monkeypatch.setattr(torch.cuda, "current_device", lambda: index)
    assert devices_of(from_torch(torch.ones(2), torch.device("cuda"))) == {CPUS[index]}


def test_a_name_still_counts_the_devices_of_this_process(last_two_gpus):
    assert devices_of(from_torch(torch.ones(2), "gpu:0")) == {last_two_gpus[0]}


def test_a_gpu_that_jax_does_not_use(last_two_gpus):
    assert _gpus.jax_gpu(torch.device("cuda", 0)) is None
    with pytest.raises(jaxcompat.PlacementError, match=r"does not use torch's cuda:0.*cuda:3, cuda:2"):
        from_torch(torch.ones(2), torch.device("cuda", 0))


def test_a_torch_that_sees_no_gpu(backend, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    device = jax.devices(backend)[-1]
    array = jax.device_put(GRID, device)
    tensor = to_torch(array)
    assert tensor.device.type == "cpu" and np.array_equal(tensor, GRID)
    assert devices_of(from_torch(tensor, device)) == {device}
    if backend != "cpu":
        with pytest.raises(ValueError, match=rf"cannot share its memory: it is on a {backend.upper()}"):
            to_torch(array, copy=False)
