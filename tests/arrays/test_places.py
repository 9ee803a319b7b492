"""What `where` may be: a tree of places, a PartitionSpec, or by mistake something else."""

import jax
import numpy as np
import pytest

import jaxcompat
from jaxcompat._jax import context, samples
from tests.arrays.test_trees import State, Variable
from tests.support import (
    CPUS,
    GRID,
    devices_of,
    is_committed,
    needs_set_mesh,
    needs_shardings,
    on_cpu,
    sharded,
)


def test_a_tree_of_places_may_be_a_prefix():
    tree = {"a": GRID, "b": [on_cpu(), State(GRID + 1)], "c": (GRID + 2, on_cpu(index=5)), "step": 3}
    result = jaxcompat.to_device(tree, {"step": None, "c": None, "b": "cpu:2", "a": CPUS[1]})
    arrays = result["a"], result["b"][0], result["b"][1].w, result["c"][1]
    assert list(map(devices_of, arrays)) == [{CPUS[index]} for index in (1, 2, 2, 5)]
    assert not is_committed(result["c"][0]) and result["step"] == 3
    assert np.array_equal(result["b"][1].w, GRID + 1)


def test_a_record_of_places_may_keep_its_other_fields():
    state = State(GRID, "first run")
    result = jaxcompat.to_device(state, State("cpu:3", "any name"))
    assert devices_of(result.w) == {CPUS[3]} and result.rest == "first run"


def test_one_object_stays_one_where_its_places_agree():
    tied = Variable(on_cpu())
    first, second, third = jaxcompat.to_device([tied] * 3, list(map(Variable, ["cpu:1", CPUS[1], "cpu:2"])))
    assert first is second and (devices_of(first.value), devices_of(third.value)) == ({CPUS[1]}, {CPUS[2]})


@pytest.mark.parametrize(
    ("where", "error", "message"),
    [
        ({"a": "cpu"}, ValueError, r"no place for tree\['b'\]"),
        ({"a": "cpu", "b": "cpu", "c": "cpu"}, ValueError, r"nothing for where\['c'\]"),
        ({"a": ["cpu"], "b": None}, TypeError, r"where\['a'\] is a list, but tree\['a'\] is a leaf"),
        ({"a": 3, "b": None}, TypeError, r"where\['a'\] has the type int"),
        ({"a": None, "b": ["cpu"] * 5}, ValueError, r"tree\['b'\]\[5\], .* and 992 more"),
        ({"a": None, "b": "cpu"}, ValueError, r"tree\['b'\]\[999\] holds"),
        (np.zeros(500), TypeError, "where has the type ndarray"),
    ],
)
def test_a_mismatch_is_named_in_a_short_message(where, error, message):
    with pytest.raises(error, match=message) as caught:
        jaxcompat.to_device({"a": GRID, "b": [GRID] * 999 + [np.array(2**40)]}, where)
    assert len(str(caught.value)) < 200


@needs_shardings
def test_a_mesh_is_named_and_not_called():
    with pytest.raises(TypeError, match=r"is a Mesh.*NamedSharding\(mesh, spec\)"):
        jaxcompat.to_device(GRID, sharded().sharding.mesh)


@needs_shardings
def test_a_spec_needs_a_mesh():
    with pytest.raises(jaxcompat.PlacementError, match="no mesh is set"):
        jaxcompat.to_device(GRID, sharded().sharding.spec)


@needs_set_mesh
@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("transform", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_a_spec_means_the_mesh_that_is_set(explicit, transform):
    spec = jax.sharding.PartitionSpec
    place = transform(lambda x: jaxcompat.to_device([x, x], [spec("x"), spec(None, "x")]))
    for devices in (CPUS[:4], CPUS[4:]):
        wanted = [samples.named_sharding(devices, (4,), axes, explicit) for axes in (["x"], [None, "x"])]
        with context.set_mesh(wanted[0].mesh):
            results = place(GRID)
        for result, sharding in zip(results, wanted):
            assert result.sharding.is_equivalent_to(sharding, 2) and np.array_equal(result, GRID)
