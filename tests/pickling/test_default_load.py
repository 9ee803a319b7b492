"""A load with no option rebuilds what only holds data, and runs nothing that a file chooses."""

import argparse
import collections
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import itertools
import os
import pathlib
import pickle
import random
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from tests.pickling.test_safe_readers import call, value, whole
from tests.support import GRID, Forged, needs_refs, on_cpu

Pair = collections.namedtuple("Pair", "left right")
Phase = enum.Enum("Phase", "WARMUP MAIN")
Rights = enum.Flag("Rights", "READ WRITE")
RAN = []


def ran(*arguments):
    RAN.append(arguments)


@dataclasses.dataclass(frozen=True)
class Key:
    name: str


@dataclasses.dataclass
class Outer:
    @dataclasses.dataclass
    class Inner:
        w: object

    part: object = None

    def __setstate__(self, state):
        self.__dict__.update(state)


@jax.tree_util.register_pytree_node_class
class Params(dict):
    def tree_flatten(self):
        return list(self.values()), tuple(self)

    @classmethod
    def tree_unflatten(cls, names, values):
        return cls(zip(names, values))


class Plain:
    pass


class Other:
    pass


@dataclasses.dataclass
class Eager:
    """Nearly every way of making or filling one is noted."""

    x: object = None
    __post_init__ = __setattr__ = __setitem__ = append = extend = add = __call__ = ran

    def __new__(cls, *arguments):
        ran()
        return object.__new__(cls)

    def __hash__(self):
        return ran() or 0


@dataclasses.dataclass
class Restoring:
    x: object = None
    __setstate__ = ran


@dataclasses.dataclass
class Finalizing:
    __del__ = ran


class Checking(Pair):
    def __new__(cls, *values):
        ran()
        return super().__new__(cls, *values)


class Lenient(enum.Enum):
    ONE = 1
    _missing_ = classmethod(ran)


def name(text):
    return "c{}\n{}\n".format(*text.split(":")).encode().replace(b"cHERE", b"c" + __name__.encode())


def new(text):
    return name(text) + b")\x81"


def modern(body):
    """The same opcodes as today's picklers spell them, so that the unpickler in C takes the file."""
    import pickletools

    data, parts = whole(body), []
    opcodes = list(pickletools.genops(data))
    for (opcode, argument, start), end in zip(opcodes, [*(at for _, _, at in opcodes[1:]), len(data)]):
        is_name = opcode.name == "GLOBAL"
        parts.append(b"".join(map(value, argument.split())) + b"\x93" if is_name else data[start:end])
    return b"".join(parts)


def holding(**attributes):
    entries = b"".join(value(key) + item for key, item in attributes.items())
    return name("types:SimpleNamespace") + b")R}(" + entries + b"ub"


HERE = __name__
HOSTILE = {
    "a function": call(f"{HERE}.ran"),
    "a function by another spelling": call("pkgutil.resolve_name", value(f"{HERE}:ran")) + b")R",
    "a function of JAX": call("jax.numpy.save", value("proof"), value(1)),
    "an attribute of a module of JAX": name("jax.numpy:os.mkdir") + value(("proof",)) + b"R",
    "a partial": call("functools.partial", name("HERE:ran")) + b")R",
    "getattr": call("builtins.getattr", name("HERE:Eager"), value("append")) + b")R",
    "dill's getattr": call(
        "dill._dill._get_attr", call("dill._dill._import_module", value(HERE)), value("ran")
    )
    + b")R",
    "a constructor": call(f"{HERE}.Eager", value(1)),
    "a constructor with no argument": call(f"{HERE}.Eager"),
    "a constructor by INST": b"(K\x01i" + name("HERE:Eager")[1:],
    "a constructor as a factory": call("collections.defaultdict", name("HERE:Eager")),
    "a constructor as a base": call(
        "copyreg._reconstructor", name("HERE:Eager"), name("HERE:Eager"), value(1)
    ),
    "a constructor as a method": call("pkgutil.resolve_name", holding(split=name("HERE:Eager"))),
    "a constructor as keywords": call(
        "copyreg.__newobj_ex__", name("HERE:Key"), b")", holding(keys=name("HERE:Eager"))
    ),
    "__new__ and __setattr__": new("HERE:Eager") + value((None, {"x": 1})) + b"b",
    "__new__ of a named tuple": name("HERE:Checking") + value((1, 2)) + b"\x81",
    "__setitem__": new("HERE:Eager") + b"NNs",
    "append": new("HERE:Eager") + b"Na",
    "add": new("HERE:Eager") + b"(N\x90",
    "__call__": new("HERE:Eager") + b")R",
    "__hash__": b"}" + new("HERE:Eager") + b"Ns",
    "__hash__ within a key": b"\x8f("
    + new("HERE:Key")
    + b"}"
    + value("name")
    + new("HERE:Eager")
    + b"sb\x90",
    "__setstate__": new("HERE:Restoring") + value({"x": 1}) + b"b",
    "__del__": new("HERE:Finalizing"),
    "_missing_": call(f"{HERE}.Lenient", value(2)),
    "a method that a state puts in place": new("HERE:Plain")
    + b"}"
    + value("extend")
    + name("HERE:Eager")
    + b"sb(Ne",
    "an import": name("this:s"),
    "a lazy attribute": name("lazy_module:anything"),
    "a state for a class": name("HERE:Key") + value((None, {"added": 1})) + b"b",
    "a state for a member": call(f"{HERE}.Phase", value(1)) + value({"added": 1}) + b"b",
    "a state for a function": name("jax.nn:gelu") + value({"added": 1}) + b"b",
}
OPTIONS = [
    {"to": to, "allow": allow, "on_unknown": on_unknown, "like": like}
    for to, allow, on_unknown, like in itertools.product(
        [None, "host", lambda record: None],
        [(), [Plain]],
        ["raise", "stub"],
        [None, [None], [Outer(1)], [{}]],
    )
]


@pytest.mark.parametrize("body", HOSTILE.values(), ids=HOSTILE)
def test_no_option_lets_a_file_run_code(body, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "lazy_module", lazy := types.ModuleType("lazy_module"))
    lazy.__getattr__ = ran
    RAN.clear()
    for write, options in itertools.product([whole, modern], OPTIONS):
        with contextlib.suppress(pickle.UnpicklingError, ValueError):
            jaxcompat.loads(write(b"]" + body + b"a"), **options)
    assert not RAN and not os.listdir() and "this" not in sys.modules
    assert not any(hasattr(target, "added") for target in (Key, Phase.WARMUP, jax.nn.gelu))


def test_a_trusted_file_runs_its_code():
    RAN.clear()
    jaxcompat.loads(modern(HOSTILE["a function"]), weights_only=False)
    assert RAN == [()]


@pytest.mark.parametrize(
    "function",
    [os.system, jnp.load, jnp.save, ran, functools.partial(os.system)],
    ids=lambda function: getattr(function, "__name__", "partial"),
)
def test_a_function_that_does_more_than_compute_is_not_handed_out(function):
    with pytest.raises(pickle.UnpicklingError, match="weights_only=False"):
        jaxcompat.loads(jaxcompat.dumps(Outer(function)))


def test_one_error_lists_every_class_and_the_remedies():
    data = pickle.dumps([Plain(), on_cpu(), Pair(Other(), Restoring()), Forged(Key, "a")], 2)
    with pytest.raises(pickle.UnpicklingError) as caught:
        jaxcompat.loads(data[:-1] + b"cnowhere\nModel\na.")
    expected = [
        "Plain",
        "Other",
        "Restoring (its __setstate__",
        "Key (its constructor",
        "Model (not imported)",
    ]
    expected += ["allow=", "like=", "on_unknown='stub'", "weights_only=False"]
    assert [text for text in expected if text not in str(caught.value)] == []


WRITERS = [jaxcompat.dumps, *(functools.partial(pickle.dumps, protocol=number) for number in (2, 4, 5))]


@pytest.mark.parametrize("write", [*WRITERS, functools.partial(pickle.dumps, protocol=0)])
def test_classes_that_only_hold_data(write):
    state = [
        Pair(1, [Phase.MAIN]),
        Rights.READ | Rights.WRITE,
        {Key("a"): 1, Phase.MAIN: 2},
        Params(w=1),
        Pair,
    ]
    state += [
        Outer(Outer(2)),
        argparse.Namespace(a=1),
        types.SimpleNamespace(a=1),
        collections.Counter("aab"),
    ]
    found = jaxcompat.loads(write(state))
    assert found == state and list(map(type, found)) == list(map(type, state))


@pytest.mark.parametrize("write", WRITERS)
def test_values_of_the_standard_library(write):
    state = [
        pathlib.Path("a/b"),
        datetime.datetime(2022, 2, 2, tzinfo=datetime.timezone.utc),
        datetime.date.min,
    ]
    state += [datetime.timedelta(1, 2), fractions.Fraction(-1, 3), decimal.Decimal("1.10")]
    state += [np.array([None, [1]], object), np.ones(2, [("a", "i2")]), np.ma.array([1, 2], mask=[0, 1])]
    assert repr(jaxcompat.loads(write(state))) == repr(state)


@pytest.mark.parametrize("write", WRITERS)
def test_random_generators_go_on_where_they_were(write):
    kinds = (np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64)
    state = [random.Random(1), np.random.RandomState(2), *(np.random.Generator(kind(3)) for kind in kinds)]
    assert len({generator.random() for generator in state}) == len(state)
    found = jaxcompat.loads(write(state))
    assert [generator.random() for generator in found] == [generator.random() for generator in state]


def test_a_generator_cannot_be_made_to_read_outside_its_state():
    data = pickle.dumps(np.random.RandomState(0), 2)
    with pytest.raises(pickle.UnpicklingError, match="no valid state"):
        jaxcompat.loads(b"M\xff\xff".join(data.rsplit(b"M\x70\x02", 1)))


def test_shared_and_cyclic_objects():
    inner = Outer.Inner(on_cpu())
    outer = Outer([inner, inner])
    for has_cycle in (False, True):
        outer.part += [outer] * has_cycle
        found = jaxcompat.loads(jaxcompat.dumps(outer))
        assert found.part[0] is found.part[1] and np.array_equal(found.part[0].w, GRID)
    assert found.part[2] is found


def test_jax_functions_and_partials_of_them():
    state = [
        jax.nn.gelu,
        functools.partial(jax.nn.gelu, approximate=False),
        jax.tree_util.Partial(jnp.add, 1),
    ]
    found = jaxcompat.loads(jaxcompat.dumps(state))
    assert found[0] is state[0] and [f(jnp.ones(())) for f in found] == [f(jnp.ones(())) for f in state]


@needs_refs
def test_a_ref():
    found = jaxcompat.loads(jaxcompat.dumps(jax.new_ref(jnp.ones(2))))
    assert isinstance(found, jax.Ref) and found[...].tolist() == [1, 1]


def test_records_that_share_a_large_table():
    table = list(range(20_000))
    found = jaxcompat.loads(jaxcompat.dumps([Pair(index, table) for index in range(2000)]))
    assert found[0].right is found[-1].right


class TestChangedClasses:
    def changed(self, monkeypatch, saved, cls):
        data = jaxcompat.dumps(saved)
        monkeypatch.setattr(sys.modules[__name__], cls.__name__, cls)
        cls.__module__ = __name__
        return data

    @pytest.mark.parametrize("load", [pickle.loads, jaxcompat.loads])
    def test_reordered_fields_and_members_keep_their_values(self, monkeypatch, load):
        data = self.changed(monkeypatch, Pair(1, Phase.MAIN), collections.namedtuple("Pair", "right left"))
        self.changed(monkeypatch, None, enum.Enum("Phase", "MAIN WARMUP"))
        assert load(data) == Pair(left=1, right=Phase.MAIN)

    @pytest.mark.skipif(sys.version_info < (3, 10), reason="needs dataclasses with slots")
    def test_a_reordered_dataclass_with_slots(self, monkeypatch):
        make = functools.partial(dataclasses.make_dataclass, "Key", frozen=True, slots=True)
        self.changed(monkeypatch, None, make(["a", "b"]))
        data = self.changed(monkeypatch, Key(a=1, b=2), make(["b", "a"]))
        for options in ({}, {"allow": [Key]}, {"like": Key(0, 0)}):
            assert jaxcompat.loads(data, **options) == Key(a=1, b=2)

    def test_a_renamed_field_does_not_silently_take_its_default(self, monkeypatch):
        data = self.changed(monkeypatch, Key("a"), dataclasses.make_dataclass("Key", [("title", str, "")]))
        with pytest.raises(pickle.UnpicklingError, match=r"Key.*no title, only name.*changed"):
            jaxcompat.loads(data)
