"""Make a plan, and change it where installing or importing shows that a package cannot stay."""

from __future__ import annotations

from collections import Counter

from packaging.utils import canonicalize_name

from jaxcompat._env import current, libraries, original
from jaxcompat._env.check import Broken
from jaxcompat._env.current import Floor, Today
from jaxcompat._env.date import Date, later
from jaxcompat._env.project.reading import Project
from jaxcompat._env.project.requirements import FROM_IMPORT, Requirement
from jaxcompat._env.record import Package
from jaxcompat._env.uv import Failure, Uv, cutoffs

# For a package that does not import: its next release, and then the newest of this many days later.
_STEPS = (0, 365, 3 * 365, 30 * 365)


class Planner:
    def __init__(
        self, uv: Uv, project: Project, date: Date, without: list[str], today: Today, is_dry_run: bool
    ) -> None:
        self._uv, self._project, self._date, self._without = uv, project, date, without
        self._today, self._is_dry_run = today, is_dry_run
        self._moved: dict[str, Floor] = {}
        self._unbuildable: dict[str, str] = {}
        self._from_source: set[str] = set()
        self._attempts: Counter[str] = Counter()
        self._first_errors: dict[str, str] = {}
        self._read_original()

    def _read_original(self) -> None:
        asked = self._project.required
        undated = [each.name for each in asked if each.name in libraries.SUPPORT and not each.specifier]
        self._support = sorted({"setuptools", *self._project.tools, *undated}.difference(self._without))
        project = self._project._replace(required=[each for each in asked if each.name not in undated])
        self._original = original.resolve(self._uv, project, self._date, self._without, not self._is_dry_run)
        self._floors = current.floors(self._uv, self._original, self._today, self._support)

    def plan(self) -> list[Package]:
        then = self._original._replace(unmet={**self._original.unmet, **self._unbuildable})
        moving = {**self._floors, **self._moved}
        # Without a floor a package stays as it was, and uv builds it from its source.
        moving = {name: floor for name, floor in moving.items() if name not in self._from_source}
        packages = current.resolve(self._uv, then, self._today, moving, self._support, self._without)
        planned = {each.name for each in packages}
        left_out = dict.fromkeys(self._without, "--without names it")
        for each in self._project.required:
            if libraries.is_driver(each.name) and each.name not in planned:
                left_out[each.name] = "JAX's own extras bring the accelerator's libraries"
        return packages + [Package(name, "left out", reason=reason) for name, reason in left_out.items()]

    def avoid(self, failure: Failure) -> bool:
        """Change the plan after an install failed. Returns False if no package is to blame."""
        name, version = failure.unbuildable()
        if failure.is_unreachable and name not in self._original.urls:
            return False
        # A release may also have neither a wheel for this machine nor its source.
        name = name or next(iter(failure.names("you require {}")), "")
        if name in self._unbuildable or name not in (*self._original.releases, *self._original.urls):
            return False
        reason = f"it cannot be installed ({failure.cause})"
        if name in (*self._moved, *self._from_source, *self._original.urls):
            self._unbuildable[name] = reason
        else:
            self._moved[name] = Floor(f">{version or self._original.releases[name].version}", reason)
        return True

    def mend(self, broken: list[Broken], plan: list[Package]) -> bool:
        """Change the plan after imports failed. Returns False if there is nothing more to try."""
        installed = {each.name: each for each in plan if each.version}
        known = {each.name for each in plan} | {each.name for each in self._project.required}
        no_wheel = {each.name for each in plan if each.status == "unmet"} & self._floors.keys()
        absent, suspects, to_build = {}, {}, set()
        for each in broken:
            name = libraries.distribution_of(each.missing) if each.missing else ""
            if (unbuilt := name or canonicalize_name(each.missing)) in no_wheel - self._from_source:
                to_build |= {unbuilt} - libraries.COMPILED
            elif name and name not in known:
                absent[name] = Requirement(name, FROM_IMPORT + (*each.suspects, "the project")[0])
            elif not (name and name not in installed) and (suspect := self._suspect(each, installed)):
                suspects[suspect] = each.error
        if absent:
            self._project = self._project._replace(required=[*self._project.required, *absent.values()])
            self._read_original()
        for name, error in suspects.items():
            self._move(installed[name], error)
        self._from_source |= to_build
        return bool(absent or suspects or to_build)

    def _suspect(self, broken: Broken, installed: dict[str, Package]) -> str:
        """The package that raised or its caller, whichever is older, as long as it has steps left."""
        usable = [name for name in broken.suspects[:2] if name in installed and installed[name].day]
        usable = [name for name in usable if self._attempts[name] <= len(_STEPS)]
        # One that has moved to fit this machine is no longer as old as its day.
        return min(usable, key=lambda name: (name in self._floors, installed[name].day), default="")

    def _move(self, package: Package, error: str) -> None:
        name, uv = package.name, self._uv
        reason = f"it does not import ({self._first_errors.setdefault(name, error)})"
        days = _STEPS[self._attempts[name] :]
        for step in days:
            self._attempts[name] += 1
            cutoff = cutoffs({name: later(package.day, step or _STEPS[-1])})
            lowest = [] if step else ["--resolution=lowest"]
            try:
                found = uv.releases([f"{name}>{package.version}"], "--only-binary=:all:", *cutoff, *lowest)
            except Failure as failure:
                if failure.is_unreachable:
                    raise
                continue
            self._moved[name] = Floor(f">={found[name].version}", reason)
            return
        # No later release helps, so the project's own is the best.
        self._attempts[name] = len(_STEPS) + 1
        self._moved.pop(name, None)
