"""Check jaxcompat on this machine's accelerator, and print a report for docs/support.md.

It works offline from a checkout, with JAX, pytest and Hypothesis installed, and torch for torch's routes.
It ends within eight minutes. Exit status: 0 if all that ran held, 1 if a part failed or ran out of time,
and 2 if the check could not start.
"""

from __future__ import annotations

import argparse
import datetime
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from importlib import metadata, util
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
BACKENDS = ("cpu", "gpu", "tpu")
# The seconds from the start by which each part must end. What one leaves over goes to the next.
DEADLINES = {"machine": 60, "contract": 110, "cuda": 190, "torch": 230, "properties": 380, "benchmarks": 450}
SECONDS_TO_STOP = 10
MOST_FAILURES_NAMED = 10
PROPERTY_TESTS = [f"tests/{name}" for name in ("install", "arrays", "jax", "pickling", "observe", "testing")]
BENCHMARKS = [
    *("tree-*", "sharded-dump", "sharded-load", "array-copy", "array-dump", "array-load"),
    *("to-host", "to-device", "to-torch", "from-torch", "donate-stock", "donate-installed"),
]

# JAX runs in child processes alone, one at a time: the first to open a TPU keeps it locked.
DESCRIBE_MACHINE = """
import json, jax, jaxcompat
device = jax.local_devices()[0]
print(json.dumps({
    "backend": device.platform,
    "count": jax.local_device_count(),
    "kind": device.device_kind,
    "runtime": " ".join(device.client.platform_version.split()),
    "jax": jax.__version__,
    "jaxcompat": jaxcompat.__version__,
}))
"""
CHECK_CONTRACT = """
import sys, jaxcompat.cli
sys.exit(jaxcompat.cli.main(["check", "--backend", sys.argv[1]]))
"""


class Machine(NamedTuple):
    backend: str
    count: int
    kind: str
    runtime: str
    jax: str
    jaxcompat: str


class Finished(NamedTuple):
    # None if the process was stopped at its deadline.
    status: int | None
    output: str


class Result(NamedTuple):
    summary: str
    is_failure: bool = False
    notes: Sequence[str] = ()


class Runner:
    """Runs the parts in child processes, each with a deadline and a log of its own."""

    def __init__(self, logs: Path, simulate: str | None = None) -> None:
        self.logs, self.simulate = logs, simulate
        self._start = time.monotonic()

    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def python(self, part: str, *arguments: str) -> Finished:
        print(f"{self.elapsed():4.0f} s  {part}", file=sys.stderr, flush=True)
        output, errors = self.logs / f"{part}.out", self.logs / f"{part}.err"
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            process = subprocess.Popen(
                [sys.executable, *arguments], cwd=ROOT, env=_environment(), stdout=stdout, stderr=stderr
            )
            status = _wait(process, DEADLINES[part] - self.elapsed())
        return Finished(status, output.read_text(errors="replace"))

    def code(self, part: str, code: str, *arguments: str) -> Finished:
        if self.simulate:
            code = f"from tests.simulated_accelerator import start\nstart({self.simulate!r})\n{code}"
        return self.python(part, "-c", code, *arguments)

    def pytest(self, part: str, *arguments: str) -> Result:
        record = self.logs / f"{part}.xml"
        options = ["-v", "-p", "no:cacheprovider", f"--junitxml={record}"]
        options += [f"--simulate={self.simulate}"] if self.simulate else []
        status, _ = self.python(part, "-m", "pytest", *options, *arguments)
        tests = list(ElementTree.parse(record).iter("testcase")) if record.exists() else []
        return self._summarise(status, [test for test in tests if test.get("name")])

    def _summarise(self, status: int | None, tests: list[ElementTree.Element]) -> Result:
        failed = [
            test for test in tests if test.find("failure") is not None or test.find("error") is not None
        ]
        skips = [skip.get("message", "") for test in tests for skip in test.iter("skipped")]
        held = len(tests) - len(failed) - len(skips)
        notes = [f"`{test.get('classname')}.{test.get('name')}` failed." for test in failed]
        notes = notes[:MOST_FAILURES_NAMED]
        notes += [f"{count} skipped: {reason}." for reason, count in Counter(skips).items()]
        if failed or status != 0:
            return self.verdict(status, f"{len(failed)} of {len(failed) + held} tests failed", notes)
        return self.verdict(0, f"{held} run", notes) if held else Result("not run", notes=notes)

    def verdict(self, status: int | None, detail: str = "", notes: Sequence[str] = ()) -> Result:
        """What an exit status means. A simulated run is never called a pass."""
        words = {0: "no failure" if self.simulate else "pass", 1: "FAILED", None: "STOPPED at its deadline"}
        summary = words.get(status, f"FAILED with exit status {status}") + (f" ({detail})" if detail else "")
        return Result(f"simulated: {summary}" if self.simulate else summary, status != 0, notes)


def _environment() -> dict[str, str]:
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    platforms = environment.get("JAX_PLATFORMS")
    if platforms and "cpu" not in platforms.split(","):
        # The tests move arrays between the accelerator and the CPU.
        environment["JAX_PLATFORMS"] = f"{platforms},cpu"
    return environment


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)  # pytest then records the tests that have ended
    try:
        process.wait(SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    return None


def check_contract(runner: Runner, backend: str) -> Result:
    status, output = runner.code("contract", CHECK_CONTRACT, backend)
    failures = [line.replace("`", "'")[:200] for line in output.splitlines() if line.startswith("FAILED")]
    return runner.verdict(status, notes=[f"`{line}`" for line in failures[:MOST_FAILURES_NAMED]])


def check_torch(runner: Runner, part: str, *arguments: str) -> Result:
    return runner.pytest(part, *arguments) if util.find_spec("torch") else Result("not run: no torch")


def run_benchmarks(runner: Runner) -> tuple[Result, list[str]]:
    """The result, and the lines of the tables."""
    if runner.simulate:
        return Result("not run: a simulated device has no speed of its own"), []
    status, output = runner.python("benchmarks", "-m", "benchmarks", "--seconds", "0.5", *BENCHMARKS)
    tables = output.partition("\n### ")[2].replace("\n### ", "\n#### ")
    result = Result("see below") if status == 0 else runner.verdict(status)
    return result, ["", f"#### {tables}".rstrip()] if tables else []


def describe(machine: Machine, runner: Runner) -> list[str]:
    """The report's heading and first paragraph."""
    name = machine.backend.upper()
    if runner.simulate:
        title, devices = f"Simulated {name}", "CPU devices play it, so this says nothing about hardware."
    else:
        title = name if machine.backend == "cpu" else f"{name}: {machine.kind}"
        devices = f"JAX sees {machine.count} x `{machine.kind}`, with the runtime `{machine.runtime}`."
    torch = f"torch {metadata.version('torch')}" if util.find_spec("torch") else "no torch"
    absent = [other.upper() for other in ("gpu", "tpu") if runner.simulate or other != machine.backend]
    return [
        f"### {title}",
        "",
        f"Run on {datetime.date.today()} in {runner.elapsed():.0f} s, on {platform.system()} with "
        f"{os.cpu_count()} {platform.machine()} cores. {devices}",
        f"The versions are jaxcompat {machine.jaxcompat}, JAX {machine.jax}, "
        f"jaxlib {metadata.version('jaxlib')}, {torch} and Python {platform.python_version()}.",
        f"{' and '.join(absent)} hardware: not run.",
    ]


def tabulate(results: dict[str, Result]) -> list[str]:
    rows = [f"| {part} | {result.summary} |" for part, result in results.items()]
    notes = [f"- {part}: {note}" for part, result in results.items() for note in result.notes]
    return ["", "| Part | Result |", "|---|---|", *rows, *(["", *notes] if notes else [])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=BACKENDS, help="fail unless this is JAX's default backend")
    parser.add_argument("--simulate", metavar="gpu:COUNT", help="let CPU devices play a gpu or a tpu")
    arguments = parser.parse_args()
    if missing := [name for name in ("jax", "pytest", "hypothesis") if not util.find_spec(name)]:
        parser.error(f"this Python lacks {', '.join(missing)}. Install what is missing, and run this again.")
    # A shell's background job ignores SIGINT, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    runner = Runner(Path(tempfile.mkdtemp(prefix="jaxcompat-hardware-")), arguments.simulate)
    print(f"The logs are in {runner.logs}", file=sys.stderr)

    status, output = runner.code("machine", DESCRIBE_MACHINE)
    if status != 0:
        parser.error(f"JAX did not start:\n{(runner.logs / 'machine.err').read_text(errors='replace')}")
    machine = Machine(**json.loads(output.splitlines()[-1]))
    backend = machine.backend
    if arguments.backend not in (None, backend):
        parser.error(
            f"JAX's default backend is {backend}, not {arguments.backend}. "
            "Check JAX_PLATFORMS, and that JAX is installed with support for that hardware."
        )

    cuda_tests, on_backend = "tests/torch/test_cuda.py", f"--backend={backend}"
    results = {
        "The contract (`jaxcompat check`)": check_contract(runner, backend),
        "torch's CUDA routes": check_torch(runner, "cuda", cuda_tests),
        "torch's other tests": check_torch(
            runner, "torch", on_backend, "tests/torch", "--ignore", cuda_tests
        ),
        "Property tests": runner.pytest("properties", on_backend, "-k", backend, *PROPERTY_TESTS),
    }
    results["Benchmarks"], tables = run_benchmarks(runner)
    print(file=sys.stderr, flush=True)
    print(*describe(machine, runner), *tabulate(results), *tables, sep="\n")
    return int(any(result.is_failure for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
