"""Find the version of each library that the project had on its date."""

from __future__ import annotations

import re
import sys
from collections import Counter
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from jaxcompat._env import libraries, wheels
from jaxcompat._env.date import Date, later
from jaxcompat._env.project.reading import Project
from jaxcompat._env.project.requirements import Requirement
from jaxcompat._env.uv import NO_CUTOFF, Failure, Release, Resolution, Uv, cutoffs
from jaxcompat._history import versions

# For a package that its date rules out: how many days later to look, on each attempt.
_STEPS = (90, 365, 3 * 365, 30 * 365)
_MOST_BUILD_FAILURES = 2
_BUILD_TOOLS = ("setuptools", "wheel", "pip", "setuptools-scm", "flit-core")


class Original(NamedTuple):
    # What the project asks for, without JAX.
    roots: dict[str, Requirement]
    releases: dict[str, Release]
    # The packages that come from a URL.
    urls: dict[str, str]
    needed_by: dict[str, list[str]]
    # Why a package's version is not the one that was asked for, or why it has none.
    changed: dict[str, str]
    unmet: dict[str, str]
    # Options with which uv sees the wheels for every Python and machine since then.
    any_machine: tuple[str, ...]


def python_settled(minor: int = sys.version_info[1]) -> str:
    """A day by which libraries had caught up with a Python. Each came out in the October before it."""
    return f"{2012 + minor}-02-01"


def resolve(uv: Uv, project: Project, date: Date, without: list[str], may_build_urls: bool) -> Original:
    """Asks uv until it succeeds, and gives up as little as it can after each refusal."""
    request = _Request(uv, project, date, without)
    unread = {name: each.url for name, each in request.roots.items() if each.url and not may_build_urls}
    while True:
        try:
            found = request.resolve(skipped=unread)
            break
        except Failure as failure:
            if not request.relax(failure):
                raise
    ours = ("setuptools", "pip", "jax")
    versions_ = {name: each for name, each in found.versions.items() if name not in ours}
    urls = {name: each for name, each in versions_.items() if ":" in each}
    pins = [f"{name}=={version}" for name, version in versions_.items() if name not in urls]
    any_machine = ("--universal", f"--python-version=3.{request.python}")
    releases = uv.releases(pins, *any_machine)
    return Original(
        request.roots,
        releases,
        {**urls, **unread},
        found.needed_by,
        request.changed,
        request.unmet,
        any_machine,
    )


class _Request:
    def __init__(self, uv: Uv, project: Project, date: Date, without: list[str]) -> None:
        self._uv, self._date = uv, date
        self.changed: dict[str, str] = {}
        self.unmet: dict[str, str] = {}
        self._excluded = {"jaxlib", *without, *([] if date.is_pinned else ["jax"])}
        brought = [name for name, end in libraries.BROUGHT_BY_JAX.items() if versions.of(date.jax) < end]
        implied = [Requirement(name, f"JAX {date.jax}") for name in ("numpy", "opt-einsum", *brought)]
        asked = [
            each
            for each in project.required
            if not each.is_inferred or libraries.existed(each.name, date.day)
        ]
        self.roots = self._by_name([*implied, *asked])
        self._constraints = self._by_name(project.constraints)
        self._overrides: dict[str, str] = {}
        self._attempts: Counter[tuple[str, str]] = Counter()
        # Most people ran the Python before last, and libraries' wheels and markers follow it.
        self.python = max(7, int(date.day[:4]) - 2013)
        # Source is built by today's Python, which the build tools of then do not support.
        self._cutoffs = {"": date.day, **dict.fromkeys(_BUILD_TOOLS, max(date.day, python_settled()))}
        for each in (*self._constraints.values(), *self.roots.values()):
            self._cutoffs.update({each.name: NO_CUTOFF} if each.pin else {})
        for name, (version, day, helper) in libraries.FIRST_VALID.items():
            wanted = self.roots.get(name) or self._constraints.get(name) or Requirement(name, "")
            if (not wanted.pin and date.day < day) or not _allows_from(wanted, version):
                self._replace(name, f"=={version}", "installers refuse the metadata of its earlier releases")
                self._overrides[name], self._cutoffs[name] = f"{name}=={version}", NO_CUTOFF
                if name in self.roots and helper not in without:
                    self.roots.setdefault(helper, Requirement(helper, f"{name} {version}"))

    def _by_name(self, requirements: list[Requirement]) -> dict[str, Requirement]:
        return {
            each.name: _from_index(each) if _follows_a_branch(each) else each
            for each in requirements
            if not (
                libraries.is_jax(each.name) or libraries.is_driver(each.name) or each.name in self._excluded
            )
        }

    def resolve(self, skipped: dict[str, str]) -> Resolution:
        uv = self._uv
        lines = [str(each) for name, each in self.roots.items() if name not in skipped]
        if "jax" not in self._excluded:
            # With this wheel uv picks libraries that allow the project's JAX, and need not build that JAX.
            lines.append(f"jax @ {wheels.write(uv.scratch, 'jax', self._date.jax, [], {}).as_uri()}")
        return uv.resolve(
            lines,
            f"--constraints={uv.file(f'{each.name}{each.specifier}' for each in self._constraints.values())}",
            f"--overrides={uv.file(self._overrides.values())}",
            f"--excludes={uv.file(sorted(self._excluded))}",
            f"--python-version=3.{self.python}",
            # Wheels for other machines came late, and where there is none uv would build the source.
            "--python-platform=x86_64-manylinux_2_31",
            *cutoffs(self._cutoffs),
        )

    def relax(self, failure: Failure) -> bool:
        """Change what uv objects to. Returns False if there is nothing left to change."""
        unbuildable, version = failure.unbuildable()
        # A repository is often named otherwise than the package in it.
        for name in failure.names("metadata name {}` does not match given name"):
            if unbuildable in self.roots and self.roots[unbuildable].url:
                self.roots[name] = self.roots.pop(unbuildable)._replace(name=name)
                return True
        for name, each in self.roots.items():
            if each.url and (
                name == unbuildable if unbuildable else each.url.partition("#")[0] in failure.text
            ):
                return self._give_up_url(each)
        if unbuildable and not version:
            return self._drop(unbuildable, "another package takes it from a URL that cannot be installed")
        if failure.is_unreachable:
            return False
        if "missing an upload date" in failure.text or "has no publish time" in failure.text:
            raise ValueError(
                "This package index gives no upload times, so it cannot be read as of a date. "
                "Set UV_DEFAULT_INDEX to one that does, such as PyPI."
            )
        for name in (*failure.names("{} was not found in the"), *failure.refused):
            return self._drop(name, "the index has no package of this name")
        if unbuildable:
            if self._count(unbuildable, "build") > _MOST_BUILD_FAILURES:
                return self._drop(unbuildable, "it does not build")
            self._replace(unbuildable, f">{version}", f"{version} does not build")
            self._overrides[unbuildable] = f"{unbuildable}>{version}"
            self._cutoffs[unbuildable] = later(self._date.day, _STEPS[self._attempts[unbuildable, "build"]])
            return True
        wanted = max(map(int, re.findall(r"not satisfy Python ?>=? ?3\.(\d+)", failure.text)), default=0)
        if wanted >= self.python and self._count("python", "newer") <= len(_STEPS):
            self.python = max(wanted, self.python + 1)
            return True
        return self._look_later(failure) or self._settle_conflict(failure)

    def _look_later(self, failure: Failure) -> bool:
        hidden = [
            name for name in failure.names("{}` was filtered by") if self._count(name, "date") <= len(_STEPS)
        ]
        for name in hidden:
            day = later(self._date.day, _STEPS[self._attempts[name, "date"] - 1])
            self._cutoffs[name] = max(day, self._cutoffs.get(name, ""))
        return bool(hidden)

    def _settle_conflict(self, failure: Failure) -> bool:
        """The project's word on a package overrules all others. If that fails it goes, then the package."""
        asked = {**self._constraints, **self.roots}
        named = [
            *failure.names("no versions? of {}"),
            *failure.names("(?<![\\w.-]){}(?:\\[[^\\]]*\\])?[<>=!~]"),
        ]
        named += failure.names("(?:you require|depends? on) {}")
        if "jax" in named and "jax" not in self._excluded:
            self._excluded.add("jax")
            return True
        missing = failure.names("no version of {}")
        absent = [name for name in missing if name in asked and asked[name].specifier]
        for name in named:
            if not absent and name not in (*self._overrides, *self._excluded, "python"):
                self._overrides[name] = str(asked.get(name, name))
                return True
        for name in (*absent, *named):
            if name in asked and asked[name].specifier:
                why = "the index has no" if name in missing else "no usable release is"
                self._replace(name, "", f"{why} {name}{asked[name].specifier}")
                self._overrides.pop(name, None)
                self._cutoffs.pop(name, None)
                return True
        for name in named:
            if name not in self._excluded:
                return self._drop(name, "no release of it fits the other requirements")
        return False

    def _count(self, name: str, kind: str) -> int:
        self._attempts[name, kind] += 1
        return self._attempts[name, kind]

    def _replace(self, name: str, specifier: str, reason: str) -> None:
        self.changed[name] = reason
        self._constraints.pop(name, None)
        if name in self.roots:
            self.roots[name] = self.roots[name]._replace(specifier=specifier, url="")

    def _give_up_url(self, requirement: Requirement) -> bool:
        reason = f"{requirement.url} cannot be fetched or built"
        if not libraries.is_known(requirement.name):
            return self._drop(requirement.name, reason)
        self._replace(requirement.name, "", reason)
        return True

    def _drop(self, name: str, reason: str) -> bool:
        is_new = name not in self._excluded
        self.unmet[name] = reason
        self._excluded.add(name)
        for table in (self.roots, self._constraints, self._overrides):
            table.pop(name, None)
        return is_new


def _allows_from(requirement: Requirement, version: str) -> bool:
    """Whether a requirement allows this version or a later one."""
    bounds = [
        each.version for each in SpecifierSet(requirement.specifier) if each.operator in ("==", "<", "<=")
    ]
    return all(versions.of(bound) >= versions.of(version) for bound in bounds)


def _follows_a_branch(requirement: Requirement) -> bool:
    """The main branch of a known library has moved on. The release of the date is closer to what it was."""
    branch = re.fullmatch(r"git\+\w+://[^/]*/[^@#]+(@main|@master)?(#.*)?", requirement.url)
    return bool(branch) and libraries.is_known(requirement.name) and requirement.origin != "--with"


def _from_index(requirement: Requirement) -> Requirement:
    return requirement._replace(
        url="", origin=f"{requirement.origin}, from the main branch of its repository"
    )
