import copy
import importlib
import sys
import warnings

import jax
import jax.dlpack
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat._history.removed import REMOVED
from jaxcompat._jax.probe import find_dotted
from tests.support import CPUS, GRID, devices_of, needs_keys, needs_today, on_cpu, sharded

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
NAMES = [name for name in REMOVED if not name.startswith(".")]


@pytest.fixture(autouse=True)
def _legacy():
    jaxcompat.install()
    jaxcompat.legacy.install()


def run(code, module="user"):
    """Runs code as if a module of that name held it. Returns `result` and the warnings."""
    namespace = {"__name__": module, "jax": jax, "jnp": jnp, "np": np, "copy": copy, "CPUS": CPUS}
    namespace["x"] = on_cpu(np.arange(4, dtype="float32"), 1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        exec(compile(code, "user.py", "exec"), namespace)
    return namespace.get("result"), [warning for warning in caught if "jaxcompat" in str(warning.message)]


@needs_today
@pytest.mark.parametrize("name", NAMES)
def test_every_name_imports_with_at_most_one_warning(name):
    module, _, member = name.rpartition(".")
    result, caught = run(f"from {module} import {member} as result")
    assert result is not None and len(caught) <= 1
    for warning in caught:
        assert (warning.category, warning.filename, warning.lineno) == (DeprecationWarning, "user.py", 1)
        assert REMOVED[name].today in str(warning.message)


@pytest.mark.skipif(
    not jax.__version__.startswith("0.12."), reason="the table is kept true of the newest JAX"
)
def test_the_table_is_true_of_the_newest_jax():
    jaxcompat.uninstall()
    assert [name for name in NAMES if find_dotted(name) is not None] == []
    assert [
        entry.today for entry in REMOVED.values() if entry.is_rename and find_dotted(entry.today) is None
    ] == []


USES = {
    "x.to_py().tolist()": [0, 1, 2, 3],
    "x.tile(2).tolist()": [0, 1, 2, 3] * 2,
    "[part.tolist() for part in x.split(2)]": [[0, 1], [2, 3]],
    "jax.jit(lambda v: v.split(2)[1])(x).tolist()": [2, 3],
    "x.broadcast((2,)).shape": (2, 4),
    "x.broadcast_in_dim((4, 3), (0,)).shape": (4, 3),
    "x.block_host_until_ready() is not NotImplemented": True,
    "x.device().id": 1,
    "np.asarray(x.copy_to_device(CPUS[2])).tolist()": [0, 1, 2, 3],
    "np.asarray(x.device_buffer).tolist()": [0, 1, 2, 3],
    "hasattr(x, 'device_buffer')": True,
    "[b.shape for b in jax.pmap(lambda v: v)(np.ones((2, 3))).device_buffers]": [(3,), (3,)],
    "x == ()": False,
    "[] != x": True,
    "x in [None, {}]": False,
    "bool(jax.jit(lambda v: v == ())(x))": False,
    "float(x[1:2])": 1.0,
    "int(x[3:].reshape(1, 1))": 3,
    "jax.ops.index_update(np.zeros(2), 0, 5).tolist()": [5, 0],
    "jax.ops.index_add(x, slice(2), 1).tolist()": [1, 2, 2, 3],
    "jax.ops.index_mul(x, 3, 2).tolist()": [0, 1, 2, 6],
    "jax.ops.index_min(x, 3, 1).tolist()": [0, 1, 2, 1],
    "jax.ops.index_max(x, 0, 1, unique_indices=True).tolist()": [1, 1, 2, 3],
    "x[jax.ops.index[1:3]].tolist()": [1, 2],
    "jax.tree_multimap(lambda a, b: a + b, [1], [2])": [3],
    "jax.tree_leaves({'a': 1})": [1],
    "[isinstance(x, kind) and not isinstance(np.ones(1), kind) for kind in [jnp.DeviceArray]]": [True],
    "bool(jax.jit(lambda v: isinstance(v, jax.interpreters.xla.DeviceArray))(x))": False,
    "jax.lib.xla_bridge.get_backend('cpu').platform": "cpu",
    "jax.lib.xla_bridge.host_count()": 1,
    "jax.device_put_replicated({'a': x}, CPUS[2:4])['a'].tolist()": [[0, 1, 2, 3]] * 2,
    "jax.device_put_sharded([1, 2], CPUS[:2]).tolist()": [1, 2],
    "'sine' in jax.xla_computation(jnp.sin)(x).as_hlo_text()": True,
    "jax.dlpack.from_dlpack(x.__dlpack__()).tolist() if hasattr(x, '__dlpack__') else [0, 1, 2, 3]": [
        0,
        1,
        2,
        3,
    ],
    "jax.pmap(lambda v: v + 1)(x).tolist()": [1, 2, 3, 4],
}


@pytest.mark.parametrize("expression", USES)
def test_each_use_works_and_warns_once_at_the_users_line(expression):
    result, caught = run(f"\nresult = {expression}")
    assert result == USES[expression]
    assert [(warning.filename, warning.lineno) for warning in caught] in ([], [("user.py", 2)])
    jaxcompat.uninstall()
    try:
        works_on_stock = run(f"result = {expression}")[0] == USES[expression]
    except (AttributeError, TypeError, ValueError):
        works_on_stock = False
    assert len(caught) == (not works_on_stock)


def test_the_config_module():
    result, _ = run(
        "from jax.config import config\nimport jax.config\n"
        "result = config, jax.config, config.FLAGS.jax_enable_x64"
    )
    assert result == (jax.config, jax.config, False)
    assert not isinstance(jax.config, type(sys))


@needs_today
def test_sharded_device_array_tells_pmap_outputs_from_others():
    kind = jax.pxla.ShardedDeviceArray
    assert isinstance(jax.pmap(lambda v: v)(GRID), kind)
    assert not isinstance(on_cpu(), kind)


@needs_today
def test_restored_classes_do_not_mislead_feature_detection():
    assert not isinstance(jax.pmap(lambda v: v)(GRID).sharding, jax.sharding.PmapSharding)
    assert isinstance(jax.random.key(0), jax.random.PRNGKeyArray) and not isinstance(
        on_cpu(), jax.random.PRNGKeyArray
    )
    assert not hasattr(jax, "no_such_name") and not hasattr(sharded(), "device_buffer")
    assert on_cpu().device == CPUS[0]


def test_what_was_always_an_error_still_is():
    with pytest.raises(TypeError):
        float(on_cpu())
    with pytest.raises(TypeError):
        on_cpu() - ()
    with pytest.raises(ValueError, match=r"inconsistent sizes|partitioned 8 times"):
        jax.pmap(lambda a, b: a + b)(on_cpu(), on_cpu(GRID[:2]))


@needs_today
@pytest.mark.parametrize(
    "make",
    [
        lambda: on_cpu(index=7),
        sharded,
        lambda: sharded(spec=()),
        lambda: sharded(spec=(None, "x"), devices=CPUS[::-1]),
    ],
)
def test_pmap_moves_inputs_device_to_device(make):
    source = make()
    function = jax.pmap(
        lambda a, power, b, c: a**power + b["v"][0] + c,
        in_axes=(1, None, {"v": None}),
        static_broadcasted_argnums=1,
        devices=CPUS[::-1],
    )
    with jax.transfer_guard_host_to_device("disallow_explicit"), jaxcompat.count_transfers() as transfers:
        result = function(source, 2, {"v": source}, c=source)
    assert not transfers.sites and np.array_equal(result, GRID.T**2 + GRID[0] + GRID)
    assert function.lower and np.array_equal(
        jax.grad(lambda v: jax.pmap(jnp.square)(v).sum())(source), 2 * GRID
    )


@needs_today
def test_replicated_values_land_on_their_devices_and_pmap_takes_them_as_they_are():
    replicated = jax.device_put_replicated(jax.random.key(0), CPUS[:4])
    assert replicated.shape == (4,) and replicated.devices() == set(CPUS[:4])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        jax.pmap(jax.random.uniform)(replicated)


@needs_keys
def test_unsafe_raw_array():
    assert jax.random.key(7).unsafe_raw_array().tolist() == [0, 7]


@needs_today
def test_uninstall_removes_names_and_modules_and_keeps_the_shim():
    jaxcompat.legacy.uninstall()
    assert not hasattr(jax, "tree_map") and not hasattr(on_cpu(), "to_py") and jaxcompat.is_installed()
    with pytest.raises(ImportError):
        importlib.import_module("jax.config")


class TestHostCopies:
    @pytest.fixture(autouse=True)
    def _host_copies(self, _legacy):
        jaxcompat.legacy.install(host_copies=["trax"])

    @pytest.mark.parametrize(
        ("expression", "writable"),
        [
            ("x.copy()", False),
            ("jax.tree_util.tree_map(lambda leaf: leaf.copy(), [x])[0]", False),
            ("copy.copy(x)", True),
            ("copy.deepcopy({'a': [x]})['a'][0]", True),
            ("jax.tree_util.tree_map(copy.deepcopy, [x])[0]", True),
        ],
    )
    def test_only_the_named_package_gets_numpy(self, expression, writable):
        result, _ = run(f"result = {expression}", "trax.rl.training")
        assert (
            type(result) is np.ndarray
            and result.flags.writeable == writable
            and result.tolist() == [0, 1, 2, 3]
        )
        for other in ("traxx", "user"):
            assert devices_of(run(f"result = {expression}", other)[0]) == {CPUS[1]}

    def test_anything_traced_stays_on_device(self):
        code = "result = []\njax.jit(lambda v: result.extend([type(v.copy()), type(x.copy())]))(x)"
        assert np.ndarray not in run(code, "trax")[0]

    def test_a_handle_undoes_only_its_own_packages(self):
        with jaxcompat.legacy.install(host_copies=["other.part"]):
            assert type(run("result = x.copy()", "other.part.inner")[0]) is np.ndarray
        assert type(run("result = x.copy()", "other.part.inner")[0]) is not np.ndarray
        assert type(run("result = x.copy()", "trax")[0]) is np.ndarray

    def test_a_bad_name(self):
        with pytest.raises(ValueError, match="as they are imported"):
            jaxcompat.legacy.install(host_copies=["dm-haiku"])
