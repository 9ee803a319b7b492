"""Removed functions, keywords and attributes. The same expectations run on the real old JAX in the matrix."""

import dataclasses
import sys

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import pytest

import jaxcompat
from tests.legacy.support import RUNNING, places, run
from tests.support import CPUS, GRID, needs_keys, needs_today, on_cpu, sharded

pytestmark = [
    pytest.mark.usefixtures("compatibility_layer"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
]

USES = {
    "x.to_py().tolist()": [0, 1, 2, 3],
    "x.tile(2).tolist()": [0, 1, 2, 3] * 2,
    "[part.tolist() for part in x.split(2)]": [[0, 1], [2, 3]],
    "jax.jit(lambda v: v.split(2)[1])(x).tolist()": [2, 3],
    "x.broadcast((2,)).shape": (2, 4),
    "x.broadcast_in_dim((4, 3), (0,)).shape": (4, 3),
    "(x.block_host_until_ready(), x.is_ready() if hasattr(x, 'is_ready') else True)[1]": True,
    "x.device().id": 1,
    "np.asarray(x.copy_to_device(CPUS[2])).tolist()": [0, 1, 2, 3],
    "np.asarray(x.device_buffer).tolist()": [0, 1, 2, 3],
    "hasattr(x, 'device_buffer')": True,
    "[b.shape for b in jax.pmap(lambda v: v, devices=CPUS[:2])(np.ones((2, 3))).device_buffers]": [
        (3,),
        (3,),
    ],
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
    "jax.ops.index[1]": 1,
    "x[jax.ops.index[1:3]].tolist()": [1, 2],
    "jax.tree_multimap(lambda a, b: a + b, [1], [2])": [3],
    "jax.tree_leaves({'a': 1})": [1],
    "[isinstance(x, kind) and not isinstance(np.ones(1), kind) for kind in [jnp.DeviceArray]]": [True],
    "bool(jax.jit(lambda v: isinstance(v, jax.interpreters.xla.DeviceArray))(x))": False,
    "jax.lib.xla_bridge.get_backend('cpu').platform": "cpu",
    "jax.device_put_replicated({'a': x}, CPUS[2:4])['a'].tolist()": [[0, 1, 2, 3]] * 2,
    "jax.device_put_sharded([1, 2], CPUS[:2]).tolist()": [1, 2],
    "'sine' in jax.xla_computation(jnp.sin)(x).as_hlo_text()": True,
    "jax.pmap(lambda v: v + 1, devices=CPUS[:4])(x).tolist()": [1, 2, 3, 4],
    "jnp.product(x + 1).item()": 24,
    "jnp.trapz(x).item()": 4.5,
    "jnp.in1d(x.reshape(2, 2), x[:2], invert=True).tolist()": [False, False, True, True],
    "jnp.msort(-x.reshape(2, 2)).tolist()": [[-2, -3], [0, -1]],
    "jnp.issubsctype(x, np.floating)": True,
    "jax._src.numpy.lax_numpy._wraps(np.sin)(lambda v: v).__name__": "sin",
    "jax._src.abstract_arrays.make_shaped_array(np.ones((2, 3))).str_short()": "float32[2,3]",
    "jax.config.omnistaging_enabled": True,
    "jax.config.read('jax_host_callback_ad_transforms')": False,
    "jnp.NINF": -np.inf,
    "jnp.clip(x, a_min=1, a_max=2).tolist()": [1, 1, 2, 2],
    "jnp.clip(a=x, a_max=2).tolist()": [0, 1, 2, 2],
    "jnp.where(x > 1, x=x, y=0).tolist()": [0, 0, 2, 3],
    "jnp.reshape(x, newshape=(2, 2)).shape": (2, 2),
    "jnp.quantile(x, 0.5, interpolation='lower').item()": 1,
    "jax.lax.tie_in(x, 2)": 2,
    "jax.scipy.linalg.solve(jnp.diag(x[1:3]), x[1:3], sym_pos=True).round(4).tolist()": [1, 1],
    "sorted(jax.random.shuffle(jax.random.PRNGKey(0), x).tolist())": [0, 1, 2, 3],
    "jax.util.safe_zip([1], [2])": [(1, 2)],
    "jax.util.split_dict({'a': 1, 'b': 2}, 'ba')": [2, 1],
    "jax.util.split_merge(bool, [0, 1, 0])[2](['b'], 'ac')": ["a", "b", "c"],
    "jax.linear_util.wrap_init(abs).call_wrapped(-1)": 1,
    "jax.core.raise_to_shaped(jax.core.ShapedArray((2,), np.dtype('int32')), weak_type=True).weak_type": True,
    "jax.core.Primitive('p').name": "p",
    "jax.nn.normalize(x).mean().round(4).item()": 0,
    "np.float_(2).dtype.name": "float64",
    "np.product([2, 3])": 6,
    "np.asfarray([1]).dtype.name": "float64",
    "np.find_common_type([np.float32], [np.int64, np.float64]).name": "float32",
    "np.cast['int8']([1.5]).tolist()": [1],
    "__import__('collections').Mapping.__name__": "Mapping",
    "__import__('inspect').getargspec(lambda a, **b: 0).keywords": "b",
}
# JAX 0.2.28 lacks the name, and there this project counts as current.
if RUNNING > (0, 2, 28):
    USES["jax.lib.xla_bridge.host_count()"] = 1
# The releases in between refuse only `concrete=True`, and the layer warns of either value.
if not (0, 3, 17) <= RUNNING < (0, 10, 0):
    USES["jax.grad(jax.checkpoint(jnp.square, concrete=False))(3.0).item()"] = 6
# The releases in between keep the name for a function that gives the size itself.
if not (0, 4, 36) <= RUNNING < (0, 7, 0):
    USES["jax.vmap(lambda v: jax.core.axis_frame('i').size * v, axis_name='i')(x).tolist()"] = [0, 4, 8, 12]


@pytest.mark.parametrize("expression", USES)
def test_each_use_gives_the_old_result_and_warns_only_where_jax_would_fail(expression):
    result, caught = run(f"\nresult = {expression}")
    assert result == USES[expression]
    jaxcompat.uninstall()
    try:
        works_on_stock = run(f"result = {expression}")[0] == USES[expression]
    except (AttributeError, TypeError, ValueError, NotImplementedError):
        works_on_stock = False
    assert set(places(each for each in caught if each.category is DeprecationWarning)) == (
        set() if works_on_stock else {("user.py", 2)}
    )


def test_the_config_module():
    result, _ = run(
        "from jax.config import config\nimport jax.config\n"
        "result = config, jax.config, config.FLAGS.jax_enable_x64"
    )
    assert result == (jax.config, jax.config, False)
    assert not isinstance(jax.config, type(sys))


@needs_today
def test_restored_classes_do_not_mislead_feature_detection():
    assert isinstance(jax.pmap(lambda v: v, devices=CPUS)(GRID).sharding, jax.sharding.PmapSharding)
    assert not isinstance(on_cpu().sharding, jax.sharding.PmapSharding)
    assert isinstance(jax.random.key(0), jax.random.PRNGKeyArray) and not isinstance(
        on_cpu(), jax.random.PRNGKeyArray
    )
    assert not hasattr(jax, "no_such_name") and not hasattr(sharded(), "device_buffer")
    assert on_cpu().device == CPUS[0]


def test_what_was_always_an_error_still_is():
    for mistake in (
        lambda: float(on_cpu()),
        lambda: on_cpu() - (),
        lambda: jnp.clip(on_cpu(), lowest=1),
        lambda: jnp.sin([1.0]),
    ):
        with pytest.raises(TypeError):
            mistake()


@needs_keys
def test_unsafe_raw_array():
    assert jax.random.key(7).unsafe_raw_array().tolist() == [0, 7]


def test_a_library_keeps_its_own_setting_in_config():
    switch = jax.config.define_bool_state("jaxcompat_test_switch", False, "A test's.")
    jax.config.DEFINE_integer("jaxcompat_test_number", 3, help="A test's.")
    with switch(True):
        assert jax.config.jaxcompat_test_switch is True
    jax.config.update("jaxcompat_test_number", 4)
    assert (jax.config.jaxcompat_test_switch, jax.config.FLAGS.jaxcompat_test_number) == (False, 4)


@needs_today
def test_a_removed_option_can_be_set_unless_that_would_need_another_result():
    assert places(run("jax.config.update('jax_array', True)")[1]) == [("user.py", 1)]
    with pytest.raises(AttributeError, match="jax_omnistaging is gone"):
        run("jax.config.update('jax_omnistaging', False)")


def test_trace_levels_count_only_what_compiles():
    seen = []

    def record(x):
        seen.append(jax.core.find_top_trace(()).level)
        return x

    record(1.0), jax.grad(record)(1.0), jax.vmap(record)(jnp.ones(1))
    jax.lax.map(record, jnp.ones(1))
    assert seen[:3] == [0, 0, 0] and seen[3] > 0


@pytest.mark.skipif(not hasattr(jax, "make_array_from_callback"), reason="this JAX had no PositionalSharding")
@pytest.mark.parametrize(
    ("arrange", "owners"),
    [
        (
            lambda s: s.reshape(4, 2),
            {
                (0, 0): [0],
                (0, 4): [1],
                (2, 0): [2],
                (2, 4): [3],
                (4, 0): [4],
                (4, 4): [5],
                (6, 0): [6],
                (6, 4): [7],
            },
        ),
        (lambda s: s.reshape(4, 2).replicate(0), {(0, 0): [0, 2, 4, 6], (0, 4): [1, 3, 5, 7]}),
        (lambda s: s.reshape(4, 2).replicate(0).T, {(0, 0): [0, 2, 4, 6], (4, 0): [1, 3, 5, 7]}),
        (
            lambda s: s.reshape(2, 2, 2).replicate(1, keepdims=False),
            {(0, 0): [0, 2], (0, 4): [1, 3], (4, 0): [4, 6], (4, 4): [5, 7]},
        ),
        (lambda s: s.reshape(-1, 1).replicate(), {(0, 0): list(range(8))}),
    ],
)
def test_positional_sharding_puts_each_block_where_it_did(arrange, owners):
    positional = jax.sharding.PositionalSharding(CPUS)
    array, found = jax.device_put(GRID, arrange(positional)), {}
    for shard in sorted(array.addressable_shards, key=lambda shard: shard.device.id):
        found.setdefault(tuple(part.start or 0 for part in shard.index), []).append(shard.device.id)
    assert found == owners
    other = jax.device_put(GRID, positional.reshape(8, 1))
    product = jax.jit(lambda a, b: jax.lax.with_sharding_constraint(a @ b, positional.reshape(2, 4)))(
        array, other
    )
    assert np.array_equal(product + 1, GRID @ GRID + 1)
    assert np.array_equal(jaxcompat.loads(jaxcompat.dumps(array)), GRID)


def test_a_dataclass_takes_an_array_as_a_default_but_no_list():
    @dataclasses.dataclass
    class Settings:
        first: object = np.ones(2)
        second: object = dataclasses.field(default=jnp.zeros(1), repr=False)

    assert (Settings().first.tolist(), Settings().second.tolist(), Settings(3).first) == ([1, 1], [0], 3)
    assert "second" not in repr(Settings())
    with pytest.raises(ValueError, match="mutable default"):
        dataclasses.make_dataclass("Listed", [("items", list, [])])


@needs_today
class TestHostCallback:
    def test_a_tap_gets_numpy_in_order_and_lets_gradients_through(self):
        from jax.experimental import host_callback

        seen = []

        def tapped(x):
            return host_callback.id_tap(lambda *arguments: seen.append(arguments), {"x": x}, result=x * x)

        assert jax.jit(jax.grad(tapped))(3.0) == 6
        host_callback.barrier_wait()
        jax.vmap(tapped)(jnp.arange(2.0))
        host_callback.barrier_wait()
        assert [(type(arg["x"]), arg["x"].tolist(), transforms) for arg, transforms in seen] == [
            (np.ndarray, 3, ()),
            (np.ndarray, [0, 1], (("batch", {"batch_dims": (0,)}),)),
        ]

    def test_call_and_print(self, capsys):
        from jax.experimental import host_callback

        double = jax.jit(lambda x: host_callback.call(lambda v: v.astype("float64") * 2, x, result_shape=x))
        assert double(jnp.ones(2)).tolist() == [2, 2]
        assert host_callback.call(print, np.ones(1)) is None
        host_callback.id_print((1, jnp.ones(2)), what="pair")
        host_callback.barrier_wait()
        assert capsys.readouterr().out == "[1.]\nwhat: pair\n( 1 [1. 1.] )\n"


@needs_today
def test_a_translation_made_by_lower_fun_compiles():
    from jax.interpreters import xla

    def primitive(rule):
        made = jax.core.Primitive("doubled")
        made.def_abstract_eval(lambda x: x)
        xla.translations[made] = rule
        return jax.jit(made.bind)

    assert primitive(xla.lower_fun(lambda x: 2 * x, multiple_results=False))(2.0) == 4
    assert primitive(lambda builder, x: x)(2.0) == 2


@needs_today
def test_the_old_test_case_compares_values_and_dtypes():
    pytest.importorskip("absl")
    import jax.test_util

    case = jax.test_util.JaxTestCase()
    case.assertAllClose({"a": [jnp.ones(2), 1.0]}, {"a": [np.ones(2) + 1e-8, 1.0]})
    case._CheckAgainstNumpy(np.sin, jnp.sin, lambda: [GRID])
    for other in ([jnp.zeros(2)], [jnp.ones(2, "int32")], [jnp.ones(1)], [None], []):
        with pytest.raises(AssertionError):
            case.assertAllClose([jnp.ones(2)], other)


@needs_today
def test_clip_takes_its_arguments_in_any_mix_of_old_and_new():
    x, clip = jnp.arange(4), jnp.clip
    results = clip(x, 1, 2), clip(x, max=2, min=1), clip(x, 1, a_max=2), clip(a=x, a_min=1, max=2)
    assert [result.tolist() for result in results] == [[1, 1, 2, 2]] * 4
    for wrong in (lambda: clip(x, 1, a_min=1), lambda: clip(x, least=1), lambda: clip(x, 1, 2, 3, 4)):
        with pytest.raises(TypeError):
            wrong()


@pytest.mark.skipif(RUNNING < (0, 4, 24), reason="this JAX does not have the name yet")
def test_the_later_name_of_wraps_is_restored_too():
    assert run("result = jax._src.numpy.util.implements(np.cos)(lambda v: v).__name__")[0] == "cos"


@pytest.mark.skipif(RUNNING < (0, 4, 7), reason="this JAX still has the function")
@pytest.mark.parametrize(("as_of", "stays_numpy"), [("0.2.28", True), ("0.4.1", False)])
def test_the_private_promotion_of_one_array(as_of, stays_numpy):
    with jaxcompat.legacy.install(as_of=as_of):
        from jax._src.numpy.lax_numpy import _promote_dtypes

        assert isinstance(_promote_dtypes(np.ones(2))[0], np.ndarray) == stays_numpy
        assert [each.dtype for each in _promote_dtypes(np.ones(2, "float16"), 1)] == [np.float16] * 2


def test_a_name_that_went_and_came_back_is_there_on_the_releases_between():
    code = "from jax.interpreters import ad, batching; result = [ad.jvp_jaxpr, batching.batch_subtrace]"
    assert list(map(callable, run(code)[0])) == [True, True]
