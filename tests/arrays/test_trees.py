"""What copy, to_host and to_device take for a tree: records, shared containers and cycles."""

import collections
import copy
import dataclasses
import enum
import functools
import logging
import types
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcompat
from jaxcompat import testing
from jaxcompat._arrays.nodes import open_node
from tests.support import CPUS, GRID, devices_of, needs_shardings, on_cpu, sharded


@dataclasses.dataclass(eq=False)
class State:
    w: object
    rest: object = None


@dataclasses.dataclass(frozen=True)
class Doubled:
    w: object

    def __post_init__(self):
        object.__setattr__(self, "w", self.w * 2)


@dataclasses.dataclass(frozen=True)
class Slotted:
    __slots__ = ("unset", "w")
    w: object


class Extended(Slotted):
    def __init__(self, w):
        super().__init__(w)
        object.__setattr__(self, "extra", w)


@jax.tree_util.register_pytree_node_class
class Variable:
    def __init__(self, value):
        self.value = value

    def tree_flatten(self):
        # A new list on each call, as many classes make.
        return ([self.value],), None

    @classmethod
    def tree_unflatten(cls, _, children):
        return cls(children[0][0])


class Plain:
    def __init__(self, w):
        self.w = w

    def method(self):
        return self.w


RECORDS = [State, Doubled, Slotted, Extended, lambda w: types.SimpleNamespace(w=w)]
FUNCTIONS = [jaxcompat.copy, jaxcompat.to_host, functools.partial(jaxcompat.to_device, where="cpu:1")]


@pytest.mark.parametrize("make", RECORDS)
def test_records_are_entered_and_their_code_does_not_run_again(make):
    source = make(on_cpu())
    expected = np.array(source.w)
    host = jaxcompat.to_host({"state": source})["state"]
    assert type(host) is type(source) and type(host.w) is np.ndarray and np.array_equal(host.w, expected)
    assert devices_of(jaxcompat.to_device(host, "cpu:2").w) == {CPUS[2]}
    assert type(host.w) is np.ndarray and devices_of(source.w) == {CPUS[0]}
    testing.assert_contract(jaxcompat.copy, source, on_device=True)


def test_a_snapshot_does_not_follow_training():
    state = State(on_cpu(), {"losses": [1.0], 3: "keys that cannot be sorted"})
    state.added_later = on_cpu()
    best = jaxcompat.copy(state)
    state.rest["losses"].append(0.5)
    state.w.delete(), state.added_later.delete()
    assert list(best.rest.items()) == [("losses", [1.0]), (3, "keys that cannot be sorted")]
    assert np.array_equal(best.w, GRID) and np.array_equal(best.added_later, GRID)


def test_a_record_of_tracers():
    assert jax.grad(lambda x: (jaxcompat.copy(State(x)).w ** 2).sum())(jnp.ones(2)).tolist() == [2, 2]
    with pytest.raises(TypeError, match=r"tree\[0\]\.rest\['a'\] is a tracer"):
        jax.jit(lambda x: jaxcompat.to_host([State(1, {"a": x})]))(1.0)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_record_may_refer_to_itself(function):
    children = [State(on_cpu())]
    children[0].rest = children
    result = function(children)
    assert result[0].rest is result and result is not children and result[0] is not children[0]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("start", [lambda parent: parent, lambda parent: parent.value])
def test_a_pytree_object_may_refer_to_itself(function, start):
    parent = Variable([on_cpu()])
    parent.value.append(Variable(parent))
    result = function(start(parent))
    children = getattr(result, "value", result)
    assert children[1].value.value is children and start(children[1].value) is result
    assert children[0] is not parent.value[0] and np.array_equal(children[0], GRID)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_keys_need_no_order(function):
    tree = [{Plain: on_cpu(), State: GRID, 1: None}]
    (result,) = function(tree)
    assert list(result) == [Plain, State, 1] and result[Plain] is not tree[0][Plain]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("make", [Variable, State, lambda w: [w], lambda w: collections.OrderedDict(w=w)])
def test_what_was_one_object_stays_one(function, make):
    array = on_cpu()
    tied, apart = make(array), make(array)
    result = function({"a": tied, "b": (Variable(tied), apart)})
    assert result["a"] is result["b"][0].value
    assert result["a"] is not result["b"][1] and result["a"] is not tied


def sharing(tree):
    """For each mutable part in order, the position at which it was first met."""
    met, pending = [], [tree]
    while pending:
        value = pending.pop()
        if not isinstance(value, (tuple, int, type(None))):
            met.append(value)
        if isinstance(value, Variable):
            pending.append(value.value)
        elif isinstance(value, dict):
            pending += [value[key] for key in sorted(value)]
        elif node := open_node(value):
            pending += node.children
    ids = list(map(id, met))
    return [ids.index(number) for number in ids]


@given(data=st.data())
def test_any_graph_is_shared_as_deepcopy_shares_it(data):
    parts = [on_cpu(), on_cpu(), GRID]
    makers = [State, lambda a, b: [a, b], lambda a, b: (a, b), lambda a, b: {"b": b, "a": Variable(a)}]
    for _ in range(data.draw(st.integers(1, 7))):
        make, *chosen = (data.draw(st.sampled_from(choices)) for choices in (makers, parts[:], parts[:]))
        parts.append(make(*chosen))
    result = jaxcompat.copy(parts)
    with jaxcompat.install():
        assert sharing(result) == sharing(copy.deepcopy(parts))
    testing.assert_same(result, parts)
    testing.assert_independent(result, parts)


def test_tied_variables_of_a_flax_model():
    nnx = pytest.importorskip("flax.nnx", exc_type=ImportError)

    class Tied(nnx.Module):
        def __init__(self):
            self.a, self.b = (nnx.Linear(2, 2, rngs=nnx.Rngs(seed)) for seed in (0, 1))
            self.b.kernel, self.again = self.a.kernel, self.a

    model = Tied()
    places = jax.tree.map(lambda _: CPUS[1], model)
    for twin in (jaxcompat.copy(model), jaxcompat.to_host(model), jaxcompat.to_device(model, places)):
        assert twin.a.kernel is twin.b.kernel is not model.a.kernel and twin.again is twin.a


def test_numpy_arrays_do_not_concern_to_host():
    tree = [Plain(GRID), State(GRID)]
    assert all(after is before for after, before in zip(jaxcompat.to_host(tree), tree))
    assert not np.shares_memory(jaxcompat.to_host(tree[1], writable=True).w, GRID)


@pytest.mark.parametrize("function", FUNCTIONS[1:])
def test_what_holds_no_array_passes_through_a_move(function):
    constant = on_cpu()
    jitted = jax.jit(lambda: constant + 1)
    jitted()
    others = [State(1), State, Plain([1]), enum.Enum("Mode", "train").train, logging.getLogger(), np, jitted]
    others += [
        jnp.tanh,
        jax.nn.relu,
        lambda: constant,
        np.random.default_rng(0),
        CPUS[0],
        np.dtype("f4"),
        {1},
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = function(State(constant, others))
    assert all(after is before for after, before in zip(result.rest, others))


@needs_shardings
def test_a_mesh_is_no_holder_of_arrays():
    settings = State(sharded().sharding, sharded().sharding.mesh)
    assert jaxcompat.to_device(settings) is settings and jaxcompat.copy(settings).rest is settings.rest
