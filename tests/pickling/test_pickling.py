import collections
import gc
import gzip
import io
import pickle
import pickletools
import tracemalloc
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import dtypes, keys
from jaxcompat._pickling.unpicklers import in_python
from tests.support import (
    CPUS,
    GRID,
    Forged,
    devices_of,
    forge,
    is_committed,
    needs_default_device,
    needs_keys,
    needs_shardings,
    on_cpu,
    record_of,
    run_code,
    sharded,
)

LARGE = np.arange(1 << 20, dtype="float32").reshape(8, -1)


def roundtrip(value, **options):
    return jaxcompat.loads(jaxcompat.dumps(value), **options)


def moved(array, **placement):
    """An array's pickle, as if it had been saved elsewhere."""
    fields, payloads = record_of(array)
    return forge({**fields, "placement": {**fields["placement"], **placement}}, payloads)


@pytest.mark.parametrize("name", ["state.pkl", "state.pkl.gz"])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("value", [GRID, LARGE], ids=["small", "large"])
def test_paths(tmp_path, name, as_text, value):
    path, state = tmp_path / name, {"w": on_cpu(value, 2), "step": 7}
    jaxcompat.dump(state, str(path) if as_text else path)
    testing.assert_same(jaxcompat.load(str(path) if as_text else path), state)
    with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
        testing.assert_same(pickle.load(file), state)
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("buffering", [0, -1])
def test_several_pickles_in_one_file(tmp_path, buffering):
    with open(tmp_path / "log", "wb", buffering) as file:
        for value in (on_cpu(LARGE), "between", on_cpu()):
            jaxcompat.dump(value, file)
    with open(tmp_path / "log", "rb", buffering) as file:
        assert np.array_equal(jaxcompat.load(file), LARGE)
        assert pickle.load(file) == "between"
        assert np.array_equal(jaxcompat.load(file), GRID)


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_loads_as_pickle_loads_it(protocol):
    cycle = [1]
    cycle.append(cycle)
    value = [b"x" * (2 << 20), "é" * 300, 10**40, {1, 2}, collections.Counter("ab"), (1, 2, 3), range(3), 1j]
    result, looped = jaxcompat.loads(pickle.dumps((value, cycle), protocol))
    assert result == value and type(result[0]) is bytes and looped[1] is looped


def test_the_record_names_only_jaxcompat(exact_copies):
    state = [on_cpu(GRID.astype(dtypes.by_name("bfloat16"))), CPUS[1]]
    state += [sharded(), sharded().sharding, jax.random.key(0)] if keys.SUPPORTED else []
    names = {
        name for opcode, name, _ in pickletools.genops(pickle.dumps(state, 3)) if opcode.name == "GLOBAL"
    }
    assert names == {"jaxcompat _restore"}


@needs_shardings
def test_devices_meshes_and_shardings(exact_copies):
    array = sharded(spec=("y", "x"), mesh_shape=(4, 2), devices=CPUS[::-1])
    state = [CPUS[3], array.sharding.mesh, array.sharding, array.sharding.spec, on_cpu().sharding]
    assert pickle.loads(pickle.dumps(state)) == state
    assert roundtrip(state, weights_only=True) == state


@needs_shardings
def test_replicas_are_stored_once():
    for spec in ((), ("y",)):
        assert len(jaxcompat.dumps(sharded(LARGE, spec, (4, 2)))) < LARGE.nbytes + 1000


def test_out_of_band_buffers_are_not_kept(exact_copies):
    buffers = []
    data = pickle.dumps(on_cpu(LARGE), 5, buffer_callback=buffers.append)
    assert len(data) < 1000
    received = jaxcompat._jax.host_buffers.aligned_copy(np.frombuffer(buffers[0], "uint8"))
    array = pickle.loads(data, buffers=[received])
    received[:] = 0
    assert np.array_equal(array, LARGE)


@needs_shardings
def test_no_host_copy_stays_on_the_source(backend, exact_copies):
    devices = jax.devices(backend)[:1] if backend != "cpu" else CPUS
    array = sharded(GRID.astype(jnp.bfloat16), mesh_shape=(len(devices),), devices=devices)
    pickle.dumps(array), jaxcompat.dumps(array), jaxcompat.to_host(array)
    assert all(
        part._npy_value is None for part in (array, *(shard.data for shard in array.addressable_shards))
    )


@needs_shardings
def test_a_dump_gathers_nothing_and_a_load_copies_nothing(tmp_path):
    array = sharded(np.ones((8, 1 << 20), "float32"))
    gc.collect()
    tracemalloc.start()
    jaxcompat.dump(array, tmp_path / "state")
    dumping = tracemalloc.get_traced_memory()[1]
    jaxcompat.load(tmp_path / "state")
    loading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert dumping < 0.1 * array.nbytes and loading < 1.25 * array.nbytes


@pytest.mark.skipif(not hasattr(jax, "transfer_guard"), reason="this JAX has no transfer guard")
def test_explicit_transfers_pass_the_guard(exact_copies):
    array = on_cpu()
    with jax.transfer_guard("disallow"):
        results = [
            roundtrip(array),
            pickle.loads(pickle.dumps(array)),
            jaxcompat.to_device(jaxcompat.to_host(array), "cpu"),
        ]
    testing.assert_same(results, [array] * 3)


@needs_keys
def test_a_key_of_a_users_own_implementation():
    random = pytest.importorskip("jax.extend.random")
    base = keys.impl_named("threefry2x32")
    functions = {
        name: getattr(base, name) for name in ("key_shape", "seed", "split", "random_bits", "fold_in")
    }
    key = jax.random.key(3, impl=random.define_prng_impl(**functions, name="mine", tag="my"))
    testing.assert_same(roundtrip(key, weights_only=False), key)


class TestMissingDevices:
    @pytest.mark.parametrize("load", [jaxcompat.loads, pickle.loads])
    def test_one_warning_for_each_load(self, load):
        data = pickle.dumps([moved(on_cpu(), platform="tpu", device_ids=(number,)) for number in (5, 6, 6)])
        for _ in range(2):
            with pytest.warns(jaxcompat.PlacementWarning, match="tpu:5.*present: .*cpu:0") as caught:
                arrays = load(data)
            assert len(caught) == 1 and caught[0].filename == __file__
        assert all(np.array_equal(x, GRID) and devices_of(x) == {jax.devices()[0]} for x in arrays)

    def test_raising(self):
        with pytest.raises(jaxcompat.PlacementError, match=r"cpu:99.*cpu:7.*to="):
            jaxcompat.loads(pickle.dumps(moved(on_cpu(), device_ids=(99,))), on_missing="raise")

    def test_an_uncommitted_array_moves_quietly(self):
        data = pickle.dumps(moved(jnp.ones(2), device_ids=(99,)))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert not is_committed(jaxcompat.loads(data, on_missing="raise"))

    def test_an_uncommitted_array_of_the_default_backend_goes_to_the_default_backend(self):
        data = pickle.dumps(moved(jnp.ones(2), platform="cpu", device_ids=(0,)))
        assert devices_of(jaxcompat.loads(data)) == devices_of(pickle.loads(data)) == {jax.devices()[0]}

    @needs_default_device
    def test_an_uncommitted_array_of_another_backend_stays_there(self):
        with jax.default_device(CPUS[0]):
            array = jnp.ones(2)
        testing.assert_same(roundtrip(array), array)

    @needs_default_device
    def test_an_uncommitted_array_follows_the_default_device(self):
        data = jaxcompat.dumps([jnp.ones(2), on_cpu(index=3)])
        with jax.default_device(CPUS[5]):
            assert [devices_of(x) for x in jaxcompat.loads(data)] == [{CPUS[5]}, {CPUS[3]}]

    @needs_shardings
    def test_a_mesh_keeps_its_shape_on_other_devices(self):
        array = sharded(mesh_shape=(2, 2), spec=("y", "x"))
        with pytest.warns(jaxcompat.PlacementWarning):
            result = jaxcompat.loads(pickle.dumps(moved(array, device_ids=(10, 11, 12, 13))))
        testing.assert_same(result, array)

    @needs_shardings
    def test_a_missing_memory_kind(self):
        with pytest.warns(jaxcompat.PlacementWarning, match="tape memory"):
            testing.assert_same(jaxcompat.loads(pickle.dumps(moved(on_cpu(), memory_kind="tape"))), on_cpu())

    @needs_shardings
    def test_a_process_with_fewer_devices(self, tmp_path):
        array = sharded()
        jaxcompat.dump(
            [array, array.sharding, CPUS[7], sharded(mesh_shape=(2,), devices=CPUS[6:])], tmp_path / "state"
        )
        code = """
            import pickle, sys, warnings
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                big, sharding, device, small = pickle.load(open(sys.argv[1], "rb"))
            print([w.category.__name__ for w in caught].count("PlacementWarning"), int((big + small).sum()))
            print(len(big.devices()), len(small.devices()), dict(sharding.mesh.shape), device.id)
        """
        assert run_code(code, tmp_path / "state", devices=2).splitlines() == ["1 4032", "1 2 {'x': 1} 0"]


class TestTo:
    @pytest.mark.parametrize("value", [GRID, LARGE], ids=["small", "large"])
    def test_host(self, value):
        result = roundtrip(on_cpu(value), to="host")
        assert type(result) is np.ndarray and result.flags.writeable and np.array_equal(result, value)

    @pytest.mark.parametrize("where", ["cpu:2", CPUS[2]])
    def test_a_device(self, where):
        testing.assert_same(
            jaxcompat.loads(pickle.dumps(moved(on_cpu(), platform="tpu")), to=where), on_cpu(index=2)
        )

    @needs_shardings
    def test_a_sharding(self):
        wanted = sharded(spec=(None, "x"), mesh_shape=(4,))
        testing.assert_same(roundtrip(sharded(), to=wanted.sharding), wanted)
        with pytest.raises(jaxcompat.PlacementError, match=r"float32\[3\] array does not fit"):
            roundtrip(jnp.ones(3), to=sharded().sharding)

    def test_a_function(self):
        jaxcompat.legacy.install()  # which makes devices callable
        choices = {(8, 8): "host", (8,): CPUS[4], (): None}
        state = [on_cpu(), on_cpu(GRID[0]), on_cpu(GRID[0, 0], 6)]
        host, device, kept = roundtrip(state, to=lambda record: choices[record.shape])
        assert (type(host), devices_of(device), devices_of(kept)) == (np.ndarray, {CPUS[4]}, {CPUS[6]})
        assert devices_of(roundtrip(on_cpu(), to=CPUS[1])) == {CPUS[1]}

    def test_the_functions_own_error_is_not_blamed_on_the_file(self):
        with pytest.raises(KeyError):
            roundtrip(on_cpu(), to=lambda record: {}[record.shape])


class TestPortable:
    def test_needs_only_numpy(self, tmp_path):
        halves = (GRID / 2).astype(dtypes.by_name("bfloat16"))
        state = [on_cpu(halves), halves, np.float32(1.5), on_cpu(GRID[:0]), on_cpu(LARGE), CPUS[1]]
        jaxcompat.dump(state, tmp_path / "state", portable=True)
        code = """
            import pickle, sys
            sys.modules.update(jax=None, jaxcompat=None, ml_dtypes=None)
            a, b, scalar, empty, large, device = pickle.load(open(sys.argv[1], "rb"))
            large[0, 0] = a[0, 0] = 0
            print(a.dtype, a.sum(), b.sum(), scalar, empty.shape, end=" ")
            print(float(large[-1, -1]), device["placement"]["device_ids"])
        """
        assert run_code(code, tmp_path / "state").strip() == "float32 1008.0 1008.0 1.5 (0, 8) 1048575.0 (1,)"
        assert np.array_equal(jaxcompat.load(tmp_path / "state", weights_only=True)[1], GRID / 2)

    @needs_keys
    def test_a_key_gives_its_data(self):
        assert pickle.loads(jaxcompat.dumps(jax.random.key(7), portable=True)).tolist() == [0, 7]


class TestWeightsOnly:
    @pytest.mark.parametrize("protocol", [2, 3, 4, 5])
    def test_plain_containers_and_numpy(self, protocol):
        plain = [
            collections.OrderedDict(a=1),
            collections.deque([1], 3),
            {1},
            frozenset({2}),
            bytearray(b"a"),
            b"",
            2j,
        ]
        plain += [range(3), collections.defaultdict(list, a=[1])]
        arrays = [
            np.asfortranarray(GRID),
            GRID.astype(">i2"),
            np.array(["ab"]),
            np.float64(2),
            np.zeros((0, 2)),
        ]
        arrays += [np.array(["2026-01-02"], "M8[D]"), np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2)]
        found_plain, found_arrays = jaxcompat.loads(
            pickle.dumps((plain, arrays), protocol), weights_only=True
        )
        assert found_plain == plain
        for found, array in zip(found_arrays, arrays):
            assert found.dtype == array.dtype and np.array_equal(found, array)

    @pytest.mark.parametrize(
        ("value", "name"),
        [
            (collections.Counter(), "collections.Counter"),
            (Forged(eval, "1"), "builtins.eval"),
            (Forged(getattr, 1, "real"), "builtins.getattr"),
            (Forged(jaxcompat.loads, b""), "loads"),
            (Forged(np.load, "file"), "load"),
            (np.array([None]), "object or structured"),
        ],
    )
    def test_anything_else_is_refused_by_name(self, value, name):
        with pytest.raises(pickle.UnpicklingError, match=f"weights_only=True refuses .*{name}"):
            jaxcompat.loads(pickle.dumps([on_cpu(), value]), weights_only=True)

    def test_no_code_runs(self, tmp_path):
        data = pickle.dumps(Forged(open, str(tmp_path / "proof"), "w"))
        with pytest.raises(pickle.UnpicklingError):
            jaxcompat.loads(data, weights_only=True)
        assert not (tmp_path / "proof").exists()
        jaxcompat.loads(data, weights_only=False).close()
        assert (tmp_path / "proof").exists()

    @pytest.mark.parametrize(
        "data",
        [
            pickle.dumps(Forged(bytearray, 1 << 40)),
            pickle.dumps(Forged(np.ndarray, (1 << 30,), "f4")),
            pickle.dumps(Forged(np.ndarray, (1,), "O8", b"AAAAAAAA")),
            b"cbuiltins\nset\n}(V__defaults__\n)ub.",  # BUILD on an allowed function
            b"\x80\x02\x82\x01.",  # an extension code
        ],
    )
    def test_allowed_names_cannot_be_misused(self, data):
        with pytest.raises(pickle.UnpicklingError):
            jaxcompat.loads(data, weights_only=True)


@pytest.mark.parametrize(
    "load", [jaxcompat.loads, pickle.loads, lambda x: jaxcompat.loads(x, weights_only=True)]
)
@pytest.mark.parametrize("size", [8, 512])
def test_numpy_arrays_stay_as_they_were(load, size):
    grid = np.arange(2 * size).reshape(2, size)
    frozen = grid.copy()
    frozen.flags.writeable = False
    arrays = [grid, frozen, grid.T, grid[:, ::2], grid.astype(">f4"), grid.astype("M8[s]"), grid.astype("U3")]
    arrays += [grid.astype(dtypes.by_name("bfloat16")), grid[:0], np.array(1.5)]
    for found, array in zip(load(jaxcompat.dumps(arrays)), arrays):
        assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())
        assert found.flags.writeable == array.flags.writeable and np.isfortran(found) == np.isfortran(array)


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("dumps", [pickle.dumps, lambda value, protocol: jaxcompat.dumps(value)])
def test_a_log_with_large_values_and_what_follows_it(protocol, dumps):
    log = [[{"step": step} for step in range(20_000)], b"." * 70_000, "." * 70_000, bytearray(70_000), 46]
    file = io.BytesIO(dumps(log, protocol) * 2 + b"the rest")
    assert jaxcompat.load(file) == jaxcompat.load(file) == log and file.read() == b"the rest"


@pytest.mark.parametrize("dumps", [pickle.dumps, jaxcompat.dumps])
def test_plain_data_is_left_to_the_unpickler_in_c(dumps, monkeypatch):
    monkeypatch.setattr(in_python.Unpickler, "load", None)
    assert jaxcompat.loads(dumps([{"w": on_cpu()}, bytes(70_000), 1]), weights_only=False)[2] == 1
    log = [{"step": step, "name": "x" * (step % 300), "shape": (step,), "at": 2**40} for step in range(5000)]
    assert jaxcompat.loads(dumps([{"w": on_cpu(), "host": GRID}, log]))[1] == log


@pytest.mark.skipif(not hasattr(jax, "Array"), reason="this JAX does not donate on CPU")
@pytest.mark.parametrize("protocol", [4, 5])
def test_donating_a_large_unpickled_array_reuses_its_memory(exact_copies, protocol):
    array = pickle.loads(pickle.dumps(on_cpu(LARGE), protocol)).block_until_ready()
    address = array.unsafe_buffer_pointer()
    assert jax.jit(lambda x: x + 1, donate_argnums=0)(array).unsafe_buffer_pointer() == address


@pytest.mark.parametrize("protocol", [0, 1, pickle.HIGHEST_PROTOCOL, -1])
def test_a_protocol_is_not_taken_for_portable(protocol):
    with pytest.raises(TypeError, match="positional"):
        jaxcompat.dump(on_cpu(), io.BytesIO(), protocol)


def test_wrong_arguments_say_what_to_give(tmp_path):
    with pytest.raises(TypeError, match="opened with 'wb'"):
        jaxcompat.dump(1, io.StringIO())
    with pytest.raises(TypeError, match="Use loads"):
        jaxcompat.load(b"data")
    with pytest.raises(TypeError, match="Use load"):
        jaxcompat.loads("state.pkl")
    with pytest.raises(ValueError, match="'warn' or 'raise'"):
        jaxcompat.loads(b"", on_missing="ignore")
    with pytest.raises(ValueError, match="'raise' or 'stub'"):
        jaxcompat.loads(b"", on_unknown="ignore")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        jaxcompat.dump(1, tmp_path / "nowhere" / "state")
    with pytest.raises(FileNotFoundError):
        jaxcompat.load(tmp_path / "nothing")
    with pytest.raises(pickle.UnpicklingError, match=r"nowhere\.Model.*Install"):
        jaxcompat.loads(b"cnowhere\nModel\n.", weights_only=False)
