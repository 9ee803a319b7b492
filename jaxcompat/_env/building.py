"""The steps of `jaxcompat env`: read, date, plan, install and check."""

from __future__ import annotations

import hashlib
import os
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

import jaxcompat
from jaxcompat._dating import cache, choices
from jaxcompat._env import accelerator, check, date, libraries, record, wheels
from jaxcompat._env.check import Broken
from jaxcompat._env.current import Today
from jaxcompat._env.environment import Environment
from jaxcompat._env.planning import Planner
from jaxcompat._env.project import reading
from jaxcompat._env.record import Options, Record
from jaxcompat._env.uv import Failure, Uv

# A plan for the same inputs is taken from the cache for this long. After it, there may be a newer JAX.
_CACHE_SECONDS = 24 * 3600
# Each round moves every package that is at fault, so this many are enough for long chains.
_MOST_ROUNDS = 12
_LONGEST_LIST = 30


class Result(NamedTuple):
    record: Record
    broken: list[Broken]
    problems: list[str]


class Builder:
    """`progress` is told of each step as it starts."""

    def __init__(
        self, folder: Path, venv: Path, options: Options, scratch: Path, progress: Callable[[str], None]
    ) -> None:
        self.environment, self._progress = Environment(venv), progress
        self._before = before = record.read(self.environment.record)
        self.options = _continued(options, before.options) if before else options
        self.project = reading.read(folder, self.options.files, self.options.added)
        self._pins = [
            str(each) for each in self.project.platform if libraries.is_jax(each.name) and each.specifier
        ]
        self._pins += [each.reason for each in choices.in_settings(str(folder)).values()]
        is_settled = before and before.pins == self._pins and not options.as_of
        self.date = before.date if before and is_settled else date.find(self.project, self.options.as_of)
        self._extras, self.accelerator = accelerator.choose(self.project)
        self._uv, self._cache = Uv(scratch), _cache_folder(scratch)
        self._wheel = wheels.of_jaxcompat(self._cache)

        project, machine = self.project, (sys.version, sysconfig.get_platform(), jaxcompat.__version__)
        asked = (project.required, project.constraints, project.tools, self.options.without, self._extras)
        self._inputs = _digest(machine, asked, self.date.day, self.date.jax, self.date.is_pinned)
        settings = sorted(item for item in os.environ.items() if item[0].startswith("UV_"))
        self._cached = self._cache / f"{_digest(self._inputs, settings, wheels.fingerprint())}.json"

    def _known(self) -> Record | None:
        """The plan of an earlier run with the same inputs, in this environment or in another."""
        if self._before and self._before.inputs == self._inputs:
            return self._before
        with suppress(OSError):
            if time.time() - self._cached.stat().st_mtime < _CACHE_SECONDS:
                return record.read(self._cached)
        return None

    def _planner(self, is_dry_run: bool) -> Planner:
        self._progress(f"Finding the libraries of {self.date.day}")
        today = Today.find(self._uv, self._extras, self._wheel)
        return Planner(self._uv, self.project, self.date, self.options.without, today, is_dry_run)

    def _record(self, plan: list[record.Package], inputs: str = "", checked: str = "") -> Record:
        return Record(self.options, self.date, self._pins, inputs, plan, checked)

    def dry_run(self) -> Result:
        known = self._known()
        return Result(self._record(known.plan if known else self._planner(True).plan()), [], [])

    def build(self) -> Result:
        self.environment.require_free()
        names = self._names_to_check()
        checked, known = _digest(names, wheels.fingerprint()), self._known()
        if known and known.checked == checked:
            plan, broken = known.plan, list[Broken]()
            self._install(plan)
            problems = self.environment.install_project(self._uv, self.project)
        else:
            plan, broken, problems = self._install_and_check(known, names)
        done = self._record(plan, self._inputs, "" if broken else checked)
        record.write(self.environment.record, done, self.project.folder)
        # What could not be fetched may be there on the next try.
        if not broken and done != known and all(each.status != "unmet" for each in plan):
            record.write(self._cached, done, self.project.folder)
        return Result(done, broken, problems)

    def _install_and_check(
        self, known: Record | None, names: list[str]
    ) -> tuple[list[record.Package], list[Broken], list[str]]:
        planner = None if known else self._planner(False)
        plan = planner.plan() if planner else known.plan if known else []
        problems, rounds = None, 0
        while True:
            try:
                self._install(plan)
            except Failure as failure:
                if not planner or not planner.avoid(failure):
                    raise
                plan = planner.plan()
                continue
            if problems is None:
                problems = self.environment.install_project(self._uv, self.project)
            self._progress(f"Importing {len({name.partition('.')[0] for name in names})} packages")
            broken, rounds = check.imports(self.environment, names, self._uv.scratch), rounds + 1
            broken = [each for each in broken if not self._is_unwanted(each.missing)]
            if not planner or rounds == _MOST_ROUNDS or not planner.mend(broken, plan):
                return plan, broken, problems
            self._progress(f"Looking for versions that import: {', '.join(_tops(broken))}")
            plan = planner.plan()

    def _install(self, plan: list[record.Package]) -> None:
        self._progress(f"Installing {sum(bool(each.requirement) for each in plan) + 1} packages")
        environment, before = self.environment, self._before.plan if self._before else []
        # The record comes first: it marks the folder as ours even if this run is interrupted.
        environment.folder.mkdir(parents=True, exist_ok=True)
        self._before = self._record(
            [*plan, *(each for each in before if each.requirement and each not in plan)]
        )
        record.write(environment.record, self._record(plan), self.project.folder)
        environment.create(self._uv)
        environment.install(self._uv, plan, before, self._wheel)

    def _names_to_check(self) -> list[str]:
        """JAX, each import that the project cannot do without, and the known libraries that it declares."""
        project = self.project
        certain = [each.name for each in project.imports if each.is_certain]
        tops = {name.partition(".")[0] for name in certain}
        # A long list is a freeze of someone's whole machine.
        declared = (
            {each.name for each in project.required} if len(project.required) <= _LONGEST_LIST else set()
        )
        modules = {name: module for module, name in reversed(libraries.BY_IMPORT.items())}
        others = sorted(
            {modules[name] for name in declared & modules.keys() - libraries.SUPPORT.keys()} - tops
        )
        return [name for name in dict.fromkeys(["jax", *certain, *others]) if not self._is_unwanted(name)]

    def _is_unwanted(self, module: str) -> bool:
        name = libraries.distribution_of(module) or canonicalize_name(module.partition(".")[0])
        return name in self.options.without


def _tops(broken: list[Broken]) -> list[str]:
    return list(dict.fromkeys(each.name.partition(".")[0] for each in broken))


def _continued(options: Options, before: Options) -> Options:
    """A later --with or --without of the same package replaces an earlier one."""

    def name(requirement: str) -> str:
        return reading.added([requirement]).required[0].name

    changed = {*map(name, options.added), *options.without}
    return Options(
        options.as_of or before.as_of,
        options.files or before.files,
        [*(each for each in before.added if name(each) not in changed), *options.added],
        [*(each for each in before.without if each not in changed), *options.without],
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def _cache_folder(scratch: Path) -> Path:
    folder = Path(cache.folder(), "env").absolute()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else scratch
