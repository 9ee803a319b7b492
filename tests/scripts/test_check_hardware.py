"""What the hardware report says of real pytest runs. It must never call a pass what was not one."""

import pytest

from scripts import check_hardware
from scripts.check_hardware import Machine, Runner
from tests.support import ROOT, python

PASSES = "def test_passes(): pass"
SKIPS = "def test_skips(): __import__('pytest').skip('gpu not run: none here')"


def run_tests(folder, *sources):
    (folder / "test_sample.py").write_text("\n".join(sources))
    return Runner(folder).pytest("properties", str(folder / "test_sample.py"))


def test_a_pass_names_what_was_skipped(tmp_path):
    assert run_tests(tmp_path, PASSES, SKIPS) == (
        "pass (1 run)",
        False,
        ["1 skipped: gpu not run: none here."],
    )


def test_skips_alone_are_no_pass(tmp_path):
    assert run_tests(tmp_path, SKIPS)[:2] == ("not run", False)


def test_a_failure_is_named(tmp_path):
    result = run_tests(tmp_path, PASSES, "def test_fails(): assert 0")
    assert result[:2] == ("FAILED (1 of 2 tests failed)", True) and "test_fails" in result.notes[0]


@pytest.mark.parametrize("source", ["def test_dies(): __import__('os')._exit(9)", "import nowhere", ""])
def test_a_run_that_breaks_down_is_a_failure(tmp_path, source):
    result = run_tests(tmp_path, source)
    assert result.is_failure and result.summary.startswith("FAILED with exit status")


def test_a_part_that_will_not_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setitem(check_hardware.DEADLINES, "contract", 0.5)
    monkeypatch.setattr(check_hardware, "SECONDS_TO_STOP", 0.1)
    runner = Runner(tmp_path)
    code = "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(60)"
    assert runner.verdict(runner.code("contract", code).status)[:2] == ("STOPPED at its deadline", True)


def test_the_deadlines_keep_to_eight_minutes():
    assert max(check_hardware.DEADLINES.values()) + check_hardware.SECONDS_TO_STOP < 8 * 60


def test_the_tests_and_benchmarks_that_it_names_exist():
    assert all((ROOT / folder).is_dir() for folder in check_hardware.PROPERTY_TESTS)
    assert "tree-copy" in python("-m", "benchmarks", "--list", *check_hardware.BENCHMARKS, cwd=ROOT).stdout


def test_a_simulation_is_never_a_pass(tmp_path):
    runner = Runner(tmp_path, simulate="gpu:4")
    assert runner.verdict(0).summary == "simulated: no failure"
    assert check_hardware.run_benchmarks(runner)[0].summary.startswith("not run")
    lines = check_hardware.describe(Machine("gpu", 4, "cpu", "cpu", "0.10.2", "0.2.0"), runner)
    assert lines[0] == "### Simulated GPU" and lines[-1] == "GPU and TPU hardware: not run."
