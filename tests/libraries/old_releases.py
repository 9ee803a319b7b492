"""Run a user's job on each unedited old release in releases.tsv, with this interpreter's JAX.

The interpreter needs requirements.txt, and `uv` installs each release on first use. The column `result` has
the numbers that the job printed on the JAX of its time, and `jaxcompat run` must give those, both
when it finds the date itself and with `--as-of`.
"""

import argparse
import csv
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent.resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "old-jax-releases")
OFFLINE = {"JAX_PLATFORMS": "cpu", "MPLBACKEND": "agg", "HF_HUB_OFFLINE": "1", "NO_GCE_CHECK": "true"}


def installed(pin):
    folder = CACHE / sys.implementation.cache_tag / pin.replace("==", "-")
    if not folder.exists():
        with tempfile.NamedTemporaryFile("w") as constraints:
            print("setuptools<70", file=constraints, flush=True)
            options = ["--no-deps", "--target", f"{folder}.new", "--build-constraints", constraints.name]
            subprocess.run(["uv", "pip", "install", "-q", "-p", sys.executable, *options, pin], check=True)
        os.rename(f"{folder}.new", folder)
    return str(folder)


def run(row, mode):
    """The job's error, or None, and the numbers that it printed."""
    under = {"stock": [], "dated": ["-m", "jaxcompat", "run"]}
    under["as-of"] = [*under["dated"], "--as-of", row["jax"]]
    path = os.pathsep.join(map(installed, row["pins"].split()))
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, *under[mode], HERE / "jobs" / f"{row['job']}.py"],
            env={**os.environ, **OFFLINE, "PYTHONPATH": path},
            cwd=scratch,
            capture_output=True,
            text=True,
            timeout=600,
        )
    errors = [line for line in done.stderr.splitlines() if "rror" in line and line[0] != " "] or ["failed"]
    numbers = [
        word for line in done.stdout.splitlines() if line.startswith("RESULT") for word in line.split()[1:]
    ]
    return errors[-1] if done.returncode else None, numbers


def problem(row, mode):
    error, numbers = run(row, mode)
    wanted = row["result"].split()
    pairs = zip(map(float, numbers), map(float, wanted))
    agrees = len(numbers) == len(wanted) and all(math.isclose(*pair, rel_tol=1e-3) for pair in pairs)
    if error is None and mode != "stock" and wanted and not agrees:
        error = f"gives {numbers}, and JAX {row['jax']} gave {wanted}"
    print(f"{row['release']}: {(error or ' '.join(['ok', *numbers]))[:200]}", flush=True)
    return error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["stock", "dated", "as-of"])
    parser.add_argument("releases", nargs="*", help='such as "flax 0.6.11"; by default all')
    options = parser.parse_args()
    with open(HERE / "releases.tsv", newline="") as file:
        rows = {row["release"]: row for row in csv.DictReader(file, delimiter="\t")}
    names = options.releases or [
        name for name, row in rows.items() if options.mode != "as-of" or row["result"]
    ]
    errors = {name: problem(rows[name], options.mode) for name in names}
    print(f"{list(errors.values()).count(None)} of {len(errors)} hold")
    return any(errors.values())


if __name__ == "__main__":
    sys.exit(main())
