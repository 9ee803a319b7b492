import gc
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import CPUS

pytestmark = [
    pytest.mark.skipif(RUNNING < (0, 6), reason="this JAX has its own xmap"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]
A, B = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(3, 4)


@pytest.fixture
def maps():
    jaxcompat.legacy.install(as_of="0.3.17")
    from jax.experimental import maps

    return maps


def test_axes_are_named_by_list_or_dict_and_come_out_where_they_are_asked_for(maps):
    product = maps.xmap(
        lambda a, b: (a * b, jnp.sum(a * b, "j")), (["i", ...], {1: "j"}), (["j", "i"], {1: "i"})
    )
    outer, summed = product(A, B)
    assert np.array_equal(outer, np.einsum("ik,kj->jik", A, B))
    assert np.array_equal(summed, np.einsum("ik,kj->ki", A, B))


@pytest.mark.parametrize(
    "dot",
    [
        lambda a, b: lax.pdot(a, b, "k"),
        lambda a, b: lax.psum(jnp.einsum(",->", a, b, _use_xeinsum=True), "k"),
        lambda a, b: jnp.einsum("{i,k},{k,j}->{i,j}", a, b),
    ],
)
def test_a_named_axis_can_be_contracted(maps, dot):
    assert np.array_equal(maps.xmap(dot, (["i", "k"], ["k", "j"]), ["i", "j"])(A, B), A @ B)


def test_resources_spread_a_training_step_over_the_mesh(maps):
    def step(w, x):
        return w - lax.pmean(jax.grad(lambda w: (w * x).sum())(w), "batch")

    resources = {"shard": "mp", "batch": ("dp", maps.SerialLoop(2))}
    mapped = maps.xmap(step, (["shard", ...], ["batch", ...]), ["shard", ...], axis_resources=resources)
    with pytest.raises(ValueError, match="inside a mesh"):
        mapped(A, B.T)
    before = maps.thread_resources.env
    maps.thread_resources.env = maps.ResourceEnv(
        maps.Mesh(np.array(CPUS[:4]).reshape(2, 2), ("dp", "mp")), ()
    )
    try:
        result = mapped(A, B.T)
    finally:
        maps.thread_resources.env = before
    assert np.array_equal(result, A - B.T.mean(0))
    assert [shard.data.shape for shard in result.addressable_shards] == [(1, 3)] * 4


def test_an_axis_may_have_a_size_and_no_input(maps):
    assert maps.xmap(lambda: lax.axis_index("i"), (), ["i"], axis_sizes={"i": 3})().tolist() == [0, 1, 2]


def test_the_choice_of_lowering_may_still_be_made(maps):
    jax.config.update("experimental_xmap_spmd_lowering", True)
    jax.config.update("experimental_xmap_ensure_fixed_sharding", True)
    assert maps.xmap(jnp.negative, ["i"], ["i"])(np.arange(2)).tolist() == [0, -1]


def test_an_axis_that_nothing_defines_is_an_error(maps):
    with pytest.raises(ValueError, match="must also appear"):
        maps.xmap(abs, ["i"], ["j"])


def test_a_contraction_has_the_gradient_of_a_dot_from_within_and_from_outside(maps):
    def gradient(a, b):
        return jax.grad(lambda a: lax.pdot(a, b, "k").sum())(a)

    within = maps.xmap(gradient, ({1: "k"}, ["k", ...]), {1: "k"})(A, B)
    product = maps.xmap(lambda a, b: lax.pdot(a, b, "k"), ({1: "k"}, ["k", ...]), [...])
    outside = jax.grad(lambda a: product(a, B).sum())(A)
    assert within.tolist() == outside.tolist() == [[6, 22, 38]] * 2


def test_the_same_xmap_made_again_is_not_traced_again_and_keeps_no_function_alive(maps):
    traced = []

    def double(x):
        traced.append(x.shape)
        return x * 2

    for axes in (["i", ...], {0: "i"}, {1: "i"}):
        assert np.array_equal(maps.xmap(double, axes, axes)(A), A * 2)
    assert traced == [(3,), (2,)]
    reference = weakref.ref(double)
    del double
    gc.collect()
    assert reference() is None


def test_a_method_can_be_mapped_more_than_once(maps):
    class Scale:
        def apply(self, x):
            return x * 2

    scale = Scale()
    for x in (A, A, B):
        assert np.array_equal(maps.xmap(scale.apply, ["i", ...], ["i", ...])(x), x * 2)


def test_negative_axes_are_refused(maps):
    with pytest.raises(ValueError, match="negative axes"):
        maps.xmap(abs, {-1: "i"}, {0: "i"})


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (jax.nn.initializers.lecun_normal(), TypeError, "fold_in"),
        (lambda key, shape: jnp.zeros(shape), TypeError, r"NamedShape\(2, i=4\)"),
        (lambda key, shape: jax.random.normal(key, shape), ValueError, "its size is 3"),
    ],
)
def test_a_named_axis_of_a_shape_is_never_dropped(maps, draw, error, message):
    shape = jax.core.NamedShape(2, i=4)
    with pytest.raises(error, match=message):
        maps.xmap(lambda: draw(jax.random.PRNGKey(0), shape), (), ["i", ...], axis_sizes={"i": 3})()
