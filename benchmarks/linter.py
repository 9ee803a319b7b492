"""The linter's accuracy and speed on real releases: python -m benchmarks.linter FOLDER_FOR_DOWNLOADS."""

from __future__ import annotations

import ast
import compileall
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import pyflakes

import jaxcompat

# Lines that break, or that their maintainers changed, because .copy() stopped giving NumPy.
REAL_SITES = {
    "trax==1.4.1": [f"trax/rl/training.py:{line}" for line in (395, 765, 1113)]
    + ["trax/rl/actor_critic_joint.py:194"],
    "numpyro==0.9.1": ["numpyro/infer/mcmc.py:194"],
}
# No .copy() in these needs a fix (model-labelled).
HARMLESS = (
    "flax==0.12.8",
    "optax==0.2.9",
    "brax==0.14.2",
    "equinox==0.13.2",
    "numpyro==0.19.0",
    "jaxopt==0.8.5",
)
LINT = [sys.executable, "-m", "jaxcompat", "lint"]


def download(release: str, cache: Path) -> Path:
    folder = cache / release.replace("==", "-")
    if not folder.exists():
        options = ["-qq", "--no-deps", "--no-compile", "--ignore-requires-python", "--target", str(folder)]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, release], check=True)
    return folder


def flagged(folder: Path, confidence: str) -> set[str]:
    options = ["--select", "JC1", "--min-confidence", confidence, "--output-format", "json"]
    output = subprocess.run([*LINT, *options, "."], cwd=folder, stdout=subprocess.PIPE).stdout
    return {f"{row['path']}:{row['line']}" for row in json.loads(output)}


def copy_calls(folder: Path) -> int:
    nodes = (node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    return sum(isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "copy" for node in nodes)


def measure(command: list[str]) -> tuple[float, int]:
    """Wall seconds and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{' '.join(command)} did not do its job")
    return time.perf_counter() - start, usage.ru_maxrss


def accuracy(cache: Path) -> None:
    harmless = [download(release, cache) for release in HARMLESS]
    real = {download(release, cache): set(sites) for release, sites in REAL_SITES.items()}
    for confidence in ("likely", "possible"):
        found = sum(len(sites & flagged(folder, confidence)) for folder, sites in real.items())
        alarms = sorted(site for folder in harmless for site in flagged(folder, confidence))
        print(f"{confidence}: {found} of {sum(map(len, real.values()))} real sites,", end=" ")
        print(f"{len(alarms)} false alarms in {sum(map(copy_calls, harmless))} harmless calls", *alarms)


def speed(cache: Path) -> None:
    trax = download("trax==1.4.1", cache) / "trax"
    for package in (jaxcompat, pyflakes):
        compileall.compile_dir(package.__path__[0], quiet=2)  # as pip does when it installs
    runs = [
        (measure([*LINT, str(trax)]), measure([sys.executable, "-m", "pyflakes", str(trax)]))
        for _ in range(11)
    ]
    seconds, memory = (statistics.median(ours[field] for ours, _ in runs) for field in (0, 1))
    ratio = statistics.median(ours[0] / theirs[0] for ours, theirs in runs)
    print(f"trax: {ratio:.2f} of pyflakes' time ({seconds:.2f} s)")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(10):
            shutil.copytree(trax, Path(folder, str(number), "trax"))
        longer, larger = min(measure([*LINT, folder]) for _ in range(3))
    print(f"ten copies of it: {longer / seconds:.1f} times the time, {larger / memory:.1f} times the memory")


def robustness() -> None:
    jax = importlib.util.find_spec("jax")
    assert jax is not None and jax.origin is not None
    for name, folder in (
        ("the standard library", sysconfig.get_path("stdlib")),
        ("JAX", os.path.dirname(jax.origin)),
    ):
        result = subprocess.run([*LINT, folder], capture_output=True, text=True)
        if "Traceback" in result.stderr:
            sys.exit(result.stderr)
        print(f"{name}: {result.stdout.splitlines()[-1]} {len(result.stderr.splitlines())} unparsable.")


if __name__ == "__main__":
    accuracy(Path(sys.argv[1]).resolve())
    speed(Path(sys.argv[1]).resolve())
    robustness()
