"""Which JAX a piece of code was written for, and the oldest that it must still run on."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxcompat._history import versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import conditions, releases
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.references import References
from jaxcompat.lint.sources.requirements import Requirement

# The first releases in which `.copy()` gave a JAX array, and in which `copy.deepcopy` and pickle did.
METHOD_CHANGED, FUNCTIONS_CHANGED = (0, 3, 5), (0, 3, 14)


class Age(NamedTuple):
    """The code was written for some release in this range."""

    oldest: Version = versions.OLDEST
    newest: Version = versions.NEWEST
    # Words that follow "by".
    evidence: str = ""

    def is_before(self, change: Version) -> bool | None:
        """None if the range has releases on both sides."""
        return True if self.newest < change else False if self.oldest >= change else None

    @property
    def is_telling(self) -> bool:
        return self.oldest <= self.newest and self.is_before(METHOD_CHANGED) is not None


def by_requirements(requirements: list[Requirement]) -> Age:
    """A lock file has the last word, since the code ran on what it names."""
    chosen = [each for each in requirements if each.is_lock] or requirements
    ages = [
        Age(each.oldest or versions.OLDEST, each.newest or versions.NEWEST, os.path.basename(each.path))
        for each in chosen
    ]
    # An upper bound below the oldest release in the history is still an upper bound.
    ages = [age._replace(oldest=min(age.oldest, age.newest)) for age in ages]
    telling = [age for age in ages if age.is_telling]
    return overlap(telling, telling[0].evidence) if telling else Age()


def oldest_required(requirements: list[Requirement]) -> Version | None:
    declared = [each for each in requirements if not each.is_lock and each.oldest] or requirements
    oldest = min((each.oldest for each in declared if each.oldest), default=None)
    return oldest and max(oldest, versions.OLDEST)


def by_names(references: References, guards: Guards) -> Age:
    """The releases that have every name which a module uses without a guard."""
    return overlap(
        (
            Age(entry.added, versions.before(entry.removed) if entry.removed else versions.NEWEST)
            for entry in _telling_entries(references, guards)
        ),
        "the names that it uses",
    )


def overlap(ages: Iterable[Age], evidence: str) -> Age:
    """The releases that fit all. Where they contradict each other, the range is empty."""
    known = list(ages) or [Age()]
    return Age(max(age.oldest for age in known), min(age.newest for age in known), evidence)


def _telling_entries(references: References, guards: Guards) -> Iterator[Entry]:
    uses = [(each.alias, releases.entries(each.name)) for each in references.imports]
    chains = [
        (each.nodes[-1], releases.entries(each.names[0])) for each in references.chains if not each.names[1:]
    ]
    for node, found in (*uses, *chains):
        for entry in found:
            # Either side of a guard says only that the code means to run on several releases.
            if (
                entry
                and _is_telling(entry)
                and not guards.protect(node)
                and not conditions.caught_around(node)
            ):
                yield entry


def _is_telling(entry: Entry) -> bool:
    # The catalogue reads Python source, which shows late what `jax.lib` took from compiled code.
    if entry.name.startswith("jax.lib."):
        return False
    return entry.added >= METHOD_CHANGED or (entry.removed or versions.NEWEST) <= FUNCTIONS_CHANGED
