import gc
import warnings
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import CPUS, GRID, needs_today, on_cpu, sharded

pytestmark = [
    pytest.mark.usefixtures("compatibility_layer"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
]


@pytest.mark.skipif((0, 4) < RUNNING < (0, 4, 14), reason="this JAX keeps its own class, with no instances")
@pytest.mark.skipif(RUNNING[:2] == (0, 8), reason="this JAX replicates the result of a pmap on one device")
def test_pmap_results_are_told_from_other_arrays_as_on_the_oldest_jax():
    kind = jax.interpreters.pxla.ShardedDeviceArray
    rows, row = (jax.pmap(lambda v: v, devices=CPUS[:count])(GRID[:count]) for count in (2, 1))
    arrays = [rows, row, jax.device_put_replicated(GRID, CPUS[:2]), rows[0], on_cpu()]
    assert [isinstance(array, kind) for array in arrays] == [True, True, True, False, False]
    assert [buffer.shape for buffer in (*rows.device_buffers, *row.device_buffers)] == [(8,)] * 3


@needs_today
def test_only_sharded_arrays_had_device_buffers_before_jax_array():
    assert hasattr(sharded(), "device_buffers") and not hasattr(on_cpu(), "device_buffers")
    with jaxcompat.legacy.install(as_of="0.4.13"):
        assert [buffer.shape for buffer in on_cpu().device_buffers] == [GRID.shape]


def test_inputs_of_different_lengths_are_still_an_error():
    with pytest.raises(ValueError, match=r"inconsistent sizes|partitioned 8 times"):
        jax.pmap(lambda a, b: a + b, devices=CPUS)(on_cpu(), on_cpu(GRID[:2]))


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
        jax.grad(lambda v: jax.pmap(jnp.square, devices=CPUS)(v).sum())(source), 2 * GRID
    )


@needs_today
def test_replicated_values_land_on_their_devices_and_pmap_takes_them_as_they_are():
    replicated = jax.device_put_replicated(jax.random.key(0), CPUS[:4])
    assert replicated.shape == (4,) and replicated.devices() == set(CPUS[:4])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        jax.pmap(jax.random.uniform, devices=CPUS[:4])(replicated)


@pytest.fixture
def old():
    jaxcompat.legacy.install(as_of="0.4.13")


def pmap(function, *args, count=4, **options):
    return jax.pmap(function, *args, devices=CPUS[:count], **options)


def test_nested_axes_take_collectives_and_gradients(old):
    def body(x):
        return lax.psum(x, "inner") * lax.axis_index("outer") + lax.pmax(x, ("outer", "inner"))

    nested = jax.pmap(jax.pmap(body, "inner"), "outer", backend="cpu")
    x = jnp.array([[1.0, 2.0], [3.0, 4.0]])
    assert nested(x).tolist() == [[4, 4], [11, 11]]
    summed = jax.pmap(jax.pmap(lambda x: lax.psum(x, "inner") * x, "inner"), backend="cpu")
    assert jax.grad(lambda x: summed(x).sum())(x).tolist() == [[6, 6], [14, 14]]


def test_a_function_is_traced_once_wherever_its_inputs_come_from(old):
    traces = []

    def add(total, x):
        traces.append(x)
        return total + x

    total = np.zeros((4, 8), "float32")
    for x in (GRID[:4], jnp.asarray(GRID[:4]), on_cpu(GRID[:4], 7), pmap(abs, "other")(GRID[:4])):
        total = pmap(add, "batch")(total, x)
    assert len(traces) == 1 and np.array_equal(total, 4 * GRID[:4])


@needs_today
def test_a_pmapped_function_can_be_freed(old):
    def function(x):
        return x

    pmap(function)(GRID[:4])
    reference = weakref.ref(function)
    del function
    gc.collect()
    assert reference() is None


def test_results_meet_arrays_on_other_devices_every_time(old):
    rows = pmap(abs)(GRID[:4])
    for _ in range(3):
        assert np.array_equal(rows + on_cpu(GRID[:4], 7), 2 * GRID[:4])
        assert np.array_equal(rows.sum(0) + on_cpu(GRID[0], 7), GRID[:4].sum(0) + GRID[0])
        assert np.array_equal(rows + jax.pmap(abs, devices=CPUS[4:])(GRID[4:]), GRID[:4] + GRID[4:])


@needs_today
def test_a_row_is_on_its_own_device_and_free_to_move(old):
    rows = pmap(abs)(GRID[:4])
    assert [row.devices() for row in (*rows, rows[2], rows[1, :])] == [{CPUS[n]} for n in (0, 1, 2, 3, 2, 1)]
    assert np.array_equal(rows[0] + rows[-1] + rows[9], GRID[0] + 2 * GRID[3])
    assert np.array_equal(jnp.tile(rows, (2, 1))[5], GRID[1])


@needs_today
@pytest.mark.parametrize(("release", "shape"), [("0.4.30", (8,)), ("0.6.2", (1, 8))])
def test_shards_have_the_shape_of_their_time_and_can_be_put_together_again(release, shape):
    jaxcompat.legacy.install(as_of=release)
    rows = pmap(abs)(GRID[:4])
    pieces = [shard.data for shard in rows.addressable_shards]
    assert [piece.shape for piece in (*pieces, rows.addressable_data(1))] == [shape] * 5
    assert np.array_equal(jax.make_array_from_single_device_arrays(rows.shape, rows.sharding, pieces), rows)
    assert np.array_equal(jaxcompat.loads(jaxcompat.dumps(rows)), GRID[:4])


@needs_today
def test_callbacks_and_eager_mode_work_within(old):
    negative = pmap(lambda x: jax.pure_callback(np.negative, x, x), "batch")
    assert np.array_equal(negative(GRID[:4]), -GRID[:4])
    with jax.disable_jit():
        assert pmap(lambda x: lax.psum(x, "batch"), "batch")(np.arange(4)).tolist() == [6] * 4


@needs_today
def test_donation_takes_a_result_and_leaves_an_array_of_one_device(old):
    step, start = pmap(jnp.negative, count=1, donate_argnums=0), on_cpu(GRID[:1])
    first = step(start)
    step(first)
    assert first.is_deleted() and not start.is_deleted()


@needs_today
@pytest.mark.parametrize(("release", "dtype"), [("0.3.17", "float32"), ("0.4.13", "bfloat16")])
def test_a_replicated_number_is_weak_and_so_is_its_row_from_jax_array_on(release, dtype):
    jaxcompat.legacy.install(as_of=release)
    rate = jax.device_put_replicated(0.5, CPUS[:4])
    assert pmap(jnp.multiply)(rate, jnp.ones(4, "bfloat16")).dtype == "bfloat16"
    assert (rate[0] * jnp.ones(4, "bfloat16")).dtype == dtype


def test_debug_nans_finds_a_nan_in_a_later_call():
    with jaxcompat.legacy.install(as_of="0.3.17"), jax.debug_nans(True):
        divide = jax.pmap(lambda v: 0.0 / v, devices=CPUS[:2])
        divide(np.ones(2))
        with pytest.raises(FloatingPointError):
            divide(np.array([1.0, 0.0]))
