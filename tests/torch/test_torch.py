import collections
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import context, keys
from tests.arrays.test_trees import RECORDS, State, Variable
from tests.support import CPUS, GRID, devices_of, needs_refs, on_cpu, sharded

torch = pytest.importorskip("torch")
from jaxcompat.torch import collate, from_torch, to_torch  # noqa: E402
from jaxcompat.torch._views import torch_dtype  # noqa: E402
from tests.torch.support import VIEWS, bits, copy_on_own_device, torch_device  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:.*not writable")


@given(data=st.data())
def test_to_torch_is_exact_and_safe_to_write(backend, data):
    array = data.draw(testing.arrays(backend).filter(lambda x: torch_dtype(keys.unwrap(x).dtype)))
    expected = jaxcompat.to_host(array, writable=True)
    tensor = to_torch(array)
    assert (tensor.dtype, tensor.shape, bits(tensor)) == (
        torch_dtype(expected.dtype),
        expected.shape,
        expected.tobytes(),
    )
    tensor.copy_(torch.ones(()))
    assert jaxcompat.to_host(array).tobytes() == expected.tobytes()


@given(data=st.data(), view=st.sampled_from(VIEWS))
def test_from_torch_is_exact_and_detached_from_later_writes(backend, data, view):
    value = data.draw(testing.host_arrays(data.draw(testing.dtypes(backend).filter(torch_dtype))))
    if value.dtype.kind == "c":
        value = np.nan_to_num(value)  # negating a NaN has no one right answer
    with context.enable_x64(True):
        base = to_torch(jaxcompat.to_device(value, "cpu"), torch_device(backend))
        tensor = view(base)
        expected = bits(tensor)
        arrays = [from_torch(tensor)]
        if tensor.numel():
            arrays.append(copy_on_own_device(tensor))
    base.copy_(torch.ones(()))
    for array in arrays:
        assert (torch_dtype(array.dtype), array.shape) == (tensor.dtype, tensor.shape)
        assert jaxcompat.to_host(array).tobytes() == expected


def test_an_array_stays_on_its_device(backend):
    device = jax.devices(backend)[0]
    tensor = to_torch(jax.device_put(GRID, device))
    assert tensor.device.type == torch_device(backend)
    assert backend != "gpu" or devices_of(from_torch(tensor)) == {device}
    assert devices_of(from_torch(tensor, "cpu:3")) == {CPUS[3]}


def test_a_large_tensor_written_straight_after():
    tensor = torch.zeros(1 << 22)
    array = from_torch(tensor)
    tensor += 1
    assert not array.any()


@pytest.mark.parametrize("convert", [from_torch, lambda tree: copy_on_own_device(tree["ids"], "['ids']")])
@pytest.mark.parametrize(
    "value",
    [
        [1, 2**40],
        [-(2**40), 1],
        np.array([1, 2**40], "uint64"),
        np.array([1, 2**63 + 1], "uint64"),
        [1e300, np.inf, np.nan],
        [-1e300j],
    ],
)
def test_lossy_narrowing_is_refused(convert, value):
    with pytest.raises(ValueError, match=r"\['ids'\] holds .* does not fit"):
        convert({"ids": torch.from_numpy(np.array(value))})


def test_collate_does_not_drop_static_fields_that_differ():
    samples = [jax.tree_util.Partial(function, on_cpu()) for function in (abs, abs, int)]
    assert collate(samples[:2]).args[0].shape == (2, *GRID.shape)
    with pytest.raises(ValueError, match="differ in a static field"):
        collate(samples)


def test_tensors_in_any_holder_are_converted_and_copied():
    source = collections.deque([torch.ones(2)])
    array, twin = from_torch(source)[0], jaxcompat.copy(source)[0]
    source[0] += 1
    assert isinstance(array, jaxcompat.DeviceArray) and array.tolist() == twin.tolist() == [1, 1]


def test_refusals_name_the_leaf():
    weight = torch.nn.Parameter(torch.ones(2))
    with pytest.raises(ValueError, match=r"tree\['w'\] requires grad.*detach=True"):
        from_torch({"w": weight})
    assert from_torch({"w": weight, "n": 3}, detach=True)["w"].tolist() == [1, 1]
    with pytest.raises(TypeError, match=r"tree\[0\] is not a dense"):
        from_torch([torch.eye(2).to_sparse()])
    with pytest.raises(TypeError, match=r"tree\[0\] has dtype int4"):
        to_torch([jnp.ones(2, jnp.int4)])
    with pytest.raises(TypeError, match=r"tree\[0\] is a tracer"):
        jax.jit(lambda x: to_torch([x]))(1.0)


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_widening_keeps_the_extremes(dtype):
    limits = jnp.iinfo(getattr(jnp, dtype))
    for values in ([int(limits.min), int(limits.max)], int(limits.max), []):
        tensor = to_torch(jax.device_put(np.array(values, getattr(jnp, dtype))), int64=True)
        assert (tensor.dtype, tensor.tolist()) == (torch.int64, values)


def test_a_tensor_goes_to_the_device_asked_for():
    tensor = to_torch(jnp.ones((2, 3), jnp.bfloat16), "meta")
    assert (tensor.device.type, tensor.shape, tensor.dtype) == ("meta", (2, 3), torch.bfloat16)


def test_int64_labels():
    result = to_torch(
        [jnp.array([1, -2]), jnp.array([-3], jnp.int4), jnp.array([True]), jnp.ones(1)], int64=True
    )
    assert [tensor.dtype for tensor in result] == [torch.int64, torch.int64, torch.bool, torch.float32]
    assert result[0].tolist() == [1, -2] and result[1].tolist() == [-3]
    with context.enable_x64(True), pytest.raises(ValueError, match="does not fit int64"):
        to_torch(jnp.array([2**63], "uint64"), int64=True)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.bool_])
def test_sharing(dtype):
    array = on_cpu(GRID.astype(dtype)) + 0 if dtype != jnp.bool_ else on_cpu() > 0
    assert to_torch(array, copy=False).data_ptr() == array.unsafe_buffer_pointer()
    tensor = torch.ones(64, dtype=torch_dtype(np.dtype(dtype)))
    assert from_torch(tensor, copy=False).unsafe_buffer_pointer() == tensor.data_ptr()


@pytest.mark.parametrize(
    "share",
    [
        lambda: to_torch(sharded(), copy=False),
        lambda: to_torch(on_cpu(), "meta", copy=False),
        lambda: to_torch(on_cpu(np.arange(3)), copy=False, int64=True),
        lambda: from_torch(torch.ones(64)[::2], copy=False),
        lambda: from_torch(torch.ones(64)[1:], copy=False),
        lambda: from_torch(torch.ones(64, dtype=torch.complex64).conj(), copy=False),
        lambda: from_torch(torch.arange(64), copy=False),
        lambda: from_torch(torch.ones(64), "cpu:1", copy=False),
    ],
)
def test_sharing_raises_where_it_cannot(share):
    with pytest.raises(ValueError, match=r"cannot share its memory.*copy=True"):
        share()


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return {"x": jnp.eye(2)[index % 2], "label": jnp.int32(index % 2), "name": str(index)}


@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True}]
)
def test_a_dataloader_trains_a_model(workers):
    loader = torch.utils.data.DataLoader(
        Samples(), 4, collate_fn=functools.partial(collate, int64=True), **workers
    )
    torch.manual_seed(0)
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), 1.0)
    for _ in range(20):
        for batch in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(batch["x"]), batch["label"])
            loss.backward()
            optimizer.step()
    assert from_torch(loss, detach=True) < 0.1 and batch["name"] == ["4", "5", "6", "7"]


def test_the_named_tuples_that_torch_returns():
    best = from_torch({"best": torch.tensor([1.0, 3.0, 2.0]).topk(2)})["best"]
    assert all(isinstance(field, jaxcompat.DeviceArray) for field in best)
    assert (best.values.tolist(), best.indices.tolist()) == ([3, 2], [1, 2])
    back = to_torch(best)
    assert type(back) is type(best) and back.values.equal(torch.tensor([3.0, 2.0]))
    with pytest.raises(ValueError, match=r"tree\['best'\]\[0\] holds"):
        from_torch({"best": torch.tensor([2**40]).max(0)})


@needs_refs
def test_a_ref_gives_its_present_value():
    ref = jax.new_ref(jnp.ones(2))
    assert to_torch(ref).add_(1).tolist() == [2, 2] and ref[...].tolist() == [1, 1]
    with pytest.raises(ValueError, match="is a ref"):
        to_torch(ref, copy=False)


def test_the_source_can_still_be_resized():
    tensor = torch.ones(4)
    array = from_torch(tensor)
    assert tensor.resize_(1000).zero_().shape == (1000,) and array.tolist() == [1] * 4


def freed(tensor):
    tensor.untyped_storage().resize_(0)  # as FSDP does to a parameter between its uses
    return tensor


@pytest.mark.filterwarnings("ignore:.*MaskedTensor")
@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize(
    "attempt",
    [
        lambda convert: convert(torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False]))),
        lambda convert: convert(freed(torch.ones(64))),
        lambda convert: torch.vmap(convert)(torch.ones(2, 2)),
    ],
    ids=["wrapper subclass", "freed", "vmap"],
)
def test_a_tensor_without_memory_is_refused(attempt, copy):
    with pytest.raises(TypeError, match=r"tree\[0\] is a \w*Tensor with no memory of its own"):
        attempt(lambda tensor: from_torch([tensor], copy=copy))


@pytest.mark.filterwarnings("error:jaxcompat cannot go inside")
@pytest.mark.parametrize("make", RECORDS)
def test_records_cross_in_both_directions(make):
    source = make(on_cpu())
    first, again = to_torch([source, source])
    assert first is again and type(first) is type(source) and isinstance(first.w, torch.Tensor)
    testing.assert_same(from_torch(first, "cpu"), source)


def test_a_record_with_nothing_to_convert_passes_through():
    of_tensors, of_arrays = State(torch.ones(2)), State(on_cpu())
    assert to_torch(of_tensors) is of_tensors and from_torch(of_arrays) is of_arrays


def test_a_module_is_entered_as_any_other_holder_of_tensors():
    with pytest.raises(ValueError, match=r"tree\['model'\]\._parameters\['weight'\] requires grad"):
        from_torch({"model": torch.nn.Linear(2, 2)})


def test_from_torch_takes_a_tree_of_places():
    tree = {"a": torch.ones(2), "b": State(torch.ones(2).max(0), "name")}
    result = from_torch(tree, {"a": torch.device("cpu"), "b": State("cpu:2")})
    assert (devices_of(result["a"]), devices_of(result["b"].w.values)) == ({CPUS[0]}, {CPUS[2]})
    with pytest.raises(ValueError, match=r"`device` has no place for tree\['b'\]"):
        from_torch(tree, {"a": "cpu"})


def test_collate_stacks_records_and_pytrees():
    samples = [{"s": State(jnp.full(3, index), (Variable(index), None, "a"))} for index in range(2)]
    batch = collate(samples, int64=True)["s"]
    assert batch.w.tolist() == [[0] * 3, [1] * 3] and batch.w.dtype == torch.int64
    assert batch.rest[0].value.tolist() == [0, 1] and batch.rest[1:] == [None, ("a", "a")]
    with pytest.raises(ValueError, match="the same structure"):
        collate([State(GRID), State(GRID, GRID)])
