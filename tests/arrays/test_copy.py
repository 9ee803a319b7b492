import copy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import era, refs, samples, slow_paths
from tests.support import (
    COPIES,
    CPUS,
    GRID,
    PICKLES,
    compilations,
    needs_refs,
    needs_shardings,
    on_cpu,
    sharded,
)


def test_a_first_deepcopy_compiles_nothing(backend, exact_copies):
    if backend != "cpu" and not slow_paths.CAN_REFUSE_ALIAS:
        pytest.skip("old JAX can copy within an accelerator only by compiling")
    model = [
        jax.device_put(np.ones(size, "float32"), jax.devices(backend)[0]) for size in (301, 302, 1 << 20)
    ]
    with compilations() as seen:
        result = copy.deepcopy(model)
        assert not seen
        jax.jit(lambda x: x * 301)(model[0])
        assert seen
    testing.assert_same(result, model)


@pytest.mark.skipif(not hasattr(jax, "transfer_guard"), reason="this JAX has no transfer guard")
@given(data=st.data())
def test_the_transfer_guard_allows_copies_and_explicit_transfers(backend, data):
    source = data.draw(testing.arrays(backend))
    with jaxcompat.install():
        with jax.transfer_guard("disallow_explicit"):
            results = [operation(source) for operation in COPIES.values()]
        with jax.transfer_guard("disallow"):
            results += [operation(source) for operation in PICKLES.values()]
            jaxcompat.to_host(jaxcompat.to_device([source, GRID], CPUS[-1], copy=True))
    for result in results:
        testing.assert_same(result, source)


@needs_refs
@pytest.mark.parametrize("finds_array", [True, False], ids=["private", "public"])
@pytest.mark.parametrize("make", [on_cpu, sharded, lambda: jax.random.key(0)], ids=["one", "sharded", "key"])
def test_a_ref_and_its_copy_change_apart(make, finds_array, monkeypatch):
    if not finds_array:
        monkeypatch.setattr(refs, "array_in", lambda ref: None)
    ref = jax.new_ref(make())
    before = ref[...]
    twin, again = jaxcompat.copy([ref, ref])
    assert twin is again and isinstance(twin, jax.Ref)
    ref[...] = before + 1 if before.ndim else jax.random.key(1)
    testing.assert_same(twin[...], before)
    twin[...] = before
    assert (ref[...] != before).all()


@needs_refs
def test_a_ref_reaches_the_host_and_a_file_with_its_present_value():
    ref = jax.new_ref(on_cpu())
    portable = jaxcompat.dumps(ref, portable=True)
    hosts = jaxcompat.to_host(ref), jaxcompat.loads(portable, weights_only=True)
    loaded = jaxcompat.loads(jaxcompat.dumps(ref))
    ref[...] += 1
    loaded[...] += 2
    assert all(type(host) is np.ndarray and np.array_equal(host, GRID) for host in hosts)
    assert b"jax" not in portable and np.array_equal(loaded[...], GRID + 2)


@needs_refs
def test_a_ref_that_must_move_becomes_a_new_ref():
    ref = jax.new_ref(on_cpu())
    assert jaxcompat.to_device(ref) is ref and jaxcompat.to_device(ref, CPUS[0]) is ref
    moved, copied = jaxcompat.to_device(ref, CPUS[2]), jaxcompat.to_device(ref, copy=True)
    ref[...] += 1
    testing.assert_same([moved[...], copied[...]], [on_cpu(index=2), on_cpu()])


@needs_refs
def test_a_ref_is_copied_inside_jit():
    @jax.jit
    def step(ref):
        twin = jaxcompat.copy(ref)
        ref[...] += 1
        return twin[...]

    ref = jax.new_ref(jnp.zeros(2))
    assert step(ref).tolist() == [0, 0] and ref[...].tolist() == [1, 1]


@pytest.mark.parametrize("function", [jaxcompat.copy, jaxcompat.to_host, jaxcompat.to_device])
def test_a_list_that_contains_itself(function):
    cycle = [on_cpu()]
    cycle.append(cycle)
    result = function(cycle)
    assert result[1] is result and result is not cycle and np.array_equal(result[0], GRID)


def test_other_leaves():
    host, text = np.asfortranarray(GRID), object()
    result = jaxcompat.copy({"host": host, "text": text, "none": None, "again": host})
    assert result["text"] is text and result["none"] is None and result["host"] is result["again"]
    assert np.array_equal(result["host"], host) and not np.shares_memory(result["host"], host)


def test_a_deleted_leaf_is_named(exact_copies):
    gone = on_cpu()
    gone.delete()
    with pytest.raises(RuntimeError, match=r"tree\['layers'\]\[1\] has been deleted, or donated"):
        jaxcompat.copy({"layers": [on_cpu(), gone]})
    with pytest.raises(RuntimeError, match="deleted"):
        gone.copy()


def rare_shardings():
    from jaxcompat._jax import shardings

    hlo = samples.named_sharding(CPUS, (4, 2), ["y"])._to_xla_hlo_sharding(2)
    if shardings.GSPMD:
        yield shardings.GSPMD(CPUS[::-1], hlo.to_proto())
        yield shardings.GSPMD.get_replicated(CPUS[2:6])
    if shardings.Positional:
        yield shardings.Positional(CPUS[::-1]).reshape(4, 2).T
        yield shardings.Positional(CPUS).reshape(4, 2).replicate(0)


@needs_shardings
@pytest.mark.parametrize("operation", [copy.deepcopy, PICKLES["protocol4"]])
def test_rare_shardings(exact_copies, operation):
    for sharding in rare_shardings():
        testing.assert_contract(operation, jax.device_put(GRID, sharding))
        assert operation(sharding) == sharding


@pytest.mark.parametrize("operation", [copy.deepcopy, PICKLES["protocol4"]])
@pytest.mark.parametrize("out_axes", [0, 1])
def test_pmap_outputs(exact_copies, operation, out_axes):
    testing.assert_contract(
        operation, jax.pmap(lambda x: x + 1, out_axes=out_axes, devices=CPUS[4:])(GRID[:4])
    )


@pytest.mark.parametrize(
    "make", [lambda: on_cpu(index=3), lambda: jnp.asarray(2.0), lambda: jax.pmap(abs, devices=CPUS)(GRID)]
)
def test_the_compiled_copy_that_accelerators_take_under_old_jax(make):
    testing.assert_contract(era.compiled_copy, make())


@pytest.mark.skipif(not hasattr(jax, "reshard"), reason="this JAX has no unreduced arrays")
def test_an_unreduced_array_is_copied_and_not_sent_to_the_host():
    left, right = sharded(spec=(None, "x"), explicit=True), sharded(explicit=True)
    with jax.set_mesh(left.sharding.mesh):
        partial_sums = jnp.dot(left, right, out_sharding=jax.P(unreduced={"x"}))
        assert np.array_equal(jax.reshard(jaxcompat.copy(partial_sums), jax.P()), GRID @ GRID)
    for send in (jaxcompat.to_host, jaxcompat.dumps):
        with pytest.raises(jaxcompat.PlacementError, match=r"\[0\] is unreduced"):
            send([partial_sums])
