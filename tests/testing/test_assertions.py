"""Each of the contract's assertions catches a wrong implementation, and the strategies reach every kind."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import Phase, find, settings

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import era, samples
from tests.support import CPUS, GRID, ROOT, needs_keys, needs_shardings, on_cpu, python, sharded

NANS = np.array([0x7FC12345, 0x7F800001], "uint32").view("float32")
needs_pinned = pytest.mark.skipif(
    "pinned_host" not in samples.special_memories(CPUS[0]), reason="no pinned memory"
)


@pytest.mark.parametrize(
    ("make", "wrong", "complaint"),
    [
        (on_cpu, np.array, "should be a JAX array"),
        (on_cpu, lambda x: [x], "The result is"),
        (on_cpu, lambda x: x.reshape(-1), "shape"),
        (on_cpu, lambda x: x.astype("int32"), "dtype"),
        (lambda: jnp.asarray(2.0), lambda x: jnp.array(np.array(x)), "weak type"),
        (on_cpu, lambda x: jax.device_put(x, CPUS[1]), "devices"),
        (lambda: samples.uncommitted(GRID, CPUS[0]), lambda x: on_cpu(np.array(x)), "committedness"),
        (lambda: on_cpu(NANS), lambda x: jnp.where(jnp.isnan(x), jnp.nan, x), "bits"),
        (on_cpu, lambda x: x, "shares a buffer"),
        (lambda: on_cpu(GRID[:0]), lambda x: x, "should survive"),
        pytest.param(sharded, lambda x: sharded(devices=CPUS[::-1]), "shard on each", marks=needs_shardings),
        pytest.param(sharded, lambda x: sharded(mesh_shape=(8, 1)), "sharding", marks=needs_shardings),
        pytest.param(
            on_cpu,
            lambda x: jax.device_put(x, era.single(CPUS[0], "pinned_host")),
            "memory kind",
            marks=needs_pinned,
        ),
    ],
)
def test_wrong_results_are_caught(make, wrong, complaint):
    with pytest.raises(AssertionError, match=complaint):
        testing.assert_contract(wrong, make())


def test_a_retrace_is_caught():
    with pytest.raises(AssertionError, match="traced again"):
        testing.assert_no_retrace(jnp.array(np.float32(2)), jnp.asarray(2.0))


@pytest.mark.parametrize(
    "wrong", [lambda x: on_cpu(np.array(x)), lambda x: np.asarray(x).sum(), lambda x: float(x[0, 0])]
)
def test_a_trip_through_the_host_is_caught(wrong):
    with pytest.raises(AssertionError, match="should stay on device"):
        testing.assert_stays_on_device(wrong, on_cpu())


def test_a_failure_names_the_leaf():
    with pytest.raises(AssertionError, match=r"result\['b'\]\[0\]"):
        testing.assert_same({"a": on_cpu(), "b": [on_cpu(GRID + 1)]}, {"a": on_cpu(), "b": [on_cpu()]})


@pytest.mark.parametrize(
    "wanted",
    [
        lambda x: str(x.dtype) == "bfloat16",
        lambda x: str(x.dtype) == "int64",
        lambda x: x.shape == (),
        lambda x: x.size == 0,
        lambda x: getattr(x.aval, "weak_type", False),
        lambda x: str(x.dtype) == "float32" and np.isnan(np.array(x)).any(),
        pytest.param(lambda x: str(x.dtype).startswith("float8"), marks=needs_shardings),
        pytest.param(lambda x: str(x.dtype).startswith("key"), marks=needs_keys),
        pytest.param(lambda x: not x.sharding.is_fully_replicated, marks=needs_shardings),
        pytest.param(lambda x: x.sharding.memory_kind == "pinned_host", marks=needs_pinned),
    ],
)
def test_strategies_reach(wanted):
    search = settings(max_examples=3000, phases=[Phase.generate])
    assert wanted(find(testing.arrays(), wanted, settings=search))


def test_strategies_refuse_an_absent_backend():
    with pytest.raises(jaxcompat.PlacementError, match="cpu:0"):
        testing.dtypes("abacus")


def test_naming_an_absent_backend_fails_and_leaving_it_out_skips():
    command = ["-m", "pytest", "-p", "no:cacheprovider", "tests/test_contract.py", "-k", "tracers and tpu"]
    assert "tpu not run" in python(*command, cwd=ROOT).stdout
    assert "tpu not run" in python(*command, "--backend", "tpu", cwd=ROOT, status=1).stdout
