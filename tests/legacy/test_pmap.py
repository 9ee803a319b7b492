import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from tests.legacy.support import RUNNING
from tests.support import CPUS, GRID, needs_today, on_cpu, sharded

pytestmark = [
    pytest.mark.usefixtures("drop_in"),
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
