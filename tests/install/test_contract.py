"""Copies and pickles of generated arrays cannot be told from their sources, on every backend."""

import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import jaxcompat
from jaxcompat import testing
from jaxcompat._arrays.narrowing import has_short_range
from jaxcompat._jax import context, era, keys, samples
from tests.support import COPIES, CPUS, PICKLES, devices_of, needs_default_device, needs_set_mesh

OPERATIONS = {**COPIES, **PICKLES}


@pytest.mark.parametrize("name", OPERATIONS)
@given(data=st.data())
def test_contract(backend, exact_copies, name, data):
    testing.assert_contract(OPERATIONS[name], data.draw(testing.arrays(backend)), on_device=name in COPIES)


@pytest.mark.parametrize("name", ["deepcopy", "function", "protocol5", "dumps-loads"])
@given(data=st.data())
def test_trees_keep_their_shared_leaves(backend, exact_copies, name, data):
    def sharing(tree):
        leaves = [
            id(leaf) for leaf in jax.tree_util.tree_leaves(tree) if isinstance(leaf, jaxcompat.DeviceArray)
        ]
        return [leaves.index(leaf) for leaf in leaves]

    tree = data.draw(testing.trees(backend))
    result = OPERATIONS[name](tree)
    testing.assert_same(result, tree)
    assert sharing(result) == sharing(tree)
    testing.assert_independent(result, tree)


@needs_set_mesh
@given(data=st.data(), name=st.sampled_from(list(OPERATIONS)), explicit=st.booleans())
def test_inside_set_mesh(backend, exact_copies, data, name, explicit):
    devices = jax.devices(backend)
    mesh = samples.named_sharding(devices, (len(devices),), [], explicit).mesh

    def inside(array):
        with context.set_mesh(mesh):
            return OPERATIONS[name](array)

    testing.assert_contract(inside, data.draw(testing.arrays(backend)))


@needs_default_device
@given(data=st.data(), name=st.sampled_from(list(COPIES)))
def test_copies_ignore_the_default_device(backend, exact_copies, data, name):
    array = data.draw(testing.arrays(backend))
    with jax.default_device(CPUS[5]):
        testing.assert_same(COPIES[name](array), array)


@given(data=st.data(), name=st.sampled_from(list(OPERATIONS)))
def test_concrete_arrays_inside_jit(backend, exact_copies, data, name):
    array, results = data.draw(testing.arrays(backend)), []
    jax.jit(lambda: results.append(OPERATIONS[name](array)))()
    testing.assert_same(results[0], array)


@pytest.mark.parametrize("name", COPIES)
def test_tracers_are_copied(backend, exact_copies, name):
    operation = COPIES[name]
    x = jax.device_put(np.arange(3, dtype="float32"), jax.devices(backend)[-1])
    testing.assert_same(jax.jit(operation)(x), x)
    assert jax.grad(lambda v: (operation(v) ** 2).sum())(x).tolist() == [0, 2, 4]
    assert jax.vmap(lambda v: operation(v) + 1)(x).tolist() == [1, 2, 3]


@given(data=st.data())
def test_moves_between_backends_keep_the_bits(backend, data):
    held = samples.dtypes_on(jax.devices(backend)[0])
    exact = [dtype for dtype in held if not has_short_range(backend, dtype)]
    source = data.draw(testing.arrays("cpu").filter(lambda x: keys.unwrap(x).dtype in exact))
    expected = jaxcompat.to_host(source, writable=True)
    target = data.draw(st.sampled_from(jax.devices(backend)))
    there = jaxcompat.to_device(source, target)
    with context.enable_x64(True):
        loaded = jaxcompat.loads(jaxcompat.dumps(source), to=target)
    back = jaxcompat.cpu(there)
    assert (devices_of(keys.unwrap(there)), devices_of(keys.unwrap(back))) == ({target}, {CPUS[0]})
    for result in (there, loaded, back):
        assert result.dtype == source.dtype
        assert jaxcompat.to_host(result).tobytes() == expected.tobytes()
    if there is not source:
        testing.assert_independent(there, source)


donate = jax.jit(lambda x: jax.lax.select(jnp.zeros(x.shape, bool), x, x), donate_argnums=0)


def can_donate(array):
    # Donating host memory aborts some versions, and jit narrows 64-bit data.
    placement = era.describe("sharding", era.sharding_of(keys.unwrap(array)), keys.unwrap(array).ndim)
    return str(array.dtype) in ("float32", "int32", "uint8") and not (
        placement.memory_kind or placement.axis_types
    )


@pytest.mark.filterwarnings("ignore:Some donated buffers")
def test_any_history_leaves_live_arrays_unchanged(backend):
    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.live = []

        def pick(self, data):
            return data.draw(st.integers(0, len(self.live) - 1))

        @rule(array=testing.arrays(backend))
        def create(self, array):
            self.live.append((array, jaxcompat.to_host(array, writable=True).tobytes()))

        @precondition(lambda self: self.live)
        @rule(data=st.data())
        def duplicate(self, data):
            names = list(OPERATIONS) if jaxcompat.is_installed() else ["function", "dumps-loads"]
            array, bits = self.live[self.pick(data)]
            result = OPERATIONS[data.draw(st.sampled_from(names))](array)
            testing.assert_same(result, array)
            self.live.append((result, bits))

        @precondition(lambda self: self.live)
        @rule(data=st.data(), by_donation=st.booleans())
        def destroy(self, data, by_donation):
            array, _ = self.live.pop(self.pick(data))
            donate(array) if by_donation and can_donate(array) else array.delete()

        @rule(on=st.booleans())
        def switch(self, on):
            jaxcompat.install() if on else jaxcompat.uninstall()
            assert jaxcompat.is_installed() == on

        @invariant()
        def unchanged(self):
            assert [jaxcompat.to_host(array, writable=True).tobytes() for array, _ in self.live] == [
                bits for _, bits in self.live
            ]

        def teardown(self):
            jaxcompat.uninstall()

    run_state_machine_as_test(History, settings=settings(stateful_step_count=20))


@pytest.mark.parametrize("size", [4, 1 << 19])
@pytest.mark.parametrize(
    "operation", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), PICKLES["dumps-loads"]]
)
def test_results_can_be_donated(backend, exact_copies, operation, size):
    source = jax.device_put(np.ones(size, "float32"), jax.devices(backend)[0])
    probe = source + 0
    donate(probe)
    if not probe.is_deleted():
        pytest.skip("this JAX cannot donate on this backend")
    result = operation(source)
    assert donate(result).sum() == size
    assert result.is_deleted()
    donate(source)
    assert source.is_deleted()
