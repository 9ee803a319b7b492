import importlib
import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import CPUS, on_cpu

pytestmark = [
    pytest.mark.skipif(RUNNING < (0, 6), reason="this JAX has its own host_callback"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


@pytest.fixture
def hcb():
    jaxcompat.legacy.install(as_of="0.4.13")
    # Until 0.8.0 JAX kept some of these names, only to refuse them.
    home = "jaxcompat.legacy.restored" if RUNNING < (0, 8) else "jax.experimental"
    return importlib.import_module(f"{home}.host_callback")


@pytest.fixture
def tap(hcb):
    def tap(value, **options):
        return hcb.id_tap(
            lambda *received, **device: seen.append((*received, *device.values())), value, **options
        )

    def received():
        hcb.barrier_wait()
        return [(value.tolist(), *rest) for value, *rest in seen]

    seen, tap.received = [], received
    return tap


def test_a_quick_tap_waits_for_a_slow_one_before_it(tap):
    @jax.jit
    def function(m):
        tap((m @ m @ m)[0, 0])
        return tap(1, result=m)

    function(on_cpu(np.ones((200, 200), "float32"), 3))
    assert tap.received() == [(40000, ()), (1, ())]


def test_a_tap_in_pmap_arrives_from_each_device(tap):
    assert jax.pmap(jax.grad(lambda x: tap(x) ** 2), devices=CPUS[:2])(np.array([1.0, 2.0])).tolist() == [
        2,
        4,
    ]
    assert sorted(tap.received()) == [(1, ()), (2, ())]


@pytest.mark.skipif(RUNNING < (0, 8), reason="this JAX's pmap cannot keep an order")
def test_each_device_of_a_pmap_sends_in_order(tap):
    def body(x):
        return tap(tap(x, tap_with_device=True) * 10, tap_with_device=True)

    assert jax.pmap(body, devices=CPUS[2:4])(np.array([1, 2])).tolist() == [10, 20]
    by_device = sorted(tap.received(), key=lambda each: each[2].id)
    assert by_device == [(1, (), CPUS[2]), (10, (), CPUS[2]), (2, (), CPUS[3]), (20, (), CPUS[3])]


def test_a_batch_arrives_whole_with_its_axis_where_it_was(tap):
    jax.vmap(tap, 1)(jnp.arange(2)[None])
    assert tap.received() == [([[0, 1]], (("batch", {"batch_dims": (1,)}),))]


@pytest.mark.parametrize("tapped", ["condition", "constant in the condition", "body"])
def test_rows_of_a_batched_loop_stop_when_they_are_done(tap, tapped):
    def below(n):
        return tap(n < 2) if tapped == "condition" else n < (2 if tapped == "body" else tap(2))

    count_up = jax.vmap(lambda x: lax.while_loop(below, lambda n: (tap(n) if tapped == "body" else n) + 1, x))
    assert jax.jit(count_up)(jnp.arange(5)).tolist() == [2, 2, 2, 3, 4]
    assert len(tap.received()) == (2 if tapped == "body" else 3)


def test_differentiation_taps_the_primal_and_transposes_a_tapped_tangent(tap):
    double = jax.custom_jvp(lambda x: 2 * x)
    double.defjvp(lambda primals, tangents: (2 * tap(*primals), 2 * tap(*tangents)))
    assert jax.jit(jax.grad(lambda x: double(tap(x) + 1) * 5))(3.0) == 10
    assert tap.received() == [(3, ()), (4, ()), (10, (("transpose", {}),))]


def test_call_gives_a_custom_derivative_under_checkpoint(hcb):
    square = jax.custom_vjp(lambda x: hcb.call(np.square, x, result_shape=x))
    square.defvjp(
        lambda x: (square(x), x), lambda x, c: (hcb.call(np.prod, jnp.array([2, x, c]), result_shape=x),)
    )
    assert jax.jit(jax.value_and_grad(jax.checkpoint(square)))(3.0) == (9, 6)


def test_call_refuses_a_result_that_is_not_the_promised_one(hcb):
    with pytest.raises(TypeError, match="as result_shape says"):
        hcb.call(lambda x: np.ones(3), 1.0, result_shape=np.ones(2))


def test_a_failed_tap_is_raised_at_the_barrier_and_later_taps_arrive(hcb, tap):
    jax.jit(lambda x: hcb.id_tap(lambda *_: 1 / 0, x))(1.0)
    with pytest.raises(hcb.CallbackException, match="ZeroDivisionError"):
        hcb.barrier_wait()
    jax.jit(tap)(2.0)
    assert tap.received() == [(2, ())]


def test_id_print_labels_its_lines(hcb):
    stream = io.StringIO()
    jax.vmap(lambda x: hcb.id_print((x, {"a": 1}), what="x", output_stream=stream))(jnp.arange(2))
    hcb.barrier_wait()
    assert (
        stream.getvalue() == "transforms: [('batch', {'batch_dims': (0, None)})] what: x\n( [0 1] { a=1 } )\n"
    )


def test_a_tap_under_checkpoint_is_repeated_in_the_backward_pass(tap):
    assert jax.grad(jax.checkpoint(lambda x: jnp.sin(tap(x))))(0.0) == 1
    assert tap.received() == [(0, ())] * 2
