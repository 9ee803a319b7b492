"""The one function that gives a package its JAX release: `Dates.of`."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from jaxcompat._dating import choices, distributions, names, pins, program
from jaxcompat._dating.choices import BARE, PROGRAM, Choices
from jaxcompat._dating.distributions import Distribution
from jaxcompat._dating.evidence import TODAY, Evidence, combine
from jaxcompat._dating.program import Facts, Program
from jaxcompat._history import versions
from jaxcompat._history.versions import Version

# JAX, what it is built on, and jaxcompat. They call one another on behalf of whoever called them.
UNDATED = frozenset(
    {"jax", "jaxlib", "jax_plugins", "jaxcompat", "numpy", "scipy", "ml_dtypes", "opt_einsum"}
)


class Package(NamedTuple):
    """A top-level package, or all of the program's own code under the name "__main__"."""

    name: str
    # The JAX that it sees: the running one if it is current, and None if its date is unknown.
    release: Version | None
    # The oldest JAX that it can have been written for.
    oldest: Version
    reason: str
    # The names that its source cannot run without, among those that hold a given word.
    needs: Callable[[str], set[str]]
    # False for a library that some distribution installed.
    is_own: bool = False
    # False for a library that never imports JAX. Such a library acts for whoever calls it.
    uses_jax: bool = True
    # False for a program whose date the user gave.
    is_inferred: bool = True
    # For current code, the last release that it can be for. A pin makes that the running one.
    last: Version = TODAY


class Dates:
    """The dates of one program's packages. `chosen` is what the user said."""

    def __init__(self, running: Version, started: Program, chosen: Choices) -> None:
        self.running, self._started, self._chosen = running, started, chosen
        self._project = pins.project_of(started.folder)
        self._in_folder = functools.cache(distributions.in_folder)
        self._project_of = functools.cache(pins.project_of)
        self._of = functools.cache(self._date)

    def of(self, name: str, folder: str | None = None) -> Package:
        """The package of this top-level name, which is imported from `folder`."""
        return self.program if name in (PROGRAM, "__mp_main__") else self._of(name, folder)

    def installed(self) -> list[Package]:
        """Every package on `sys.path` that a distribution installed and that uses JAX."""
        found = {name: folder for folder in reversed(_search_path()) for name in self._in_folder(folder)}
        packages = (self.of(name, found[name]) for name in sorted(found.keys() - UNDATED))
        return [package for package in packages if package.uses_jax]

    @functools.cached_property
    def program(self) -> Package:
        facts = functools.cache(lambda: self._started.sources(self._project and self._project.folder).facts())

        def evidence() -> Iterator[Evidence]:
            yield from self._said(PROGRAM)
            yield from pins.evidence(self._project.requirements if self._project else [])
            yield from names.evidence(facts()["limits"])
            yield from self.by_libraries(facts()["libraries"])

        package = self._package(PROGRAM, evidence(), functools.partial(_needs, facts), is_own=True)
        return package._replace(is_inferred=PROGRAM not in self._chosen)

    def _package(
        self, name: str, evidence: Iterator[Evidence], needs: Callable[[str], set[str]], is_own: bool = False
    ) -> Package:
        date = combine(evidence, self.running)
        needs = functools.cache(needs)
        return Package(name, date.newest, date.oldest, date.reason, needs, is_own, last=date.last)

    def _said(self, *packages: str) -> list[Evidence]:
        return [self._chosen[key] for key in map(choices.key, packages) if key in self._chosen]

    def _unless_dated(self) -> Iterator[Evidence]:
        """A bare date, which yields to a package's own lower bounds."""
        for each in self._said(BARE):
            yield Evidence(each.reason, newest=each.newest, is_final=True)

    def _distributions(self, name: str, folder: str | None) -> list[Distribution]:
        """Several distributions can share a namespace package. Those that use JAX come first."""
        found = self._in_folder(folder).get(name, []) if folder else []
        return sorted(found, key=lambda each: not each.uses_jax()) if found[1:] else found

    def _date(self, name: str, folder: str | None) -> Package:
        for owner in self._distributions(name, folder):
            said = self._said(name, owner.name)
            if not said and not owner.uses_jax():
                needs = functools.cache(owner.needed_names)
                return Package(name, None, versions.OLDEST, "it does not use JAX", needs, uses_jax=False)
            pieces = chain(said, owner.evidence(self.running), self._unless_dated())
            return self._narrowed(self._package(name, pieces, owner.needed_names), owner)
        return self._of_source(name, folder)

    def _narrowed(self, library: Package, owner: Distribution) -> Package:
        """An old library whose date is only a limit goes by the old libraries that were installed for it."""
        if library.release is None or library.release == library.oldest or self._said(BARE):
            return library
        wanted = owner.requirements()
        installed = (
            each for folder in _search_path() for found in self._in_folder(folder).values() for each in found
        )
        days = {
            each: each.day_if_superseded() for each in installed if each.name in wanted and each.uses_jax()
        }
        day, newest = max(((day, each) for each, day in days.items() if day), default=(None, owner))
        if day is None or not library.oldest <= versions.on(day) < library.release:
            return library
        return library._replace(
            release=versions.on(day), reason=f"it runs on {newest.name} {newest.version}, of {day}"
        )

    def _of_source(self, name: str, folder: str | None) -> Package:
        """Code that no distribution lists is the program's, unless it is a checkout of another project."""
        is_library = (folder or "").endswith(("site-packages", "dist-packages"))
        project = self._project_of(folder) if folder and not is_library else None
        own = self._project and self._project.folder
        is_apart = bool(
            project and project.folder != own and not _is_inside(self._started.folder, project.folder)
        )
        if not (is_apart or is_library or self._said(name)):
            return self.program

        @functools.cache
        def facts() -> Facts:
            package = os.path.join(folder or "", name)
            if folder and os.path.isdir(package):
                return program.of_folder(package).facts()
            return program.Sources((f"{package}.py",) * bool(folder), ()).facts()

        def evidence() -> Iterator[Evidence]:
            yield from pins.evidence(project.requirements if project else [])
            yield from names.evidence(facts()["limits"])

        pieces = chain(self._said(name), evidence(), self._unless_dated())
        return self._package(name, pieces, functools.partial(_needs, facts), is_own=not is_library)

    def by_libraries(self, imported: list[str]) -> Iterator[Evidence]:
        """A program is as new as the newest old library that someone chose for it.

        Failing that, it goes by those that have been abandoned, and then by those whose date is only a limit.
        """
        dated: list[tuple[bool, Version, str]] = []
        limits: list[tuple[bool, Version, str]] = []
        for name in set(imported) - UNDATED:
            folder = next((each for each in _search_path() if name in self._in_folder(each)), None)
            owner = next(iter(self._distributions(name, folder)), None)
            # A date that the user gave to one library says nothing about the program.
            if owner is None or self._said(name, owner.name):
                continue
            library, reason = self.of(name, folder), f"it imports {owner.name} {owner.version}"
            if library.release is None or library.release >= self.running:
                continue
            if library.release == library.oldest and not owner.is_latest():
                dated.append((True, library.release, reason))
            elif versions.is_long_before(library.release, self.running):
                (dated if library.release == library.oldest else limits).append(
                    (False, library.release, reason)
                )
        if dated or limits:
            _, release, reason = max(dated) if dated else min(limits)
            yield Evidence(reason, newest=release, is_final=True)


def _needs(facts: Callable[[], Facts], word: str) -> set[str]:
    return {name for name in facts()["needed"] if word in name}


def _search_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path if isinstance(folder, str)]


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
