"""`load(like=)` and `dump(leaves_only=True)`."""

import collections
import dataclasses
import enum
import pickle
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat._jax import context, dtypes
from jaxcompat.cli import main
from tests.support import CPUS, GRID, Forged, needs_keys, needs_refs, needs_shardings, on_cpu, sharded

Moments = collections.namedtuple("Moments", "mean variance")
Part = enum.Enum("Part", "HEAD BODY")


@dataclasses.dataclass(frozen=True)
class Record:
    weights: object
    activation: object


@jax.tree_util.register_pytree_node_class
class Layer:
    """Its children have no names, and are not in the order in which it is pickled."""

    def __init__(self, kernel, bias):
        self.inner, self.bias = {"kernel": kernel}, bias

    def tree_flatten(self):
        return (self.bias, self.inner["kernel"]), None

    @classmethod
    def tree_unflatten(cls, static, children):
        return cls(*children[::-1])


def state(offset):
    def array(number):
        return on_cpu(GRID[0] + offset * number, 1)

    return {
        "moments": Moments(array(1), [array(2), None]),
        "layer": Layer(array(3), array(4)),
        "record": Record(array(5), abs if offset else len),
        "parts": {Part.HEAD: array(6), Part.BODY: GRID + offset},
        "numbers": collections.OrderedDict(step=offset, name=f"run{offset}", rate=np.float32(offset)),
    }


WRITERS = {
    "leaves": lambda tree: jaxcompat.dumps(tree, leaves_only=True),
    "portable-leaves": lambda tree: jaxcompat.dumps(tree, portable=True, leaves_only=True),
    "dump": jaxcompat.dumps,
    "stock": pickle.dumps,
    "stock-2": lambda tree: pickle.dumps(tree, 2),
}
every_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


def struct(shape, dtype="float32", **options):
    return jax.ShapeDtypeStruct(shape, dtypes.by_name(dtype), **options)


def filled(template, saved, **options):
    return jaxcompat.loads(jaxcompat.dumps(saved), like=template, **options)


@every_writer
def test_values_come_from_the_file_and_all_else_from_the_template(write):
    saved = state(10)
    found = jaxcompat.loads(write(saved), like=state(0), weights_only=True)
    assert found["record"].activation is len and found["numbers"] == saved["numbers"]
    for part in (Part.HEAD, Part.BODY):
        testing.assert_same(found["parts"][part], saved["parts"][part])
    testing.assert_same(found["record"].weights, saved["record"].weights)
    testing.assert_same([found["moments"], found["layer"]], [saved["moments"], saved["layer"]])


@every_writer
def test_a_part_can_be_asked_for_with_plain_containers(write):
    template = {"moments": {"variance": [struct((8,)), None]}, "record": {"weights": np.zeros(8)}}
    found = jaxcompat.loads(write(state(1)), like=template)
    assert np.array_equal(found["moments"]["variance"][0], GRID[0] + 2)
    assert found["record"]["weights"].dtype == "float64" and found["record"]["weights"][0] == 5


def test_leaves_only_names_no_class():
    data = jaxcompat.dumps({**state(1), "schedule": lambda step: step}, leaves_only=True)
    plain = jaxcompat.loads(data, weights_only=True)
    assert plain["schedule"] is None and plain["moments"]["variance"][0][0] == 2


def test_a_template_runs_none_of_the_files_code(tmp_path):
    found = filled({"w": struct((8, 8))}, {"w": GRID, "other": Forged(open, str(tmp_path / "proof"), "w")})
    assert np.array_equal(found["w"], GRID) and not (tmp_path / "proof").exists()


def test_one_error_lists_all_that_does_not_fit():
    saved = {"kernel": on_cpu(), "bais": on_cpu(), "name": 3, "step": "x", "deep": {"w": GRID}}
    template = {"kernel": struct((8,)), "bias": GRID, "name": "", "step": 0, "deep": GRID, "epoch": 0}
    with pytest.raises(ValueError) as caught:
        filled(template, saved)
    lines = str(caught.value).splitlines()[1:]
    assert [line.split()[0] for line in lines] == [f"like[{key!r}]" for key in template]
    assert "(8,)" in lines[0] and "(8, 8)" in lines[0] and "'bais'" in lines[1]


def test_a_named_tuple_that_has_changed_is_not_filled_by_position():
    template = collections.namedtuple("Moments", "count average spread")(GRID, GRID, GRID)
    with pytest.raises(ValueError, match=r"like\.count is not in the file"):
        filled(template, Moments(GRID, GRID))


def test_a_number_may_be_saved_as_an_array_and_the_reverse():
    found = filled(
        {"step": 0, "count": struct((), "int32")},
        {"step": jnp.array(3), "count": 4},
    )
    assert (found["step"].item(), found["count"].item(), found["count"].dtype) == (3, 4, "int32")


def test_an_index_may_be_saved_as_text():
    assert filled([0, 0], {"0": 5, "1": 6}) == [5, 6]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (2**40, "int32"),
        (-1, "uint32"),
        (1e300, "float32"),
        (1e6, "float16"),
        (0.5, "int32"),
        (1j, "float32"),
        (2, "bool"),
        (2**24 + 1, "float32"),
        (2**63 - 1, "float32"),
        (257, "bfloat16"),
        (2.0**63, "int64"),
        (np.nan, "int32"),
        (np.nan, "bool"),
    ],
)
def test_a_value_that_does_not_fit_the_templates_dtype(value, dtype):
    with pytest.raises(ValueError, match=rf"\['w'\] holds .* does not fit {dtype}"):
        filled({"w": struct((2,), dtype)}, {"w": np.array([0, value])})


@pytest.mark.parametrize(
    ("saved", "wanted"), [("float32", "bfloat16"), ("bfloat16", "float32"), ("int64", "uint8")]
)
def test_a_value_that_fits_is_cast(saved, wanted):
    found = filled(struct((8, 8), wanted), GRID.astype(dtypes.by_name(saved)))
    assert found.dtype == dtypes.by_name(wanted) and np.array_equal(np.asarray(found).astype("float32"), GRID)


@pytest.mark.parametrize(
    "saved", [GRID.T, GRID.astype(">f4"), GRID[:0], GRID[::2]], ids=["F", "big", "empty", "strided"]
)
@pytest.mark.parametrize("protocol", [4, 5])
def test_numpy_arrays_of_any_layout(saved, protocol):
    saved = np.tile(saved, 8).T.copy().T if saved.flags.f_contiguous else saved
    assert np.array_equal(jaxcompat.loads(pickle.dumps(saved, protocol), like=struct(saved.shape)), saved)


def test_only_what_is_one_object_in_the_template_is_one_in_the_result():
    shared, array = [on_cpu()], on_cpu(GRID + 1)
    found = filled(
        {"a": shared, "b": shared, "c": on_cpu(), "d": shared},
        {"a": [array], "b": [array], "c": array, "d": [GRID]},
    )
    assert (
        found["a"] is found["b"] and found["c"] is not found["a"][0] and np.array_equal(found["d"][0], GRID)
    )


def test_a_tree_that_contains_itself():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="contains itself"):
        jaxcompat.dumps(loop, leaves_only=True)
    with pytest.raises(ValueError, match="contains itself"):
        filled(loop, loop)


def test_to_overrides_the_template_and_sees_its_paths():
    found = filled(
        {"a": on_cpu(index=1), "b": on_cpu(index=1)},
        {"a": GRID, "b": GRID},
        to=lambda r: {"['a']": CPUS[2]}.get(r.path),
    )
    testing.assert_same(found, {"a": on_cpu(index=2), "b": on_cpu(index=1)})


@needs_refs
@pytest.mark.parametrize("name", ["leaves", "dump"])
def test_a_ref_comes_back_as_a_ref(name):
    found = jaxcompat.loads(WRITERS[name]([jax.new_ref(jnp.ones(2))]), like=[jax.new_ref(jnp.zeros(2))])
    assert isinstance(found[0], jax.Ref) and found[0][...].tolist() == [1, 1]


@needs_keys
class TestKeys:
    @pytest.mark.parametrize("name", ["leaves", "portable-leaves", "dump"])
    def test_from_eval_shape(self, name):
        def make():
            return jax.random.split(jax.random.key(3), 4)

        found = jaxcompat.loads(WRITERS[name](make()), like=jax.eval_shape(make))
        assert found.dtype == make().dtype and np.array_equal(*map(jaxcompat.to_host, (found, make())))

    def test_another_implementation_is_refused(self):
        with jax.default_prng_impl("rbg"):
            saved = jax.random.key(0)
        with jax.default_prng_impl("unsafe_rbg"), pytest.raises(ValueError, match="a rbg key"):
            filled(jax.random.key(0), saved)


@needs_shardings
class TestResharding:
    CUTS = ((("x",), (8,)), ((None, "x"), (4,)), (("y", "x"), (2, 2)), ((), (2,)), (("y",), (4, 2)))

    @pytest.mark.parametrize("saved", CUTS)
    @pytest.mark.parametrize("wanted", CUTS)
    @pytest.mark.parametrize("size", [8, 64])
    def test_from_any_mesh_to_any_other(self, saved, wanted, size):
        values = np.arange(size * size, dtype="float32").reshape(size, size)
        expected = sharded(values, *wanted, devices=CPUS[::-1])
        found = filled(struct(values.shape, sharding=expected.sharding), sharded(values, *saved))
        testing.assert_same(found, expected)

    @pytest.mark.parametrize("shape", [(4, 1 << 20), (1, 4, 1 << 20), (2, 2, 1 << 21)])
    def test_a_large_array_is_cut_as_it_is_read(self, shape, tmp_path):
        values = np.arange(np.prod(shape), dtype="int32").reshape(shape)
        expected = sharded(values, (*[None] * (len(shape) - 1), "x"), (4,))
        jaxcompat.dump(on_cpu(values), tmp_path / "state", sync=False)
        found, peak = traced(lambda: jaxcompat.load(tmp_path / "state", like=expected))
        testing.assert_same(found, expected)
        assert peak < values.nbytes + (9 << 20)

    @pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="this JAX has no set_mesh")
    def test_under_a_mesh_that_is_set(self):
        def make():
            return {"w": jnp.ones((8, 8), out_sharding=jax.P("x")), "count": jnp.ones(())}

        def mesh(size):
            return jax.make_mesh((size,), ("x",), (jax.sharding.AxisType.Explicit,), devices=CPUS[:size])

        with context.set_mesh(mesh(8)):
            data = jaxcompat.dumps(make())
        with context.set_mesh(mesh(4)):
            found, expected = jaxcompat.loads(data, like=jax.eval_shape(make)), make()
        assert [array.sharding for array in found.values()] == [expected[name].sharding for name in found]


def traced(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["dump", "stock"])
@pytest.mark.parametrize("leaf_size", [8192, 1 << 20])
def test_a_part_costs_its_own_memory_and_inspect_almost_none(tmp_path, name, leaf_size):
    leaves = [np.ones(leaf_size, "float32") for _ in range((2 << 20) // leaf_size)]
    (tmp_path / "state").write_bytes(
        WRITERS[name]({"host": leaves, "device": list(map(on_cpu, leaves)), "w": GRID})
    )
    found, peak = traced(lambda: jaxcompat.load(tmp_path / "state", like={"w": GRID}))
    assert np.array_equal(found["w"], GRID) and peak < 2 << 20
    assert traced(lambda: main(["inspect", str(tmp_path / "state")]))[1] < 2 << 20
