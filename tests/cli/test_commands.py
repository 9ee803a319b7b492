"""check, run, inspect and convert."""

import collections
import dataclasses
import enum
import json
import pickle
import textwrap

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
    ROOT,
    Forged,
    cli,
    forge,
    needs_shardings,
    on_cpu,
    python,
    record_of,
    sharded,
)


def write(path, code):
    path.write_text(textwrap.dedent(code))
    return path


class TestCheck:
    def test_it_passes_and_says_what_did_not_run(self):
        rows = [" ".join(line.split()) for line in cli("check", env={"XLA_FLAGS": ""}).stdout.splitlines()]
        assert {"cpu: 8 x cpu", "pickle: int64 with x64 off wrong ok", "60 generated cases - ok"} <= set(rows)
        assert "tpu: not run (JAX sees none here)" in rows

    def test_a_broken_guarantee_fails_it_also_without_hypothesis(self):
        code = """
            import sys; sys.modules["hypothesis"] = None
            from jaxcompat._jax import era
            era.copy = lambda arrays: arrays
            from jaxcompat.cli import main
            sys.exit(main(["check"]))
        """
        output = python("-c", textwrap.dedent(code), status=1).stdout
        assert "FAILED on cpu: copy: uncommitted" in output and "needs Hypothesis" in output

    def test_an_absent_backend(self):
        assert "Devices present: cpu:0" in cli("check", "--backend", "tpu", status=2).stderr


class TestRun:
    @pytest.mark.parametrize("program", [["tool.py"], ["-m", "tool"]])
    def test_a_program_sees_what_it_sees_under_python(self, tmp_path, program):
        write(
            tmp_path / "tool.py",
            """
            import sys
            print(sys.argv, __name__, sys.path, "jax" in sys.modules, __spec__ and __spec__.name)
            raise KeyError("oops") if "--fail" in sys.argv else SystemExit(7)
        """,
        )
        for arguments, status in ((["--trace", "-m", "x", "--", "-h"], 7), (["--fail"], 1)):
            ours, theirs = (
                run(*program, *arguments, cwd=tmp_path, status=status) for run in (self.run, python)
            )
            assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)

    @staticmethod
    def run(*arguments, **options):
        return cli("run", *arguments, **options)

    def test_spawned_workers_get_the_shim_and_host_copies(self, tmp_path):
        write(tmp_path / "old.py", "def grab(x): return x.copy()")
        script = write(
            tmp_path / "job.py",
            """
            import multiprocessing, jax, old
            def work(x):
                return type(old.grab(x)).__name__, jax.device_put(jax.tree_multimap(abs, x), jax.devices()[3])
            if __name__ == "__main__":
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    name, result = pool.apply(work, (jax.numpy.ones(2),))
                print(name, result.device().id)
        """,
        )
        assert self.run("--host-copies", "old", script).stdout.split() == ["ndarray", "3"]

    def test_the_environments_own_sitecustomize_still_runs(self, tmp_path):
        write(tmp_path / "sitecustomize.py", "print('theirs')")
        script = write(tmp_path / "job.py", "import jaxcompat; print(jaxcompat.is_installed())")
        output = self.run(script, env={"PYTHONPATH": f"{ROOT}:{tmp_path}"}).stdout
        assert output.split()[-2:] == ["theirs", "True"]

    def test_transfers(self, tmp_path):
        script = write(
            tmp_path / "job.py",
            """
            import jax.numpy as jnp
            loss = jnp.ones(()) * 2
            for step in range(100):
                float(loss)
        """,
        )
        rows = [line.split() for line in self.run("--transfers", script).stderr.splitlines()]
        assert ["device-to-host", "100", "400", f"{script}:5"] in rows

    def test_a_trace_under_pytest_lets_lint_decide(self, tmp_path):
        write(
            tmp_path / "helper.py",
            """
            def snapshot(value):
                return value.copy()
            def options(value):
                return value.copy()
        """,
        )
        write(
            tmp_path / "test_it.py",
            """
            import jax, helper
            def test_it():
                for function, value in [("snapshot", jax.numpy.ones(2)), ("options", {})]:
                    getattr(helper, function)(value)
        """,
        )
        self.run("--trace", "trace", "-m", "pytest", "-q", "test_it.py", cwd=tmp_path)
        cli("lint", ".", cwd=tmp_path)
        findings = json.loads(
            cli("lint", "--trace", "trace", "--output-format", "json", cwd=tmp_path, status=1).stdout
        )
        assert [(row["path"], row["line"], row["confidence"]) for row in findings] == [
            ("helper.py", 3, "likely")
        ]

    def test_bad_arguments(self, tmp_path):
        script = write(tmp_path / "job.py", "pass")
        assert "Name a script" in self.run(status=2).stderr
        assert "is not a trace" in self.run("--trace", script, script, status=2).stderr
        assert script.read_text() == "pass"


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
    def test_it_lists_arrays_and_runs_nothing(self, tmp_path, capsys, shim, protocol):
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
        assert "io.open" in rows[-2] and "tests.cli.test_commands.State" in rows[-2]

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
    def test_foreign_objects_come_through_whole(self, tmp_path, shim, protocol):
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
        assert jaxcompat.load(tmp_path / "new")(2) == 2 * GRID.sum()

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
    def test_portable_whatever_the_input_held(self, tmp_path, shim, protocol):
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
