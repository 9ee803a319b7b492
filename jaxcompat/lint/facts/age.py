"""Which JAX a project was written for, by the same evidence as the compatibility layer uses."""

from __future__ import annotations

import ast
import functools
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxcompat._dating import distributions, names, pins
from jaxcompat._dating.dates import Dates
from jaxcompat._dating.evidence import Evidence, combine
from jaxcompat._dating.program import Program
from jaxcompat._history import versions
from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import conditions, releases, syntax
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.project import Project, full_name, is_jax
from jaxcompat.lint.facts.references import References
from jaxcompat.lint.facts.syntax import Module

# The first releases in which `.copy()` gave a JAX array, and in which `copy.deepcopy` and pickle did.
METHOD_CHANGED, FUNCTIONS_CHANGED = (0, 3, 5), (0, 3, 14)


class Age(NamedTuple):
    """The code was written for some release in this range."""

    oldest: Version = versions.OLDEST
    newest: Version | None = None
    reason: str = ""
    # Whether the user gave the date.
    is_stated: bool = False

    def is_before(self, change: Version) -> bool | None:
        """None if the range has releases on both sides."""
        return True if self.newest and self.newest < change else False if self.oldest >= change else None

    def is_recent(self, release: Version) -> bool:
        """Whether it was inferred to be of the last year. Such code is probably still kept up with JAX."""
        return not self.is_stated and not (self.newest and versions.is_long_before(self.newest, release))


def settle(evidence: Iterable[Evidence], release: Version) -> Age:
    """`evidence` comes strongest first."""
    combined = combine(evidence, release)
    return Age(combined.oldest, combined.newest, combined.reason)


@functools.cache
def installation(package: str) -> distributions.Distribution | None:
    """The distribution that installed the package in this folder, if one did."""
    folder, name = os.path.split(package)
    return next(iter(distributions.in_folder(folder).get(name, [])), None)


def by_names(modules: Iterable[References], guards: Guards) -> Iterator[Evidence]:
    """The releases that have every name which the modules use without a guard."""
    needed: set[str] = set()
    for references in modules:
        chains = ((each.nodes[-1], each.names[0]) for each in references.chains if not each.names[1:])
        for node, name in (*references.imports, *chains):
            entries = {entry for entry in releases.entries(name) if entry and entry.name not in needed}
            limiting = [entry.name for entry in entries if entry.added > versions.OLDEST or entry.removed]
            # Either side of a guard says only that the code means to run on several releases.
            if limiting and is_jax(name) and not guards.protect(node) and not conditions.caught_around(node):
                needed.update(limiting if _runs(node) else ())
    yield from names.evidence(names.limits(needed))


def _runs(node: ast.AST) -> bool:
    """False for a name that only a type checker reads, which can outlive its JAX unnoticed."""
    if any(syntax.last_name(each.test) == "TYPE_CHECKING" for each in conditions.conditions(node)):
        return False
    is_quoted = any(isinstance(holder, ast.Constant) for _, holder in syntax.ancestry(node))
    is_postponed = "annotations" in syntax.module_of(node).aliases  # from __future__ import annotations
    return not (syntax.in_annotation(node) and (is_quoted or is_postponed))


def by_libraries(modules: list[Module], project: Project, release: Version) -> Iterator[Evidence]:
    """A script for an old release of a library is as old as that release."""
    aliases = (alias for module in modules for alias in module.imports if project.dotted_names(alias))
    imported = {full_name(alias).partition(".")[0] for alias in aliases} - {""}
    yield from Dates(release, Program(os.path.dirname(modules[0].path)), {}).by_libraries(sorted(imported))


def oldest_required(requirements: list[pins.Requirement]) -> Version | None:
    declared = [each for each in requirements if not each.is_lock and each.oldest] or requirements
    oldest = min((each.oldest for each in declared if each.oldest), default=None)
    return oldest and max(oldest, versions.OLDEST)
