"""The routes between JAX and torch on a real GPU."""

import os
import subprocess
import sys
import textwrap

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat._arrays.devices import devices_on
from jaxcompat._jax import context
from tests.support import GRID, ROOT, devices_of, sharded

torch = pytest.importorskip("torch", reason="CUDA not run: torch is not installed")
from jaxcompat.torch import from_torch, to_torch  # noqa: E402

GPUS = (
    [gpu for gpu in devices_on("gpu") if not context.is_simulated(gpu)] if torch.cuda.is_available() else []
)
pytestmark = pytest.mark.skipif(not GPUS, reason="CUDA not run: JAX and torch share no GPU here")
needs_two = pytest.mark.skipif(len(GPUS) < 2, reason="not run: it needs two GPUs")
BATCH = 1 << 20


def cuda(position=0):
    return torch.device("cuda", GPUS[position].local_hardware_id)


@jax.jit
def keep_busy(matrix):
    """A long queue of kernels. It has no loop, which would make the host wait. The result is zero."""
    for _ in range(20):
        matrix = jnp.tanh(matrix @ matrix)
    return matrix.sum()


def queue_torch_work():
    matrix = torch.zeros(8192, 8192, device=cuda())
    for _ in range(10):
        matrix = matrix @ matrix


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64], ids=str)
def test_the_next_batch_does_not_overwrite_one_that_a_queued_kernel_will_read(dtype):
    matrix = jax.device_put(np.zeros((8192, 8192), "float32"), GPUS[0])
    read = jax.jit(lambda batch, delay: (batch + delay).max())
    read(from_torch(torch.zeros(BATCH, dtype=dtype, device=cuda())), keep_busy(matrix)).block_until_ready()
    results, overlapped = [], []
    for step in range(5):
        array = from_torch(torch.full((BATCH,), step, dtype=dtype, device=cuda()))
        results.append(read(array, keep_busy(matrix)))
        del array
        # torch's allocator hands out the blocks that were just freed.
        litter = [torch.full((BATCH,), 99, dtype=kind, device=cuda()) for kind in (dtype, torch.int32) * 4]
        torch.cuda.current_stream(cuda()).synchronize()
        overlapped.append(not results[-1].is_ready())
        del litter
    assert [float(result) for result in results] == [0, 1, 2, 3, 4]
    if not any(overlapped):
        pytest.skip("the overwrite not run: JAX's kernels ended before torch wrote")


def test_the_result_is_outside_torchs_allocator():
    before = torch.cuda.memory_allocated(cuda())
    arrays = from_torch(
        [torch.ones(BATCH, device=cuda()), torch.ones(BATCH, dtype=torch.int64, device=cuda())]
    )
    assert torch.cuda.memory_allocated(cuda()) == before
    assert [int(array.sum()) for array in arrays] == [BATCH, BATCH]


@pytest.mark.parametrize("copy", [True, False])
def test_jax_waits_for_a_write_on_a_side_stream(copy):
    with torch.cuda.stream(torch.cuda.Stream(cuda())):
        tensor = torch.zeros(BATCH, device=cuda())
        queue_torch_work()
        array = from_torch(tensor.add_(1), copy=copy)
    assert float(array.min()) == 1


@pytest.mark.parametrize("copy", [True, False])
def test_torch_waits_for_a_queued_result(copy):
    array = jnp.ones(BATCH) + keep_busy(jax.device_put(np.zeros((8192, 8192), "float32"), GPUS[0]))
    assert to_torch(array, copy=copy).min().item() == 1


def test_the_source_may_be_donated_straight_after_to_torch():
    clear = jax.jit(lambda x: x * 0, donate_argnums=0)
    first, second = (jax.device_put(np.ones(BATCH, "float32"), GPUS[0]) for _ in range(2))
    clear(first)
    queue_torch_work()
    tensor = to_torch(second)
    clear(second).block_until_ready()
    assert tensor.min().item() == 1


def test_a_transfer_on_one_gpu_never_meets_the_host():
    array = jax.device_put(GRID, GPUS[0])
    with jaxcompat.count_transfers() as transfers:
        result = from_torch(to_torch(array))
    assert not transfers.sites and devices_of(result) == {GPUS[0]} and np.array_equal(result, GRID)


def test_transfers_between_gpu_and_host_are_counted():
    array = jax.device_put(GRID, GPUS[0])
    on_host = jaxcompat.to_device(GRID, "cpu")
    with jaxcompat.count_transfers() as transfers:
        tensors = to_torch(array, "cpu"), to_torch(on_host, cuda())
    assert [tensor.device for tensor in tensors] == [torch.device("cpu"), cuda()]
    assert all(np.array_equal(tensor.cpu(), GRID) for tensor in tensors)
    assert transfers.host_to_device.bytes == GRID.nbytes <= transfers.device_to_host.bytes


@pytest.mark.parametrize("shape", [(0, 3), (), (3,)])
@pytest.mark.parametrize("dtype", ["bool", "uint64", "float64", "bfloat16", "float8_e4m3fn"])
def test_every_tensor_stays_on_its_gpu(dtype, shape):
    array = from_torch(torch.ones(shape).to(getattr(torch, dtype)).to(cuda(-1)))
    assert devices_of(array) == {GPUS[-1]} and np.array_equal(np.asarray(array, "float32"), np.ones(shape))


def test_narrowing_is_checked_on_the_gpu():
    with pytest.raises(ValueError, match=r"tree\['ids'\] holds 1099511627776"):
        from_torch({"ids": torch.tensor([1, 2**40], device=cuda())})


def test_sharing():
    tensor, array = torch.ones(64, device=cuda()), jax.device_put(GRID, GPUS[0])
    assert from_torch(tensor, copy=False).unsafe_buffer_pointer() == tensor.data_ptr()
    assert to_torch(array, copy=False).data_ptr() == array.unsafe_buffer_pointer()
    with pytest.raises(ValueError, match="not aligned"):
        from_torch(tensor[1:], copy=False)
    assert float(from_torch(tensor[1:]).sum()) == 63


def test_a_pinned_tensor_may_be_refilled_at_once():
    tensor = torch.ones(BATCH).pin_memory()
    array = from_torch(tensor, cuda())
    tensor.zero_()
    assert devices_of(array) == {GPUS[0]} and float(array.min()) == 1


@needs_two
@pytest.mark.parametrize("copy", [True, False])
def test_a_gpu_that_is_not_the_current_one(copy):
    with torch.cuda.device(cuda(0)):
        tensor = torch.arange(64.0, device=cuda(1))
        array = from_torch(tensor, copy=copy)
        back = to_torch(array, copy=copy)
        assert torch.cuda.current_device() == cuda(0).index
    assert devices_of(array) == {GPUS[1]} and back.device == cuda(1) and back.equal(tensor)


@needs_two
def test_transfers_between_gpus():
    array = sharded(mesh_shape=(2,), devices=GPUS[:2])
    tensor = to_torch(array, cuda(1))
    result = from_torch(tensor, array.sharding)
    assert tensor.device == cuda(1) and result.sharding == array.sharding and np.array_equal(result, GRID)


@needs_two
def test_a_process_that_was_given_only_the_second_gpu():
    code = """
        import sys, jax, torch
        from jaxcompat.torch import from_torch, to_torch
        unused, own = map(torch.device, sys.argv[1:])
        for platform in ("cuda", "rocm"):  # as jax.distributed.initialize(local_device_ids=...) does
            jax.config.update(f"jax_{platform}_visible_devices", str(own.index))
        (gpu,) = jax.local_devices()
        arrays = from_torch([torch.ones(2, device=own), torch.ones(2, device=unused)])
        arrays.append(from_torch(torch.ones(2), own))
        assert all(array.devices() == {gpu} and array.tolist() == [1, 1] for array in arrays)
        assert to_torch(arrays[0]).device == own
    """
    subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), str(cuda(0)), str(cuda(1))],
        cwd=ROOT,
        # Other workers are kept on the CPU.
        env={name: value for name, value in os.environ.items() if not name.startswith("JAX_PLATFORM")},
        check=True,
        timeout=300,
    )
