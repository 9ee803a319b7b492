"""inspect and convert."""

import collections
import dataclasses
import enum
import gzip
import json
import pickle

import jax.numpy as jnp
import numpy as np
import pytest

import jaxcompat
from jaxcompat import testing
from jaxcompat.cli import main
from tests.support import (
    CPUS,
    DATA,
    GRID,
    Forged,
    forge,
    needs_shardings,
    on_cpu,
    record_of,
    sharded,
)


@dataclasses.dataclass
class State:
    params: dict
    colour: object = None


class Colour(enum.Enum):
    RED = 1


Pair = collections.namedtuple("Pair", "left right")


class OnlyNumPy(pickle.Unpickler):
    """Finds only what NumPy 1 and 2 both have."""

    def find_class(self, module, name):
        assert module in ("builtins", "_operator") or (module, name) in {
            ("numpy", n) for n in ("ndarray", "dtype", "float16")
        }
        return super().find_class(module, name)


class TestInspect:
    def rows(self, path, capsys):
        assert main(["inspect", str(path)]) == 0
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    @pytest.mark.parametrize("protocol", [0, 2, 5])
    def test_it_lists_arrays_and_runs_nothing(self, tmp_path, capsys, exact_copies, protocol):
        weights = on_cpu(index=2)
        value = [State({"w": weights, "again": weights}), GRID[0], Forged(open, str(tmp_path / "proof"), "w")]
        (tmp_path / "state").write_bytes(pickle.dumps(value, protocol))
        rows = self.rows(tmp_path / "state", capsys)
        assert {
            "obj[0].params['w'] (8, 8) float32 256 B cpu:2",
            "obj[0].params['again'] (8, 8) float32 256 B the same object as obj[0].params['w']",
            "obj[1] (8,) float32 32 B host (NumPy)",
        } <= set(rows)
        assert rows[-1] == "2 arrays, 288 B" and not (tmp_path / "proof").exists()
        assert "io.open" in rows[-2] and "tests.cli.test_files.State" in rows[-2]

    @needs_shardings
    def test_placement(self, tmp_path, capsys):
        jaxcompat.dump(sharded(mesh_shape=(2,)), tmp_path / "state.gz")
        assert (
            self.rows(tmp_path / "state.gz", capsys)[1]
            == "obj (8, 8) float32 256 B cpu:0, cpu:1 mesh(x=2) P('x')"
        )

    def test_json(self, tmp_path, capsys):
        weights = on_cpu(index=2)
        jaxcompat.dump(
            [State({"w": weights, "\x1b": weights}), Pair(GRID[0], Colour.RED)], tmp_path / "state"
        )
        assert main(["inspect", "--output-format", "json", str(tmp_path / "state")]) == 0
        found = json.loads(capsys.readouterr().out)
        entry = {
            "path": "[0].params['w']",
            "shape": [8, 8],
            "dtype": "float32",
            "nbytes": 256,
            "placement": "cpu:2",
        }
        assert found["arrays"][:2] == [
            entry,
            {**entry, "path": "[0].params['\\x1b']", "same_as": entry["path"]},
        ]
        assert (found["arrays"][2]["path"], found["nbytes"]) == ("[1].left", 288)
        assert {f"{__name__}.{name}" for name in ("Colour", "Pair", "State")} <= set(found["classes"])

    def test_a_damaged_file(self, tmp_path, capsys):
        (tmp_path / "state").write_bytes(jaxcompat.dumps(on_cpu())[:-30])
        assert main(["inspect", str(tmp_path / "state")]) == 2 and "truncated" in capsys.readouterr().err


class TestConvert:
    @pytest.mark.parametrize("protocol", [0, 2, 5])
    def test_foreign_objects_come_through_whole(self, tmp_path, exact_copies, protocol):
        state = State({"w": on_cpu(index=2)}, Colour.RED)
        state.params["owner"] = state
        others = [
            Pair(1, 2),
            collections.defaultdict(list, a=[1]),
            collections.Counter("ab"),
            {Colour.RED},
            range(3),
            np.float32,
        ]
        arrays = [np.array([None, "a"]), np.zeros(2, [("a", "i2")]), np.ma.array([1, 2], mask=[0, 1])]
        (tmp_path / "old").write_bytes(pickle.dumps((state, others, arrays, CPUS[1]), protocol))
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new.gz")]) == 0
        found, found_others, found_arrays, device = jaxcompat.load(tmp_path / "new.gz")
        testing.assert_same(found.params["w"], state.params["w"])
        assert found.params["owner"] is found and found.colour is Colour.RED
        assert found_others == others and repr(found_arrays) == repr(arrays) and device == CPUS[1]

    def test_functions_that_cloudpickle_wrote(self, tmp_path):
        cloudpickle = pytest.importorskip("cloudpickle")
        scale = on_cpu()
        (tmp_path / "old").write_bytes(cloudpickle.dumps(lambda x: np.sum(x * scale)))
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        assert jaxcompat.load(tmp_path / "new", weights_only=False)(2) == 2 * GRID.sum()

    def test_placement_survives_a_machine_that_lacks_the_devices(self, tmp_path):
        fields, payloads = record_of(on_cpu())
        fields["placement"]["platform"] = "tpu"
        (tmp_path / "old").write_bytes(pickle.dumps(forge(fields, payloads)))
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        with pytest.warns(jaxcompat.PlacementWarning, match="tpu:0"):
            jaxcompat.load(tmp_path / "new")

    def test_portable(self, tmp_path):
        assert (
            main(
                [
                    "convert",
                    str(DATA / "stock_pickles/jax-0.4.13-int64.pkl"),
                    str(tmp_path / "new"),
                    "--portable",
                ]
            )
            == 0
        )
        data = (tmp_path / "new").read_bytes()
        assert b"jax" not in data and pickle.loads(data).tolist() == [2**40 + 5, -1]

    @pytest.mark.parametrize("protocol", [2, 5])
    def test_portable_whatever_the_input_held(self, tmp_path, exact_copies, protocol):
        halves = on_cpu(GRID.astype(jnp.bfloat16))
        arrays = [np.array([None, "a"]), np.ones(2, [("a", "i2")]), np.array(["ab"]), np.array([1], "M8[s]")]
        scalars = [np.True_, np.str_("a"), np.datetime64(1, "s"), np.float16(2)]
        classes = [State({"w": halves}), Pair(1, 2), {Colour.RED: State}, jnp.float32, CPUS[1]]
        (tmp_path / "old").write_bytes(pickle.dumps([arrays, scalars, classes], protocol))
        assert main(["convert", "--portable", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        with open(tmp_path / "new", "rb") as file:
            *found, (state, pair, keyed, kind, device) = OnlyNumPy(file).load()
        assert repr(found) == repr([arrays, scalars]) and np.array_equal(state["params"]["w"], GRID)
        assert state["__class__"] == f"{__name__}.State" and list(keyed.values()) == [state["__class__"]]
        assert (pair, kind, device["type"]) == ((1, 2), "float32", "device")

    @pytest.mark.parametrize("protocol", [4, 5])
    def test_numpy_arrays_and_attributes_stay_as_they_were(self, tmp_path, protocol):
        table = collections.OrderedDict(a=np.zeros(0), b=np.zeros((0, 3)), c=np.ones(3), d=np.ones(999))
        table.version = 2
        (tmp_path / "old").write_bytes(pickle.dumps(table, protocol))
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        found = pickle.loads((tmp_path / "new").read_bytes())
        assert repr(found) == repr(table) and found.version == 2
        assert all(array.flags.writeable for array in found.values())

    def test_it_never_harms_its_input_or_an_earlier_output(self, tmp_path):
        old, link, bad = tmp_path / "old", tmp_path / "link", tmp_path / "bad"
        old.write_bytes(pickle.dumps(7)), link.symlink_to(old), bad.write_bytes(b"")
        for arguments in ((old, old), (old, link), (bad, old)):
            assert main(["convert", *map(str, arguments)]) == 2
        assert old.read_bytes() == pickle.dumps(7)

    def test_it_replaces_a_file_only_when_told_to(self, tmp_path, capsys):
        first, second = tmp_path / "ckpt1", tmp_path / "ckpt2"
        jaxcompat.dump(1, first), jaxcompat.dump(2, second)
        assert main(["convert", str(first), str(second)]) == 2 and "--force" in capsys.readouterr().err
        assert jaxcompat.load(second) == 2
        assert main(["convert", "--force", str(first), str(second)]) == 0 and jaxcompat.load(second) == 1

    @pytest.mark.parametrize("pack", [bytes, gzip.compress])
    def test_every_pickle_of_a_file(self, tmp_path, capsys, pack):
        values = [{"host": np.ones(999)}, "between", np.arange(3)]
        data = pickle.dumps(values[0]) + jaxcompat.dumps(values[1]) + pickle.dumps(values[2], 2)
        (tmp_path / "old").write_bytes(pack(data))
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        with open(tmp_path / "new", "rb") as file:
            assert repr([jaxcompat.load(file) for _ in values]) == repr(values) and not file.read()
        assert main(["inspect", str(tmp_path / "old")]) == 0
        assert "2 arrays in 3 pickles" in capsys.readouterr().out

    def test_bytes_after_the_last_pickle_are_not_dropped(self, tmp_path, capsys):
        (tmp_path / "old").write_bytes(pickle.dumps(1) + b"\xff raw data")
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 2
        assert "follows pickle 1" in capsys.readouterr().err and not (tmp_path / "new").exists()

    def test_labels_survive(self, tmp_path):
        jaxcompat.dump([Pair(Colour.RED, (1,))], tmp_path / "old", leaves_only=True)
        assert main(["convert", str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        assert jaxcompat.load(tmp_path / "new", like=[]) == [Pair(Colour.RED, (1,))]


def test_array_data_in_an_unknown_form_is_reported(tmp_path, capsys):
    old, new = str(tmp_path / "old"), str(tmp_path / "new")
    (tmp_path / "old").write_bytes(pickle.dumps(Forged(State, GRID.dtype, GRID.tobytes())))
    assert main(["inspect", old]) == 0 and "does not know" in capsys.readouterr().out
    assert main(["convert", "--portable", old, new]) == 2 and "State" in capsys.readouterr().err
    assert main(["convert", old, new]) == 0 and "does not know" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="does not know.*State"):
        jaxcompat.load(old, on_unknown="stub")


def test_a_numpy_archive(tmp_path, capsys):
    np.savez(tmp_path / "old.npz", params={"w": on_cpu()}, step=5)
    assert main(["inspect", str(tmp_path / "old.npz")]) == 0 and "['params']['w']" in capsys.readouterr().out
    assert main(["convert", str(tmp_path / "old.npz"), str(tmp_path / "new")]) == 0
    found = jaxcompat.load(tmp_path / "new")
    assert np.array_equal(found["params"]["w"], GRID) and found["step"] == 5
