"""`copy` is a snapshot of any Python state, and the moves reach arrays in any holder."""

import array
import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import functools
import io
import logging
import pathlib
import random
import re
import sys
import tempfile
import threading
import types
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcompat
from jaxcompat import testing
from tests.arrays.test_trees import FUNCTIONS, Plain, State
from tests.support import CPUS, GRID, devices_of, on_cpu

Pair = collections.namedtuple("Pair", "w rest")
Phase = enum.Enum("Phase", "warmup main")


class AttrDict(dict):
    def __init__(self, **items):
        super().__init__(items)
        self.__dict__ = self


class Munch(dict):
    __getattr__ = dict.__getitem__


class Row(tuple):
    def __new__(cls, first, second):
        return super().__new__(cls, (first, second))


class Slots:
    __slots__ = ("__hidden", "unset")

    def __init__(self, w):
        self.__hidden = w

    def get(self):
        return self.__hidden


class Immutable(Plain):
    def __deepcopy__(self, memo):
        return self


class ToNumPy(Plain):
    def __getstate__(self):
        return {"w": np.asarray(self.w)}


class Guarded(Plain):
    def __init__(self, w):
        self.w, self.lock = w, threading.Lock()

    def __getstate__(self):
        return {"w": self.w}

    def __setstate__(self, state):
        self.__init__(state["w"])


class GuardedByDeepcopy(Guarded):
    def __init__(self, w, library=np):
        super().__init__(w)
        self.library = library

    def __deepcopy__(self, memo):
        return type(self)(*copy.deepcopy((self.w, self.library), memo))


@jax.tree_util.register_pytree_node_class
class Layer:
    """Sorts its keys, and leaves `calls` out."""

    def __init__(self, params, static=None):
        self.params, self.static, self.calls = params, static, []

    def tree_flatten(self):
        names = sorted(self.params)
        return [self.params[name] for name in names], (names, self.static)

    @classmethod
    def tree_unflatten(cls, static, children):
        return cls(dict(zip(static[0], children)), static[1])


def in_object_array(w, dtype=object):
    result = np.zeros((2, 1), dtype)
    (result["w"] if result.dtype.names else result)[1, 0] = w
    return result


HOLDERS = {
    "object": (Plain, lambda x: x.w),
    "slots": (Slots, Slots.get),
    "bound method": (lambda w: Plain(w).method, lambda x: x()),
    "partial": (lambda w: functools.partial(dict, w=w), lambda x: x()["w"]),
    "jax partial": (lambda w: jax.tree_util.Partial(Plain, w), lambda x: x().w),
    "nested partial": (lambda w: jax.tree_util.Partial(functools.partial(Plain, w)), lambda x: x().w),
    "deque": (lambda w: collections.deque([w], 3), lambda x: x[x.maxlen - 3]),
    "UserDict": (lambda w: collections.UserDict(w=w), lambda x: x["w"]),
    "ChainMap": (lambda w: collections.ChainMap({}, {"w": w}), lambda x: x["w"]),
    "mappingproxy": (lambda w: types.MappingProxyType({"w": w}), lambda x: x["w"]),
    "AttrDict": (lambda w: AttrDict(w=w), lambda x: vars(x) is x and x.w),
    "Munch": (lambda w: Munch(w=w), lambda x: x.w),
    "tuple subclass": (lambda w: Row(1, w), lambda x: x[1]),
    "set": (lambda w: {Plain(w)}, lambda x: next(iter(x)).w),
    "frozenset": (lambda w: frozenset([Plain(w)]), lambda x: next(iter(x)).w),
    "object array": (in_object_array, lambda x: x[1, 0]),
    "structured array": (lambda w: in_object_array(w, [("n", int), ("w", object)]), lambda x: x["w"][1, 0]),
    "exception": (ValueError, lambda x: x.args[0]),
    "static field": (lambda w: Layer({}, Plain(w)), lambda x: x.static.w),
    "__deepcopy__ gives self": (Immutable, lambda x: x.w),
    "__getstate__ converts": (ToNumPy, lambda x: x.w),
    "__getstate__ drops a lock": (Guarded, lambda x: x.w),
    "__deepcopy__ drops a lock": (GuardedByDeepcopy, lambda x: x.w),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_an_array_is_reached_whatever_holds_it(name):
    make, get = HOLDERS[name]
    if name == "nested partial" and isinstance(make(1).func, types.FunctionType):
        pytest.skip("this JAX keeps the inner partial in a closure")
    w = on_cpu(index=3)
    source = {"holder": make(w), "w": w}
    results = twin, host, moved = [function(source) for function in FUNCTIONS]
    assert get(source["holder"]) is w
    testing.assert_same(twin["w"], w)
    w.delete()
    for result in results:
        assert type(result["holder"]) is type(source["holder"]) and get(result["holder"]) is result["w"]
        assert np.array_equal(result["w"], GRID)
    assert type(host["w"]) is np.ndarray and devices_of(moved["w"]) == {CPUS[1]}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    "make", [dict, collections.OrderedDict, functools.partial(collections.defaultdict, list), Munch, Layer]
)
def test_containers_keep_their_order(function, make):
    result = function([make({"z": on_cpu(), "a": GRID, "m": 1})])[0]
    assert list(result.params if make is Layer else result) == ["z", "a", "m"]


def test_random_generators_and_buffers_go_on_from_the_moment_of_the_copy():
    draws = {
        np.random.default_rng(0): lambda x: x.random(),
        np.random.RandomState(0): lambda x: x.rand(),
        random.Random(0): lambda x: x.random(),
        iter([1, 2, 3]): next,
        io.StringIO("abc"): lambda x: x.read(1),
    }
    for source, draw in draws.items():
        draw(source)
        twin = jaxcompat.copy(source)
        testing.assert_same(twin, source)
        assert draw(source) == draw(twin)
    buffers = [bytearray(b"ab"), array.array("i", [1]), np.zeros(1, "i4,i4")[0]]
    twins = jaxcompat.copy(buffers)
    for source, twin in zip(buffers, twins):
        source[0] = 7
        assert twin[0] != 7


def test_a_numpy_subclass_keeps_its_attributes():
    source = np.ones(2).view(type("Tagged", (np.ndarray,), {}))
    source.tags = ["a"]
    twin, masked = jaxcompat.copy([source, np.ma.array([1, 2], mask=[0, 1])])
    source.tags.append("b")
    assert type(twin) is type(source) and twin.tags == ["a"] and masked.tolist() == [1, None]


def test_code_constants_and_open_files_are_shared(tmp_path):
    w = on_cpu()
    with open(tmp_path / "log", "w") as log, tempfile.NamedTemporaryFile() as scratch:
        shared = [log, log.write, scratch, sys.stdout, np, State, Phase.main, logging.getLogger().info]
        shared += [lambda: w, jax.jit(abs), jnp.tanh, jnp.add, jax.nn.relu, np.add, np.sum, jnp.float32]
        shared += [random.randint, np.random.normal, np.random.default_rng, str.lower]
        shared += [functools.partial(max, 0), functools.lru_cache(abs), object(), ..., re.compile("a")]
        shared += [CPUS[0], np.dtype("f4"), jax.tree_util.tree_structure([1]), (1, "a")]
        for before, after in zip(shared, jaxcompat.copy(Plain([w, *shared])).w[1:]):
            assert after is before


@pytest.mark.parametrize("make", [threading.Lock, lambda: (x for x in "ab"), lambda: memoryview(b"a")])
def test_what_cannot_be_copied_is_refused_by_path(make):
    tree = {"loader": Plain(collections.deque([on_cpu(), make()]))}
    with pytest.raises(TypeError, match=r"tree\['loader'\]\.w\[1\] is a \w+, which cannot be copied"):
        jaxcompat.copy(tree)
    assert jaxcompat.to_host(tree)["loader"].w[1] is tree["loader"].w[1]


def test_no_copy_closes_the_file_of_its_source(tmp_path):
    class Closing(Plain):
        def __del__(self):
            self.w.close()

    source = Closing(open(tmp_path / "log", "w"))  # noqa: SIM115
    with pytest.raises(TypeError, match="__del__"):
        jaxcompat.copy(source)
    assert not source.w.closed


def test_keys_and_weak_references_lead_into_the_copy():
    layer = Plain(on_cpu())
    layer.parent = weakref.ref(layer)
    by_layer, twin, outside = jaxcompat.copy([{layer: 1}, layer, weakref.ref(State)])
    assert by_layer[twin] == 1 and twin.parent() is twin is not layer and outside() is State


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_pytree_keeps_its_treedef_and_what_it_does_not_flatten(function):
    static = Plain(1), Plain(GRID).method, functools.partial(max, [0]), np.int64(3), ["a"]
    source = Layer({"w": on_cpu()}, static)
    source.calls.append(1)
    result = function(source)
    source.calls.append(2)
    assert jax.tree_util.tree_structure(result) == jax.tree_util.tree_structure(source)
    assert result.calls == [1] and result.static[3] is static[3] and result.static[4] is not static[4]


def test_numpy_arrays_in_static_data_are_copied_and_not_moved():
    source = Layer({"w": GRID}, (Plain(np.ones(2)), np.ones(2)))
    twin, moved = jaxcompat.copy(source), jaxcompat.to_device(source)
    source.static[0].w[:] = source.static[1][:] = 0
    assert twin.static[0].w.all() and twin.static[1].all() and moved.static is source.static


def test_a_partial_over_a_partial_keeps_its_treedef():
    source = jax.tree_util.Partial(functools.partial(max, [0]), on_cpu())
    assert jax.tree_util.tree_structure(jaxcompat.copy(source)) == jax.tree_util.tree_structure(source)


def test_a_tree_of_places_keeps_order_and_attributes():
    source = Layer({"z": GRID, "a": GRID + 1})
    source.calls.append(1)
    result = jaxcompat.to_device(source, Layer({"a": "cpu:1", "z": "cpu:2"}))
    assert result.calls == [1] and list(map(devices_of, result.params.values())) == [{CPUS[2]}, {CPUS[1]}]


def test_a_flax_model_that_is_copied_inside_jit_can_be_updated_there():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)
    norm = nnx.BatchNorm(8, rngs=nnx.Rngs(0))
    assert jax.jit(lambda: jaxcompat.copy(norm)(GRID))().shape == GRID.shape and not norm.mean[...].any()


def test_a_function_that_a_pytree_makes_over_its_arrays_is_made_anew():
    @jax.tree_util.register_pytree_node_class
    class Scale(Layer):
        def __init__(self, params, static=None):
            super().__init__(params, static)
            self.apply = jax.jit(lambda x: x * self.params["w"])

    source = Scale({"w": on_cpu()})
    source.calls.append(1)
    twin = jaxcompat.copy(source)
    source.params["w"].delete()
    assert np.array_equal(twin.apply(1), GRID) and twin.calls == [1]


def test_to_device_leaves_keys_and_other_libraries_arrays_alone():
    sparse = pytest.importorskip("scipy.sparse").eye(2).tocsr()
    source = Plain({np.int64(1): GRID, "sparse": sparse, "rng": np.random.RandomState(0)})
    result = jaxcompat.to_device(source).w
    assert isinstance(result[1], jaxcompat.DeviceArray)
    assert result["sparse"] is sparse and result["rng"] is source.w["rng"]
    assert not np.shares_memory(jaxcompat.copy(sparse).data, sparse.data)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), Plain, State, lambda x: Layer({"w": x})])
def test_depth_has_no_limit(function, wrap):
    tree = on_cpu()
    for _ in range(2 * sys.getrecursionlimit()):
        tree = wrap(tree)
    result = function(tree)
    while not hasattr(result, "shape"):
        result = (
            result[0] if isinstance(result, (list, tuple)) else getattr(result, "params", vars(result))["w"]
        )
    assert np.array_equal(result, GRID)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_shared_state_is_read_once(function):
    def calls(size):
        table = {index: [index] for index in range(size)}
        tree, events = [on_cpu(), *(Plain(table) for _ in range(size))], []
        function(tree)
        sys.setprofile(lambda *event: events.append(None))
        try:
            function(tree)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(400) < 11 * calls(40)


def test_flax_states():
    pytest.importorskip("optax")
    linen, training = pytest.importorskip("flax.linen"), pytest.importorskip("flax.training.train_state")
    import flax.core
    import optax

    params = flax.core.freeze({"z": on_cpu(), "a": {"w": on_cpu()}})
    state = training.TrainState.create(apply_fn=linen.Dense(2).apply, params=params, tx=optax.adam(0.1))
    twin = jaxcompat.copy(state)
    assert jax.tree_util.tree_structure(twin) == jax.tree_util.tree_structure(state)
    assert list(twin.params) == list(params)
    testing.assert_contract(jaxcompat.copy, state)


@dataclasses.dataclass
class Maker:
    """A kind of mutable container: how to make one of two parts, and how to change it."""

    make: object
    change: object


def _set(name):
    return lambda value, part: setattr(value, name, part)


MAKERS = [
    Maker(lambda a, b: [a, b], list.append),
    Maker(lambda a, b: {"z": a, 3: b}, lambda value, part: value.update(new=part)),
    Maker(lambda a, b: collections.OrderedDict(z=a, a=b), lambda value, part: value.update(b=part)),
    Maker(lambda a, b: collections.defaultdict(list, z=a, a=b), lambda value, part: value["n"].append(part)),
    Maker(lambda a, b: collections.deque([a, b], 3), collections.deque.append),
    Maker(lambda a, b: AttrDict(z=a, a=b), _set("new")),
    Maker(lambda a, b: types.SimpleNamespace(z=a, a=b), _set("new")),
    Maker(State, _set("rest")),
    Maker(lambda a, b: Plain((a, b)), _set("new")),
    Maker(lambda a, b: Pair(a, [b]), lambda value, part: value.rest.append(part)),
    Maker(lambda a, b: Layer({"z": a, "a": b}), lambda value, part: value.calls.append(part)),
    Maker(lambda a, b: in_object_array(Plain([a, b])), lambda value, part: value.fill(Plain(part))),
    Maker(lambda a, b: {1, "a"}, lambda value, part: value.add(len(value))),
    Maker(lambda a, b: collections.Counter("abb"), lambda value, part: value.update("a")),
    Maker(lambda a, b: np.random.default_rng(0), lambda value, part: value.random()),
    Maker(lambda a, b: np.arange(3.0), lambda value, part: np.add(value, 1, out=value)),
]
CONSTANTS = [None, 0.5, "a", Phase.main, decimal.Decimal(1), pathlib.Path("a"), datetime.date(2022, 2, 1)]


def describe(value, seen):
    """All the state under `value` as plain data, with its order and which parts are one object."""
    if any(type(value) is type(constant) for constant in CONSTANTS) or isinstance(value, int):
        return value
    if not isinstance(value, tuple):
        if id(value) in seen:
            return "seen", list(seen).index(id(value))
        seen[id(value)] = value
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, set):
        return sorted(map(repr, value))
    if isinstance(value, (np.ndarray, jaxcompat.DeviceArray)) and value.dtype != object:
        return isinstance(value, np.ndarray), np.array(value).tolist()
    if isinstance(value, np.ndarray):
        parts = enumerate(value.flat)
    elif isinstance(value, (list, tuple, collections.deque)):
        parts = enumerate(value)
    else:
        parts = (value if isinstance(value, dict) else vars(value)).items()
    return type(value), [(key, describe(part, seen)) for key, part in parts]


@given(data=st.data())
def test_no_change_of_a_generated_state_reaches_its_copy(data):
    arrays = [on_cpu(GRID[0]), on_cpu(GRID[1], index=2)]
    parts, made = [*arrays, data.draw(st.sampled_from(CONSTANTS))], []

    def pick():
        return parts[data.draw(st.integers(0, len(parts) - 1))]

    for maker in data.draw(st.lists(st.sampled_from(MAKERS), min_size=3, max_size=12)):
        parts.append(maker.make(pick(), pick()))
        made.append((maker, parts[-1]))
    # Changes before the copy tie cycles.
    for maker, value in made[: data.draw(st.integers(0, len(made)))]:
        maker.change(value, pick())
    state = parts[::-1]
    expected = describe(state, {})
    twin, restored = jaxcompat.copy(state), jaxcompat.to_host(state)
    assert describe(state, {}) == expected
    for maker, value in made:
        maker.change(value, "later")
    assert describe(state, {}) != expected
    for source in arrays:
        source.delete()
    assert describe(twin, {}) == expected
    assert "(False, [" not in repr(describe(restored, {}))
