"""to_host, to_device, cpu and cuda."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import context, keys, samples, traced_moves
from jaxcompat._jax.host_buffers import aligned_copy
from tests.support import CPUS, GRID, devices_of, is_committed, needs_shardings, on_cpu, sharded

knows_devices = pytest.mark.skipif(
    traced_moves._DEVICE_AWARE is None, reason="this JAX lowers without devices"
)


@given(data=st.data(), writable=st.booleans())
def test_to_host(backend, data, writable):
    array = data.draw(testing.arrays(backend))
    expected = np.array(keys.unwrap(array))
    result = jaxcompat.to_host(array, writable)
    assert type(result) is np.ndarray and result.flags.writeable == writable
    assert (result.dtype, result.shape, result.tobytes()) == (
        expected.dtype,
        expected.shape,
        expected.tobytes(),
    )
    if writable:
        assert result.flags.c_contiguous
        result.reshape(-1).view("uint8")[:] = 1
        assert np.array(keys.unwrap(array)).tobytes() == expected.tobytes()


def test_other_leaves_pass_through():
    others = {"text": "a", "number": 3, "none": None, "names": np.array(["a"])}
    assert all(jaxcompat.to_device(others)[key] is value for key, value in others.items())
    assert all(jaxcompat.to_host(others)[key] is value for key, value in others.items())
    assert not np.shares_memory(jaxcompat.to_host(GRID, writable=True), GRID)


@given(data=st.data())
def test_to_device_keeps_the_bits(backend, data):
    value = data.draw(testing.host_arrays(data.draw(testing.dtypes(backend))))
    value = data.draw(st.sampled_from([value, value.T, np.flip(value)[...] if value.ndim else value]))
    where = data.draw(testing.placements(value.shape, backend))
    with context.enable_x64(True):
        testing.assert_same(jaxcompat.to_device(value, where), jax.device_put(value.copy(), where))


@pytest.mark.parametrize("size", [64, 1 << 16, 1 << 22])
@pytest.mark.parametrize("spec", [None, (), ("x",)])
def test_writing_straight_after_to_device_changes_nothing(backend, size, spec):
    devices = jax.devices(backend)[:2]
    if spec is not None and not samples.HAS_SHARDINGS:
        pytest.skip("this JAX has no shardings")
    where = devices[0] if spec is None else samples.named_sharding(devices, (len(devices),), spec)
    for _ in range(5):
        source = aligned_copy(np.zeros(size, "float32"))
        array = jaxcompat.to_device(source, where)
        source[::-1] = 1
        assert not np.asarray(array).any()


def test_already_there_is_the_same_object():
    committed, uncommitted = on_cpu(), samples.uncommitted(GRID, CPUS[0])
    assert jaxcompat.to_device(committed, "cpu") is committed
    assert jaxcompat.to_device(uncommitted) is uncommitted
    assert jaxcompat.cpu(uncommitted) is uncommitted
    testing.assert_contract(lambda x: jaxcompat.to_device(x, CPUS[0], copy=True), committed)
    result = jaxcompat.to_device(uncommitted, "cpu")
    assert is_committed(result)
    testing.assert_independent(result, uncommitted)


def test_numpy_is_committed_only_if_a_place_is_named():
    assert not is_committed(jaxcompat.to_device(GRID)) and is_committed(jaxcompat.to_device(GRID, "cpu:0"))
    assert jaxcompat.to_device(np.float32(2)).shape == ()
    assert jaxcompat.to_device(GRID.astype(">f4")).tolist() == GRID.tolist()


@needs_shardings
def test_a_replica_on_the_sources_device_is_independent():
    source = on_cpu()
    testing.assert_independent(jaxcompat.to_device(source, sharded(spec=()).sharding), source)


@needs_shardings
@pytest.mark.parametrize("leaf", [np.ones(3, "float32"), np.float32(1)])
@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray])
def test_a_shape_that_does_not_fit_is_named(leaf, convert):
    with pytest.raises(jaxcompat.PlacementError, match=r"tree\['bias'\] has shape"):
        jaxcompat.to_device({"w": GRID, "bias": convert(leaf)}, sharded().sharding)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (np.array([1, 2**40 + 5]), "1099511627781, which does not fit int32"),
        (np.array([-(2**31) - 1]), "-2147483649"),
        (np.uint64(2**32), "does not fit uint32"),
        (np.array([np.inf, 1e300]), r"1e\+300, which does not fit float32"),
        (np.array([complex(np.inf, 1e300)]), "does not fit complex64"),
    ],
)
def test_lossy_narrowing_is_refused(value, shown):
    with pytest.raises(ValueError, match=rf"tree\['ids'\] holds .*{shown}"):
        jaxcompat.to_device({"ids": value})
    with context.enable_x64(True):
        assert jaxcompat.to_device(value).dtype == value.dtype


@pytest.mark.parametrize("dtype", ["int32", jnp.bfloat16])
def test_an_array_that_several_threads_copy_arrives_whole(dtype):
    source = np.random.default_rng(0).integers(0, 100, (3, 3_000_001), "int32").astype(dtype)
    result = jaxcompat.to_host(jaxcompat.to_device(source), writable=True)
    assert result.dtype == dtype and result.tobytes() == source.tobytes()


def test_harmless_narrowing_rounds():
    result = jaxcompat.to_device([np.array([0.1, np.inf, 1e-300]), np.array([2**31 - 1, -(2**31)])])
    assert result[0].tolist() == [np.float32(0.1), np.inf, 0] and result[1].tolist() == [2**31 - 1, -(2**31)]


@pytest.mark.parametrize("value", [np.ma.array([1], mask=[True]), np.ones(1, np.longdouble)])
def test_what_jax_cannot_hold_is_named(value):
    with pytest.raises(TypeError, match=r"tree\[0\]"):
        jaxcompat.to_device([value])


@pytest.mark.parametrize("where", ["cpu:8", "cpu:-1", "abacus", ""])
def test_an_unknown_device_lists_those_present(where):
    with pytest.raises(jaxcompat.PlacementError, match=r"Devices present: .*cpu:0, cpu:1"):
        jaxcompat.to_device(GRID, where)


def test_cuda(backend):
    if backend == "gpu":
        array = jaxcompat.cuda(on_cpu())
        assert devices_of(array) == {jax.devices("gpu")[0]} and jaxcompat.cuda(array) is array
    elif jax.default_backend() != "gpu":
        with pytest.raises(jaxcompat.PlacementError, match=r"no GPU.*cpu:0"):
            jaxcompat.cuda(GRID)


class TestTraced:
    @knows_devices
    def test_a_move_that_changes_nothing_leaves_nothing(self, backend):
        device = jax.devices(backend)[-1]
        x = jax.device_put(GRID, device)

        def program(move):
            def function(value):
                return jax.vmap(jax.grad(lambda row: (move(row) ** 2).sum()))(value)

            assert np.array_equal(jax.jit(function)(x), 2 * GRID)
            return jax.jit(function).lower(x).as_text()

        assert program(lambda value: jaxcompat.to_device(value, device)) == program(lambda value: value)

    @pytest.mark.parametrize("leaf", [lambda x: x, lambda x: GRID, lambda x: on_cpu()])
    def test_a_move_that_xla_cannot_make_raises(self, leaf):
        function = jax.jit(lambda x: jaxcompat.to_device(leaf(x), "cpu:1") + x)
        with pytest.raises(jaxcompat.PlacementError, match="cpu:1 inside a compiled function"):
            function(on_cpu())

    @knows_devices
    def test_each_call_is_checked_for_its_own_device(self):
        function = jax.jit(lambda x: jax.lax.scan(lambda c, _: (jaxcompat.cpu(c) + 1, None), x, length=2)[0])
        assert devices_of(function(on_cpu())) == {CPUS[0]}
        with pytest.raises(jaxcompat.PlacementError, match="runs on cpu:3"):
            function(on_cpu(index=3))

    def test_grad_and_vmap_alone_really_move(self):
        def move(value):
            return jaxcompat.to_device(value, "cpu:2")

        assert devices_of(jax.vmap(move)(on_cpu())) == {CPUS[2]}
        value, gradient = jax.value_and_grad(lambda x: (move(x * x) * 2).sum())(on_cpu(index=3))
        assert devices_of(value) == {CPUS[2]} and devices_of(gradient) == {CPUS[3]}
        assert np.array_equal(gradient, 4 * GRID)

    @pytest.mark.parametrize("home", [None, 3], ids=["uncommitted", "committed"])
    @pytest.mark.parametrize("away", ["device", "sharding"][: 1 + samples.HAS_SHARDINGS])
    @pytest.mark.parametrize("differentiate", [jax.grad, jax.jacrev, lambda f: jax.vmap(jax.grad(f))])
    def test_a_gradient_comes_home(self, home, away, differentiate):
        x = jnp.asarray(GRID) if home is None else on_cpu(index=home)
        where = CPUS[1] if away == "device" else sharded(spec=()).sharding
        gradient = differentiate(lambda x: (jaxcompat.to_device(x * x, where) * 2).sum())(x)
        assert devices_of(gradient) == devices_of(x) and is_committed(gradient) == is_committed(x)
        assert np.array_equal(gradient, 4 * GRID)

    @pytest.mark.parametrize("x", [2.0, np.float32(2), np.array(2, "float32")])
    def test_the_home_of_a_host_value_is_the_default_device(self, x):
        home = jax.devices()[0]
        trip = jax.grad(lambda x: jaxcompat.to_device(jaxcompat.to_device(x, CPUS[1]) ** 2, home) * x)
        assert trip(x) == 12 and devices_of(trip(x)) == {home}

    @needs_shardings
    def test_under_vmap_alone_a_sharding_means_what_it_does_to_device_put(self):
        ours, stock = (
            jax.vmap(lambda row, move=move: move(row, sharded().sharding))(on_cpu())
            for move in (jaxcompat.to_device, jax.device_put)
        )
        testing.assert_same(ours, stock)

    def test_gradients_from_several_devices_meet_at_an_uncommitted_input(self):
        def loss(x):
            return sum(jaxcompat.cpu(jaxcompat.to_device(x, device) ** 3) for device in CPUS[1:3]) * x

        assert jax.grad(loss)(jnp.asarray(1.0)) == 8 and jax.grad(jax.grad(loss))(jnp.asarray(1.0)) == 24

    @needs_shardings
    @pytest.mark.parametrize("explicit", [False, True][: 1 + samples.HAS_EXPLICIT_AXES])
    def test_resharding_within_the_programs_devices(self, explicit):
        wanted = sharded(spec=(None, "x"), explicit=explicit).sharding
        function = jax.jit(lambda x: jaxcompat.to_device(x + 1, wanted))
        assert function(sharded(explicit=explicit)).sharding.is_equivalent_to(wanted, 2)
        with pytest.raises(ValueError, match="incompatible devices"):
            function(on_cpu())


def test_a_host_array_outlives_the_donation_of_its_source():
    source = jnp.arange(1024.0) + 0
    host = jaxcompat.to_host(source)
    jax.jit(lambda x: x + 1, donate_argnums=0)(source).block_until_ready()
    assert host.tolist() == list(range(1024))
