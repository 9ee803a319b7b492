"""check and run."""

import json
import textwrap

import pytest

from tests.support import (
    ROOT,
    cli,
    python,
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

    def test_spawned_workers_get_exact_copies_and_host_copies(self, tmp_path):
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
