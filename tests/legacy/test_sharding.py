import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from tests.legacy.support import run
from tests.support import CPUS, GRID, needs_today, on_cpu, sharded

pytestmark = [needs_today, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
SPEC_TESTS = """
spec = jax.sharding.PartitionSpec("a", None)
result = [spec == ("a", None), ("a", None) in [spec], spec != ("a",), isinstance(spec, tuple)]
"""


@pytest.mark.parametrize(
    ("release", "answers"),
    [("0.4.30", [True] * 4), ("0.6.2", [True, True, True, False]), ("today", [False, False, True, False])],
)
def test_a_spec_is_a_tuple_for_each_package_as_far_as_it_was_then(release, answers):
    with jaxcompat.legacy.install(as_of={"older": "0.3.17", "user": release}):
        assert run(SPEC_TESTS, "older")[0] == [True] * 4
        assert run(SPEC_TESTS)[0] == answers
    assert run(SPEC_TESTS, "older")[0] == [False, False, True, False]


def test_a_spec_that_passes_for_a_tuple_is_still_a_leaf_and_can_be_copied():
    jaxcompat.legacy.install(as_of="0.4.30")
    spec = jax.sharding.PartitionSpec("x", None)
    assert jax.tree_util.tree_leaves([spec]) == [spec] and spec * 2 == ("x", None, "x", None)
    twins = [pickle.loads(pickle.dumps(spec)), copy.deepcopy(spec), spec.__class__(*spec)]
    assert [type(twin) for twin in twins] == [type(spec)] * 3


def test_pjit_reshards_inputs_on_every_call_and_its_results_meet_other_arrays():
    jaxcompat.legacy.install(as_of="0.3.17")
    from jax.experimental.pjit import pjit

    source = sharded()
    with jax.sharding.Mesh(np.array(CPUS), ("x",)):
        negative = pjit(jnp.negative, jax.sharding.PartitionSpec(None, "x"), None, donate_argnums=0)
        results = [negative(source) for _ in range(3)]
    assert all(np.array_equal(each + on_cpu(index=3), 0 * GRID) for each in results)


def test_later_code_is_still_told_of_a_mismatch():
    jaxcompat.legacy.install(as_of={"older": "0.3.17", "user": "0.4.30"})
    code = "from tests.support import sharded; result = sharded() + jax.device_put(1, CPUS[0])"
    assert np.array_equal(run(code, "older")[0], GRID + 1)
    with pytest.raises(ValueError, match="incompatible devices"):
        run(code)


@pytest.mark.parametrize(
    ("arrange", "first_devices"),
    [
        (lambda grid: grid.reshape(2, 4).T.reshape(8, 1), [0, 4, 1, 5, 2, 6, 3, 7]),
        (lambda grid: grid.reshape(2, 2, 2).transpose(2, 0, 1).reshape(8, 1), [0, 2, 4, 6, 1, 3, 5, 7]),
        (lambda grid: grid.reshape(4, 2).replicate(0).T, [0] * 4 + [1] * 4),
        (lambda grid: grid.replicate(), [0] * 8),
    ],
)
def test_any_arrangement_of_a_positional_sharding_meets_any_other(arrange, first_devices):
    jaxcompat.legacy.install(as_of="0.4.30")
    grid = jax.sharding.PositionalSharding(CPUS)
    array = jax.device_put(GRID, arrange(grid))
    holders = [
        min(shard.device.id for shard in array.addressable_shards if row[0] in np.asarray(shard.data))
        for row in GRID
    ]
    assert holders == first_devices
    assert np.array_equal(array + jax.device_put(GRID, grid.reshape(2, 4)), 2 * GRID)


def test_auto_leaves_the_sharding_to_the_compiler():
    code = """
from jax.experimental import maps, pjit
with maps.Mesh(np.array(CPUS[:2]), ("d",)):
    result = pjit.pjit(jnp.negative, in_axis_resources=pjit.AUTO, out_axis_resources=pjit.AUTO)(np.ones(2))
"""
    with jaxcompat.legacy.install(as_of="0.3.17"):
        assert run(code)[0].tolist() == [-1, -1]


def test_an_arrays_sharding_spec_gives_the_indices_of_its_shards():
    mesh = jax.sharding.Mesh(np.array(CPUS).reshape(2, 2, 2), ("a", "b", "c"))
    array = jax.device_put(
        GRID, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(None, ("c", "a")))
    )
    with jaxcompat.legacy.install(as_of="0.3.17"):
        indices = jax.interpreters.pxla.spec_to_indices(array.shape, array.sharding_spec)
        assert not hasattr(on_cpu(), "sharding_spec")
    assert indices == tuple(map(array.sharding.devices_indices_map(array.shape).get, CPUS))
