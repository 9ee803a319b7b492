"""Saving a state and loading it into a fresh one gives all of the state back, or an error with its path."""

import collections
import dataclasses
import datetime
import enum
import io
import itertools
import pathlib
import pickle
import random
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxcompat

Moments = collections.namedtuple("Moments", "mu nu")
Phase = enum.Enum("Phase", "WARMUP MAIN DECAY")
Level = enum.IntEnum("Level", "LOW HIGH")


@dataclasses.dataclass
class Progress:
    part: object


class Box:
    def __init__(self, part):
        self.part = part


class Slotted:
    __slots__ = ("part",)

    def __init__(self, part):
        self.part = part


class Table(dict):
    pass


@jax.tree_util.register_pytree_node_class
class Static:
    """A pytree with one child and one static field."""

    def __init__(self, child, static):
        self.child, self.static = child, static

    def tree_flatten(self):
        return (self.child,), Box(self.static)

    @classmethod
    def tree_unflatten(cls, static, children):
        return cls(*children, static.part)


@jax.tree_util.register_pytree_node_class
class Named:
    """Its children have no keys, and come in the order in which they were given."""

    def __init__(self, **parts):
        self.parts = parts

    def tree_flatten(self):
        return list(self.parts.values()), tuple(self.parts)

    @classmethod
    def tree_unflatten(cls, names, children):
        return cls(**dict(zip(names, children)))


def state_of(value):
    """All of a value's state, as something that `==` compares."""
    kind = type(value)
    if isinstance(value, (jaxcompat.DeviceArray, np.ndarray)):
        return isinstance(value, np.ndarray), value.dtype.name, np.asarray(value).tolist()
    if kind is np.random.Generator:
        return value.bit_generator.state
    if kind is random.Random:
        return value.getstate()
    if isinstance(value, dict):
        return kind, [(key, state_of(item)) for key, item in value.items()]
    if isinstance(value, (list, tuple, collections.deque)):
        return kind, list(map(state_of, value)), getattr(value, "maxlen", None)
    if kind in (Progress, Box, Static, Named, Slotted):
        return kind, state_of(value.part if kind is Slotted else vars(value))
    return kind, value if kind in (set, frozenset) else repr(value)


def both(strategy):
    return st.tuples(strategy, strategy)


def advanced(generator):
    generator.random()
    return generator


small = st.integers(0, 9)
plain = st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.sampled_from(Phase)
# Each example is a saved value, and what a fresh state has in its place.
LEAVES = st.one_of(
    *map(both, (st.integers(), st.floats(), st.text(max_size=3), st.binary(max_size=3), st.booleans())),
    *map(both, (st.sampled_from(Phase), st.sampled_from(Level), st.dates(), st.fractions(max_denominator=9))),
    both(small.map(lambda number: jnp.asarray(np.full(2, number, "float32")))),
    both(small.map(lambda number: np.full(2, number))),
    both(small.map(np.random.default_rng).map(advanced)),
    both(small.map(random.Random).map(advanced)),
    both(st.sets(small | st.sampled_from(Phase))),
    both(st.text("ab", max_size=4).map(collections.Counter)),
    both(st.lists(small).map(lambda items: collections.deque(items, 50))),
    both(st.dictionaries(small, small).map(lambda items: collections.defaultdict(int, items))),
    both(st.dictionaries(st.text(max_size=2), small).map(Box)),
    st.tuples(plain | st.builds(Moments, plain, plain) | st.builds(Progress, st.tuples(plain)), st.none()),
    st.tuples(st.lists(plain | st.fixed_dictionaries({"loss": plain}), max_size=3), st.builds(list)),
)
HOLDERS = [
    *(lambda a, b: [a, b], lambda a, b: (a, b), lambda a, b: {"b": a, "a": b}, Moments, Static),
    *(lambda a, b: {Phase.MAIN: a, 3: b}, lambda a, b: Table(x=a, y=b), lambda a, b: Named(x=a, y=b)),
    *(lambda a, b: collections.OrderedDict(x=a, y=b), lambda a, b: collections.deque([a, b])),
    *(lambda a, b: Progress([a, b]), lambda a, b: Box([a, b]), lambda a, b: Slotted([a, b])),
]
STATES = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        lambda hold, *pairs: tuple(map(hold, *pairs)), st.sampled_from(HOLDERS), inner, inner
    ),
    max_leaves=8,
)
WRITERS = {
    "leaves": lambda state: jaxcompat.dumps(state, leaves_only=True),
    "dump": jaxcompat.dumps,
    "stock": pickle.dumps,
}
every_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


def resumed(write, saved, fresh, **options):
    return jaxcompat.loads(write({"x": saved}), like={"x": fresh}, **options)["x"]


@settings(max_examples=max(100, settings().max_examples))
@given(STATES)
def test_a_generated_state_resumes_whole_and_leaves_its_template_alone(pair):
    saved, fresh = pair
    before = state_of(fresh)
    for write in WRITERS.values():
        assert state_of(resumed(write, saved, fresh)) == state_of(saved)
    assert state_of(fresh) == before


@settings(max_examples=max(100, settings().max_examples))
@given(STATES)
def test_a_generated_state_loads_whole_without_a_template(pair):
    found = jaxcompat.loads(jaxcompat.dumps(pair[0]), allow=[Box, Slotted, Table])
    assert state_of(found) == state_of(pair[0])


ONE = np.ones(1)
UNLIKE = [None, 1, "a", Phase.MAIN, Level.LOW, {1}, [], [ONE], [ONE, ONE], ONE, Moments(1, 2), Box(ONE)]
UNLIKE += [
    collections.deque([1]),
    np.random.default_rng(0),
    pathlib.Path("a"),
    datetime.date.min,
    Progress("a"),
]


@every_writer
def test_a_template_of_another_kind_gives_the_saved_state_or_an_error_with_the_path(write):
    for saved, fresh in itertools.permutations(UNLIKE, 2):
        try:
            found = resumed(write, saved, fresh)
        except ValueError as error:
            assert "like['x']" in str(error)
        else:
            # A sequence takes the template's class.
            is_sequence = isinstance(saved, (list, tuple, collections.deque)) and fresh is not None
            assert state_of(list(found) if is_sequence else found) == state_of(
                list(saved) if is_sequence else saved
            ), fresh


@every_writer
@pytest.mark.parametrize(
    ("saved", "fresh", "message"),
    [
        ([ONE] * 3, [ONE] * 2, "has 2 items, but the file has 3"),
        (None, 1.0, "the file has None"),
        (0.1, len, "the file has a float"),
        (Box(1), None, "Box"),
        (Named(a=ONE), Named(a=ONE, b=ONE), r"\['b'\] is not in the file"),
        (Moments(ONE, ONE), collections.namedtuple("Moments", "mu")(ONE), "nu|mu"),
    ],
)
def test_what_cannot_be_restored_is_refused_by_path(write, saved, fresh, message):
    with pytest.raises(ValueError, match=rf"like\['x'\].*({message})"):
        resumed(write, saved, fresh)


@pytest.mark.parametrize("value", [iter([1]), (n for n in [1]), itertools.count(), io.BytesIO()], ids=type)
def test_leaves_only_refuses_state_that_it_cannot_save(value):
    with pytest.raises(ValueError, match=r"obj\['data'\]\.part is a"):
        jaxcompat.dumps({"data": Box(value)}, leaves_only=True)


def test_code_stays_the_templates_and_a_key_that_it_leaves_out_is_not_loaded():
    def make():
        return {"schedule": lambda step: step, "lock": threading.Lock(), "device": jax.devices()[0]}

    fresh = make()
    assert resumed(WRITERS["leaves"], {**make(), "other": Box(1)}, fresh) == fresh


def test_a_static_field_that_has_not_changed_is_the_templates_own_object():
    fresh = Static(0, Box([1.5, "a"]))
    assert resumed(jaxcompat.dumps, Static(1, Box([1.5, "a"])), fresh).static is fresh.static


@pytest.mark.parametrize("name", ["leaves", "dump"])
def test_fields_and_children_are_matched_by_name(name):
    reordered = collections.namedtuple("Moments", "nu mu")
    found = resumed(WRITERS[name], [Moments(mu=1, nu=2), Named(a=1, b=2)], [reordered(0, 0), Named(b=0, a=0)])
    assert (found[0].mu, found[0].nu, found[1].parts) == (1, 2, {"a": 1, "b": 2})


def test_unnamed_children_that_an_earlier_release_saved_by_position():
    assert resumed(jaxcompat.dumps, {0: 1, 1: 2}, Named(a=0, b=0)).parts == {"a": 1, "b": 2}


def test_two_loads_share_no_object_that_has_state():
    fresh = {"box": Box([1]), "sentinel": object()}
    first, second = (resumed(WRITERS["leaves"], fresh, fresh) for _ in range(2))
    assert first["box"].part is not second["box"].part and first["sentinel"] is fresh["sentinel"]


def test_the_optimizers_among_jaxs_examples():
    from jax.example_libraries import optimizers

    saved, fresh = (optimizers.adam(0.1)[0]({"w": ONE * number}) for number in (1, 0))
    unpacked = map(optimizers.unpack_optimizer_state, (saved, fresh))
    assert resumed(WRITERS["leaves"], *unpacked)["w"].subtree[0] == 1
    assert jax.tree_util.tree_leaves(resumed(WRITERS["leaves"], saved, fresh))[0] == 1


class Doubling(Box):
    def __getstate__(self):
        return {"part": self.part * 2}

    def __setstate__(self, state):
        self.part = state["part"] // 2


def test_a_class_with_its_own_pickled_form():
    assert resumed(WRITERS["leaves"], Doubling(3), Doubling(0)).part == 3
    assert resumed(jaxcompat.dumps, Doubling(3), Doubling(0), allow=[Doubling]).part == 3
    with pytest.raises(ValueError, match=r"like\['x'\] is a Doubling.*allow="):
        resumed(jaxcompat.dumps, Doubling(3), Doubling(0))
