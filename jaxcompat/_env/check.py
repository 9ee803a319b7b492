"""Import the project's dependencies in the new environment, and find the package at fault where one fails."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from jaxcompat._dating import distributions
from jaxcompat._env.environment import Environment

_SECONDS = 600
_NEVER_AT_FAULT = ("jax", "jaxlib", "jaxcompat", "numpy", "setuptools")


class Broken(NamedTuple):
    name: str
    error: str
    # The module that was not found, if that is the error.
    missing: str = ""
    # The distribution whose code raised, and then those that led there.
    suspects: tuple[str, ...] = ()


def imports(environment: Environment, names: list[str], scratch: Path) -> list[Broken]:
    variables = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")
    }
    # Importing must not take an accelerator from a running job, or open a window.
    variables.update(JAX_PLATFORMS="cpu", MPLBACKEND="agg", SDL_VIDEODRIVER="dummy", NO_GCE_CHECK="true")
    source = Path(__file__).with_name("_importer.py").read_text(encoding="utf-8")
    broken, pending = [], list(names)
    while pending:
        try:
            done = subprocess.run(
                [environment.python, "-W", "ignore", "-c", source],
                input=json.dumps(pending).encode(),
                cwd=scratch,
                env=variables,
                capture_output=True,
                timeout=_SECONDS,
            )
            output, end = done.stdout, f"Python stopped with status {done.returncode}"
        except subprocess.TimeoutExpired as timeout:
            output, end = timeout.stdout or b"", f"it did not finish in {_SECONDS} seconds"
        results = [json.loads(line) for line in output.splitlines() if line.startswith(b'{"name"')]
        for each in results:
            if "error" in each:
                suspects = _owners(environment, each["files"][::-1])
                if suspects and each["missing"]:
                    # A package that lacks a module may be the one that is too old.
                    lacking = str(environment.site_packages / each["missing"].partition(".")[0])
                    suspects = _owners(environment, [lacking, *each["files"][::-1]])
                broken.append(Broken(each["name"], each["error"], each["missing"], suspects))
        pending = pending[len(results) :]
        if pending:
            top = pending[0].partition(".")[0]
            broken.append(
                Broken(pending[0], end, "", _owners(environment, [str(environment.site_packages / top)]))
            )
            pending = [name for name in pending if name.partition(".")[0] != top]
    return broken


def _owners(environment: Environment, files: list[str]) -> tuple[str, ...]:
    folder = environment.site_packages.resolve()
    installed = distributions.in_folder(str(folder))
    paths = [path for file in files if (path := Path(file).resolve()).is_relative_to(folder)]
    tops = [path.relative_to(folder).parts[0].removesuffix(".py") for path in paths]
    # Where several distributions share a namespace, such as "google", the name does not tell which.
    names = [installed[top][0].name for top in tops if len(installed.get(top, [])) == 1]
    return tuple(name for name in dict.fromkeys(names) if name not in _NEVER_AT_FAULT)
