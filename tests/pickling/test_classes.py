"""Classes and functions: allowed, stubbed, changed, or saved by name."""

import collections
import copy
import enum
import functools
import pickle
import sys
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from tests.support import GRID, Forged, on_cpu

Pair = collections.namedtuple("Pair", "left right")
Colour = enum.Enum("Colour", "RED")
every_protocol = pytest.mark.parametrize("protocol", [0, 2, 5])
both_writers = pytest.mark.parametrize("dumps", [pickle.dumps, jaxcompat.dumps], ids=["stock", "ours"])


class Model:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Slotted:
    __slots__ = ("weights",)


class Table(dict):
    pass


class Frozen:
    """Wraps a dict, as flax's FrozenDict does."""

    def __init__(self, items):
        self._items = items

    def __reduce__(self):
        return Frozen, (self._items,)


class Fussy:
    def __getstate__(self):
        return 1

    def __setstate__(self, state):
        raise KeyError("version")


@jax.jit
def jitted(x):
    return x + 1


def sample():
    model = Model(name="net", layers=[Model(w=GRID + 1)], colour=Colour.RED)
    model.layers[0].parent = model
    return {
        "model": model,
        "pair": Pair(GRID + 2, 5),
        "table": Table(w=GRID + 3),
        "frozen": Frozen({"w": GRID + 4}),
    }


def stubbed(value, protocol=5):
    return jaxcompat.loads(pickle.dumps(value, protocol), weights_only=True, on_unknown="stub")


class TestAllow:
    @every_protocol
    def test_allowed_classes_are_made(self, protocol):
        allow = [Model, Pair, Table, Frozen, Colour]
        found = jaxcompat.loads(pickle.dumps(sample(), protocol), weights_only=True, allow=allow)
        assert [type(value) for value in found.values()] == allow[:4] and found["model"].colour is Colour.RED
        assert found["model"].layers[0].parent is found["model"] and found["table"]["w"][0, 0] == 3

    def test_a_container_that_only_an_allowed_object_holds(self):
        data = pickle.dumps(functools.partial(max, collections.deque([1, 2])))
        assert jaxcompat.loads(data, weights_only=True, allow=[functools.partial, max])() == 2

    def test_the_refusal_names_the_class_and_both_remedies(self):
        with pytest.raises(pickle.UnpicklingError, match=r"test_classes\.Pair.*allow=.*on_unknown='stub'"):
            jaxcompat.loads(pickle.dumps([Model(), Pair(1, 2)]), weights_only=True, allow=[Model])

    @pytest.mark.parametrize("target", [Model, Colour.RED], ids=["class", "member"])
    def test_a_file_cannot_change_what_it_did_not_make(self, target):
        data = pickle.dumps(target, 2)[:-1] + pickle.dumps((None, {"added": 1}), 2)[2:-1] + b"b."
        with pytest.raises(pickle.UnpicklingError, match="to set the state"):
            jaxcompat.loads(data, weights_only=True, allow=[Model, Colour])
        assert not hasattr(target, "added")

    @pytest.mark.parametrize("allow", [Model, Colour, ["Model"], "Model"])
    def test_it_takes_a_list_of_classes(self, allow):
        with pytest.raises(TypeError, match="allow takes a list"):
            jaxcompat.loads(b"N.", weights_only=True, allow=allow)


class TestStubs:
    @every_protocol
    def test_attributes_and_items_read_as_on_the_object(self, protocol):
        found = stubbed(sample(), protocol)
        model, (left, right) = found["model"], found["pair"]
        assert (model.name, model.stub_name) == ("net", f"{__name__}.Model") and "Model" in repr(model)
        assert (
            model.layers[0].parent is model and left is found["pair"].left and right == found["pair"][-1] == 5
        )
        assert [value[0, 0] for value in (model.layers[0].w, found["table"]["w"], found["frozen"]["w"])] == [
            1,
            3,
            4,
        ]
        assert list(found["frozen"]) == ["w"] and not hasattr(model, "other")

    def test_a_mapping_reads_as_one(self):
        frozen = stubbed(Frozen({"a": 1, "b": 2}))
        assert dict(frozen) == dict(frozen.items()) == {"a": 1, "b": 2} and len(frozen) == 2

    def test_byte_strings_beside_arrays_stay_byte_strings(self):
        raw = bytes(range(256)) * 8
        one, two, others = stubbed(
            [
                np.array([raw], object),
                np.array([raw + b"a", raw + b"b"], object),
                [np.ndarray, 1, 2, raw + b"c"],
            ],
            4,
        )
        assert (one[0], two[1], others[3]) == (raw, raw + b"b", raw + b"c")

    def test_slots(self):
        slotted = Slotted()
        slotted.weights = 3
        assert stubbed(slotted).weights == 3

    def test_a_stub_is_a_pytree(self):
        found = stubbed(sample())
        doubled = jax.tree_util.tree_map(lambda x: x * 2 if isinstance(x, np.ndarray) else x, found)
        arrays = [leaf for leaf in jax.tree_util.tree_leaves(doubled) if isinstance(leaf, np.ndarray)]
        assert (
            sorted(array[0, 0] for array in arrays) == [2, 4, 6, 8]
            and doubled["model"].layers[0].w[0, 0] == 2
        )
        assert jax.tree_util.tree_structure(found) == jax.tree_util.tree_structure(stubbed(sample()))
        assert copy.deepcopy(found)["frozen"]["w"][0, 0] == 4

    @every_protocol
    def test_dumping_stubs_gives_the_real_objects_back(self, protocol):
        found = jaxcompat.loads(jaxcompat.dumps(stubbed(sample(), protocol)), weights_only=False)
        assert [type(value) for value in found.values()] == [Model, Pair, Table, Frozen]
        assert found["model"].layers[0].parent is found["model"] and found["table"]["w"][0, 0] == 3

    @every_protocol
    def test_a_trusted_load_stubs_only_what_is_missing(self, protocol, monkeypatch):
        data = pickle.dumps(sample(), protocol)
        monkeypatch.delattr(sys.modules[__name__], "Model")
        with pytest.raises(pickle.UnpicklingError, match=r"Model.*cannot be imported.*on_unknown='stub'"):
            jaxcompat.loads(data, weights_only=False)
        found = jaxcompat.loads(data, weights_only=False, on_unknown="stub")
        assert type(found["pair"]) is Pair and found["model"].colour is Colour.RED
        assert len(jax.tree_util.tree_leaves(found["model"])) == 3

    def test_no_code_runs(self, tmp_path):
        stub = stubbed(Forged(open, str(tmp_path / "proof"), "w"))
        with pytest.raises(TypeError, match="not imported"):
            stub.stub_class(*stub.stub_args)
        assert not (tmp_path / "proof").exists()

    def test_object_structured_and_masked_arrays(self):
        arrays = [np.array([None, [1]], object), np.ones(2, [("a", "i2", (2,)), ("b", "U1")])]
        *found, masked = stubbed([*arrays, np.ma.array([1, 2], mask=[0, 1])])
        assert repr(found) == repr(arrays) and (masked.data.tolist(), masked.mask.tolist()) == (
            [1, 2],
            [0, 1],
        )


class TestTrueCause:
    @both_writers
    @pytest.mark.parametrize(
        "options", [{}, {"weights_only": False}, {"on_unknown": "stub"}, {"weights_only": True}]
    )
    def test_a_class_that_has_changed_or_raises(self, dumps, options, monkeypatch):
        files = {"Pair": dumps([Model(), Pair(1, 2), Table()]), "Fussy": dumps([Fussy(), Model()])}
        monkeypatch.setattr(
            sys.modules[__name__], "Pair", collections.namedtuple("Pair", "a b c", module=__name__)
        )
        for name, data in files.items():
            with pytest.raises(
                pickle.UnpicklingError, match=rf"{name} from it raised.*may have changed"
            ) as caught:
                jaxcompat.loads(data, allow=[Model, Pair, Table, Fussy], **options)
            assert "damaged" not in str(caught.value) and isinstance(
                caught.value.__cause__, (TypeError, KeyError)
            )

    def test_damage_beside_a_class_is_still_damage(self):
        with pytest.raises(pickle.UnpicklingError, match="damaged"):
            jaxcompat.loads(pickle.dumps([Model(), "text"]).replace(b"text", b"te\xfft"), weights_only=False)

    @pytest.mark.parametrize("value", [lambda: 1, threading.Lock(), type("Local", (), {})()], ids=type)
    def test_what_cannot_be_pickled_is_named_by_its_path(self, value):
        with pytest.raises(pickle.PicklingError, match=r"obj\['opt'\]\[1\]\.rule cannot.*leaves_only=True"):
            jaxcompat.dumps({"w": on_cpu(), "opt": [Model(), Model(rule=value)]})


@pytest.mark.parametrize("function", [jax.nn.relu, jax.nn.gelu, jnp.tanh, jnp.add, jax.lax.rsqrt, jitted])
def test_functions_are_saved_by_name(function):
    data = jaxcompat.dumps(function)
    assert pickle.loads(data) is function is jaxcompat.loads(data, weights_only=False) and b"_src" not in data
    assert function is jitted or jaxcompat.loads(data) is function
    assert jaxcompat.loads(data, weights_only=True, allow=[function]) is function


@both_writers
def test_a_to_function_sees_paths_through_classes(dumps):
    seen = []
    with jaxcompat.install():
        data = dumps([Model(w=on_cpu()), Pair(GRID, on_cpu()), Frozen({"b": on_cpu()})])
    jaxcompat.loads(data, to=lambda record: seen.append(record.path), allow=[Model, Frozen])
    assert seen == ["[0].w", "[1].right", "[2]['b']"]
