"""`jaxcompat env` beside uv installing the same list, with warm caches: `python -m benchmarks.env`."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jaxcompat._env import uv

EXAMPLE = Path(__file__).parent.parent / "examples" / "spirals-2022"


def seconds(*commands: list[object], **variables: object) -> float:
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    start = time.perf_counter()
    for command in commands:
        subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", type=Path, default=EXAMPLE)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        venv, listed, cache = (Path(scratch, name) for name in ("venv", "list.txt", "cache"))
        env = [sys.executable, "-m", "jaxcompat", "env", options.project, "--venv", venv]
        seconds(env, JAXCOMPAT_CACHE=cache)
        plan = json.loads((venv / "jaxcompat.json").read_text())["plan"]
        lines = [f"{each['name']}=={each['version']}" for each in plan if each["version"]]
        listed.write_text("\n".join([*lines, *map(str, cache.glob("env/*/*.whl"))]))
        by_hand = (
            [uv.executable(), "venv", "--python", sys.executable, venv],
            [uv.executable(), "pip", "install", "--python", venv, "--no-deps", "-r", listed],
        )
        contenders = {
            "`uv venv` and `uv pip install --no-deps`": lambda: seconds(*by_hand),
            "`jaxcompat env`, with the caches of both": lambda: seconds(env, JAXCOMPAT_CACHE=cache),
            "`jaxcompat env`, with uv's cache only: it also resolves, and imports the result": lambda: (
                seconds(env, JAXCOMPAT_CACHE=tempfile.mkdtemp(dir=scratch))
            ),
        }
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(options.rounds):
            for name, measure in contenders.items():
                shutil.rmtree(venv)
                times[name].append(measure())
    medians = {name: statistics.median(each) for name, each in times.items()}
    print(f"A new environment of {len(lines) + 1} packages, median of {options.rounds} rounds.\n")
    print("| Made by | Seconds | Multiple |\n|---|---|---|")
    for name, median in medians.items():
        print(f"| {name} | {median:.2f} | {median / next(iter(medians.values())):.2f} |")


if __name__ == "__main__":
    main()
