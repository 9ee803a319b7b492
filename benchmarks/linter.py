"""The linter's accuracy and speed on real releases, judged by the JAX that is installed.

python -m benchmarks.linter FOLDER_FOR_DOWNLOADS [names] [copies] [sites] [speed] [robustness] [tags]
"""

from __future__ import annotations

import ast
import compileall
import importlib.util
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import pyflakes

import jaxcompat

OLD = (
    *("blackjax==0.3.0", "coax==0.1.9", "dm-pix==0.3.0", "elegy==0.8.4", "evojax==0.2.0", "fedjax==0.0.8"),
    *("jax-cfd==0.1.0", "jax-md==0.1.20", "jraph==0.0.2.dev0", "netket==3.3.2", "neural-tangents==0.4.0"),
    "ott-jax==0.2.2",
)
CURRENT = (
    *(
        "blackjax==1.7.1",
        "desc-opt==0.17.4",
        "dynamax==1.0.3",
        "exojax==2.6.0",
        "gpjax==1.3.0",
        "jaxley==0.14.1",
    ),
    *("keras==3.16.0", "mujoco-mjx==4.2.0", "netket==3.23.0", "ott-jax==0.6.0", "pennylane==0.45.1"),
    "scico==0.0.7",
)
# The commits in which maintainers changed their calls of .copy(), because it had stopped giving NumPy.
MIGRATIONS = {
    "lanl/scico": "e3219202",
    "pyro-ppl/numpyro": "6d82a6be",
    "SSAGESLabs/PySAGES": "445ad1c",
    "fehiepsi/rethinking-numpyro": "b6fa36d",
}
# Libraries that are linted and fixed at each of their tags, to look for crashes.
TAGGED = (
    *(f"google/{name}" for name in ("jaxopt", "neural-tangents", "objax")),
    *(f"google-deepmind/{name}" for name in ("chex", "dm-haiku", "optax")),
    *(f"patrick-kidger/{name}" for name in ("diffrax", "equinox")),
)
LINT = [sys.executable, "-m", "jaxcompat", "lint"]


def download(release: str, cache: Path) -> Path:
    folder = cache / release.replace("==", "-")
    if not folder.exists():
        options = ["-qq", "--no-deps", "--no-compile", "--ignore-requires-python", "--target", str(folder)]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, release], check=True)
    return folder


def findings(folder: Path, *options: str) -> list[dict]:
    done = subprocess.run([*LINT, *options, "--output-format", "json", "."], cwd=folder, capture_output=True)
    return json.loads(done.stdout)


def names(cache: Path) -> None:
    from benchmarks import linter_oracle  # it imports JAX

    reported = total = wrong = claims = 0
    for release in (*OLD, *CURRENT):
        folder = download(release, cache)
        rows = [row for row in findings(folder, "--select", "JC301,JC305,JC306") if row["cell"] is None]
        uses = list(linter_oracle.unresolved(folder))
        for use in uses:
            is_found = any(row["path"] == use.path and row["line"] in use.lines for row in rows)
            if is_found or not use.may_be_guarded:
                reported, total = reported + is_found, total + 1
            if not is_found:
                print(
                    "  guarded?" if use.may_be_guarded else "  missed",
                    release,
                    use.path,
                    use.lines[0],
                    use.name,
                )
        for row in rows:
            # The linter also follows the project's own re-exports, so ask about what it names.
            named = re.search(r"jax[\w.]*\w(\(\w+=\))?", row["message"])[0]
            is_true = any(row["path"] == use.path and row["line"] in use.lines for use in uses)
            if not is_true and linter_oracle.resolves(named):
                wrong += 1
                print("  resolves", release, row["path"], row["line"], row["message"])
        claims += len(rows)
    print(f"names: {reported} of {total} unresolved uses are reported; {wrong} of {claims} findings resolve")


def copies(cache: Path) -> None:
    """Each finding has to be read to see whether it is true."""
    calls = found = 0
    for release in CURRENT:
        folder = download(release, cache)
        nodes = (node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
        callees = (node.func for node in nodes if isinstance(node, ast.Call))
        calls += sum(
            getattr(each, "attr", getattr(each, "id", "")) in ("copy", "deepcopy") for each in callees
        )
        for row in findings(folder, "--select", "JC1,JC2"):
            found += 1
            print(" ", release, row["path"], row["line"], row["code"], row["message"])
    print(f"copies: {found} findings in {calls} copy calls of current code")


def _changed_copies(git: list[str], commit: str) -> list[tuple[str, str]]:
    """The file and the text of each line with a call of .copy() that a commit took away."""
    found, path = [], ""
    for line in subprocess.check_output([*git, "show", "-U0", commit], text=True).splitlines():
        if line.startswith("--- "):
            path = line[6:]
        elif line.startswith("-") and ".copy()" in line.partition("#")[0] and "`" not in line:
            is_cell = path.endswith(".ipynb")
            found.append((path, (json.loads(line[1:].rstrip(",")) if is_cell else line[1:]).strip()))
    return found


def _text_of(folder: Path, row: dict) -> str:
    text = (folder / row["path"]).read_text()
    if row["cell"] is not None:
        text = "".join(json.loads(text)["cells"][row["cell"] - 1]["source"])
    return text.splitlines()[row["line"] - 1].strip()


def _clone(repository: str, cache: Path) -> list[str]:
    """The git command for a repository, which is cloned on first use."""
    clone = cache / repository.replace("/", "+")
    if not clone.exists():
        subprocess.run(
            ["git", "clone", "-q", "--bare", f"https://github.com/{repository}", clone], check=True
        )
    return ["git", "-C", str(clone)]


def _export(git: list[str], what: list[str], folder: Path | str) -> None:
    subprocess.run(
        ["tar", "x", "-C", folder], input=subprocess.check_output([*git, "archive", *what]), check=True
    )


def tags(cache: Path) -> None:
    total = failed = 0
    for repository in TAGGED:
        git = _clone(repository, cache)
        for tag in subprocess.check_output([*git, "tag"], text=True).split():
            with tempfile.TemporaryDirectory() as folder:
                _export(git, [tag, "--", "*.py"], folder)
                result = subprocess.run(
                    [*LINT, "--fix", "--unsafe-fixes", folder], capture_output=True, text=True
                )
            faults = re.findall(r".*(?:Traceback|a bug in jaxcompat|left unfixed).*", result.stderr)
            total, failed = total + 1, failed + bool(faults)
            for fault in faults:
                print(" ", repository, tag, fault)
    print(f"tags: {failed} of {total} releases make a rule or a fix fail")


def sites(cache: Path) -> None:
    ways = {"--as-of 0.2.28": 0, "--min-confidence likely": 0, "--min-confidence possible": 0}
    total = 0
    for repository, commit in MIGRATIONS.items():
        git, folder = _clone(repository, cache), cache / f"before-{commit}"
        if not folder.exists():
            folder.mkdir()
            _export(git, [f"{commit}^"], folder)
        changed = _changed_copies(git, commit)
        total += len(changed)
        for way in ways:
            rows = findings(folder, "--select", "JC1", *way.split())
            places = {(row["path"], row["cell"], row["line"], _text_of(folder, row)) for row in rows}
            missed = Counter(changed) - Counter((path, text) for path, _, _, text in places)
            ways[way] += len(changed) - sum(missed.values())
            print(
                f"  {repository} {way}: {len(rows)} findings; missed",
                *(text for _, text in missed.elements()),
            )
    print(f"sites: of {total},", ", ".join(f"{found} with {way}" for way, found in ways.items()))


def measure(command: list[str]) -> tuple[float, int]:
    """Wall seconds and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{' '.join(command)} did not do its job")
    return time.perf_counter() - start, usage.ru_maxrss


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


def robustness(cache: Path) -> None:
    jax = importlib.util.find_spec("jax")
    assert jax is not None and jax.origin is not None
    for name, folder in (
        ("the standard library", sysconfig.get_path("stdlib")),
        ("JAX", os.path.dirname(jax.origin)),
    ):
        result = subprocess.run([*LINT, folder], capture_output=True, text=True)
        if "Traceback" in result.stderr or "a bug in jaxcompat" in result.stderr:
            sys.exit(result.stderr)
        print(f"{name}: {result.stdout.splitlines()[-1]} {len(result.stderr.splitlines())} unparsable.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", SyntaxWarning)  # of the releases' own escapes
    for part in (names, copies, sites, speed, robustness, tags):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]).resolve())
