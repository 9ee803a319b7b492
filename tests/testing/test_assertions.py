"""Each of the contract's assertions catches a wrong implementation, and the strategies reach every kind."""

import collections
import copy
import dataclasses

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


@dataclasses.dataclass
class State:
    w: object


class Plain:
    def __init__(self, w):
        self.w = w


class Slotted:
    __slots__ = ("w",)
    __init__ = Plain.__init__


def changed_at(index, value=GRID):
    result = value.copy()
    result[index] = result[-1, -1] = -1
    return result


@pytest.mark.parametrize(
    ("result", "source", "complaint"),
    [
        (np.ones(3), np.zeros(3), r"first at index \[0\]: it has 1.0 .* should have 0.0"),
        ({"a": [changed_at((5, 2))]}, {"a": [GRID.T.copy().T]}, r"result\['a'\]\[0\] .* index \[5, 2\]"),
        (State(on_cpu(changed_at((5, 2)))), State(on_cpu()), r"result\.w .* index \[5, 2\]"),
        (Plain(GRID + 1), Plain(GRID), r"bits of result\.w"),
        (Slotted(GRID + 1), Slotted(GRID), r"bits of result\.w"),
        (Plain("a"), Plain("b"), r"result\.w is 'a', but should be 'b'"),
        (GRID.astype("float64"), GRID, "dtype"),
        (on_cpu(), GRID, "is a JAX array, but should be a ndarray"),
        (np.ma.array([1], mask=[True]), np.ma.array([1]), "mask of result"),
        (np.array([{}, 1]), np.array([{}, 2]), r"result\[1\] is 1"),
        ({"w": GRID, "step": 1}, {"w": GRID, "step": 2}, r"result\['step'\] is 1, but should be 2"),
        ([True], [1], "is a bool"),
        ([-0.0], [0.0], "bits"),
        ([None, 1], [1, 1], "is a NoneType"),
        (dict.fromkeys(range(900), 1), {"w": 1}, r"no result\['w'\]"),
        ([1] * 900, [1], r"result\[3\] and 896 more"),
        (jax.tree_util.Partial(abs, 1), jax.tree_util.Partial(int, 1), "static data"),
        (collections.deque([GRID]), collections.deque([GRID + 1]), r"bits of result\[0\]"),
        (np.random.default_rng(0), np.random.default_rng(1), "but should be"),
        ({Plain(GRID)}, {Plain(GRID)}, "cannot be checked"),
        ({"a": [None]}, {"a": [None]}, "nothing to check"),
    ],
)
def test_every_leaf_is_compared(result, source, complaint):
    with pytest.raises(AssertionError, match=complaint) as caught:
        testing.assert_same(result, source)
    assert len(str(caught.value)) < 200


def test_equal_trees_of_any_leaves_pass():
    tree = {
        "nan": float("nan"),
        "host": NANS,
        "text": np.array(["a"]),
        "set": {1},
        "f": abs,
        "p": Plain(State(1)),
    }
    tree["p"].parent = tree["p"]
    testing.assert_same(copy.deepcopy(tree), tree)


@needs_shardings
def test_the_first_difference_is_found_across_shards():
    wrong, right = (sharded(value, (None, "x"), devices=CPUS[::-1]) for value in (changed_at((5, 2)), GRID))
    with pytest.raises(AssertionError, match=r"index \[5, 2\]"):
        testing.assert_same(wrong, right)


@pytest.mark.parametrize("check", [testing.assert_independent, testing.assert_no_retrace])
@pytest.mark.parametrize("tree", [{}, {"step": 1}, State("text")])
def test_a_tree_without_arrays_is_refused(check, tree):
    with pytest.raises(AssertionError, match="nothing to check"):
        check(tree, tree)


@pytest.mark.parametrize(
    ("make", "wrong"),
    [
        (lambda: State(on_cpu()), copy.copy),
        (lambda: Plain(on_cpu()), copy.copy),
        (GRID.copy, lambda x: x[2:]),
        (on_cpu, jaxcompat.to_host),
    ],
)
def test_shared_memory_is_caught_in_any_holder(make, wrong):
    source = make()
    with pytest.raises(AssertionError, match="shares a buffer"):
        testing.assert_independent(wrong(source), source)


@needs_shardings
def test_the_device_is_read_and_not_its_host_cache(backend):
    result, source = jax.device_put([GRID.astype(jnp.bfloat16)] * 2, jax.devices(backend)[0])
    testing.assert_same(result, source)
    assert result._npy_value is None
    wrong = result + 1
    wrong._npy_value = np.asarray(source)
    with pytest.raises(AssertionError, match="bits"):
        testing.assert_same(wrong, source)


def test_a_missing_array_is_no_proof_against_retracing():
    with pytest.raises(AssertionError, match="has 1 arrays, but should have 2"):
        testing.assert_no_retrace([on_cpu()], [on_cpu(), on_cpu()])


def test_a_container_that_stands_twice_is_checked_twice():
    shared = [jnp.asarray(2.0)]
    testing.assert_no_retrace([[jnp.asarray(3.0)], [jnp.asarray(4.0)]], [shared, shared])
    with pytest.raises(AssertionError, match=r"traced again for result\[1\]"):
        testing.assert_no_retrace([[jnp.asarray(3.0)], [jnp.array(np.float32(4))]], [shared, shared])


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
    command = [
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "tests/install/test_contract.py",
        "-k",
        "tracers and tpu",
    ]
    assert "tpu not run" in python(*command, cwd=ROOT).stdout
    assert "tpu not run" in python(*command, "--backend", "tpu", cwd=ROOT, status=1).stdout
