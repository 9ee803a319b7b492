"""Arrays that are not laid out as their device would lay them out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import context, era, layouts, samples
from jaxcompat._jax.probe import find
from tests.support import COPIES, CPUS, GRID, compilations, on_cpu

Format = find("jax.experimental.layout:Format")
pytestmark = pytest.mark.skipif(Format is None, reason="this JAX cannot lay an array out")
VALUE = GRID[:, :6]


def by_columns(sharding=None):
    sharding = sharding or era.single(CPUS[0])
    return jax.device_put(jax.device_put(VALUE, sharding), Format(layouts._Layout((1, 0)), sharding))


def assert_holds_the_value(array):
    # A mislabelled layout can look right on the host and wrong in a computation, or the reverse.
    assert np.array_equal(array, VALUE) and np.array_equal(array + 0, VALUE)


@pytest.mark.parametrize("name", COPIES)
def test_a_custom_layout_is_kept(backend, exact_copies, name):
    devices = jax.devices(backend)[:2]
    for sharding in (era.single(devices[0]), samples.named_sharding(devices, (len(devices),), ["x"])):
        source = by_columns(sharding)
        result = COPIES[name](source)
        assert result.format == source.format
        assert backend == "tpu" or source.format != jax.device_put(VALUE, sharding).format
        testing.assert_same(result, source)
        for array in (
            result,
            jaxcompat.loads(jaxcompat.dumps(source)),
            jaxcompat.to_device(source, CPUS[-1]),
        ):
            assert_holds_the_value(array)
        testing.assert_independent(result, source)


def in_shard_map(function, mesh):
    spec = jax.sharding.PartitionSpec("x")
    jax.shard_map(lambda x: (function(), x)[1], mesh=mesh, in_specs=spec, out_specs=spec)(jnp.ones(4))


def in_mesh(function, mesh):
    with context.set_mesh(mesh):
        function()


SETTINGS = {
    "vmap": lambda function, mesh: jax.vmap(lambda x: (function(), x)[1], axis_name="i")(jnp.ones(4)),
    "grad": lambda function, mesh: jax.grad(lambda x: (function(), x)[1])(1.0),
    "shard_map": in_shard_map,
    "another mesh": in_mesh,
    "jit in another mesh": lambda function, mesh: in_mesh(jax.jit(function), mesh),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_it_is_copied_inside_any_transformation(exact_copies, setting):
    sources, results = [by_columns(), by_columns(samples.named_sharding(CPUS, (2,), ["x"]))], []
    mesh = samples.named_sharding(CPUS[4:], (4,), []).mesh
    SETTINGS[setting](lambda: results.extend(source.copy() for source in sources), mesh)
    testing.assert_same(results, sources)
    for result, source in zip(results, sources):
        assert result.format == source.format
        assert_holds_the_value(result)


def forget_verdicts():
    layouts._is_every_default.cache_clear()
    layouts._differs_from_default.cache_clear()


def test_custom_means_not_the_devices_default(monkeypatch):
    rows, columns = on_cpu(VALUE), by_columns()
    assert not layouts.is_custom(rows) and layouts.is_custom(columns)
    with monkeypatch.context() as patch:
        patch.setattr(layouts, "default_layout", lambda *_: columns._pjrt_layout)  # as on a TPU
        patch.setattr(layouts, "_defaults_vary", lambda: True)
        forget_verdicts()
        verdicts = layouts.is_custom(rows), layouts.is_custom(columns)
    forget_verdicts()
    assert verdicts == (True, False)


def test_no_default_layout_is_taken_for_a_custom_one(backend):
    device = jax.devices(backend)[0]
    arrays = [samples.uncommitted(np.ones((3, 5), dtype), device) for dtype in samples.dtypes_on(device)]
    arrays += [jax.device_put(VALUE, era.single(device, kind)) for kind in samples.special_memories(device)]
    arrays += [arrays[0].T, arrays[0][0], jax.pmap(abs, devices=[device])(GRID[None])]
    with compilations() as seen:
        jaxcompat.copy(arrays)
    assert not seen
