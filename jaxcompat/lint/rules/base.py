"""What a rule is, and what it is given.

A rule is a function from a `File` to its findings, with the text that documents it. A finding may bring a
function that makes its fix. The checker does the rest: selection, noqa comments and catching failures.
"""

from __future__ import annotations

import dataclasses
import functools
import textwrap
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from jaxcompat._history.versions import Version
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts.age import METHOD_CHANGED, Age
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.references import References
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding
from jaxcompat.lint.fixes.draft import Context
from jaxcompat.lint.inference import copies
from jaxcompat.lint.inference.evaluator import Evaluator
from jaxcompat.lint.inference.sites import Site
from jaxcompat.lint.sources.traces import Occurrence, Trace

T = TypeVar("T")


class Analysis:
    """What is known of all the checked modules together. Each part is worked out when it is first needed."""

    def __init__(self, modules: list[Module], release: Version, trace: Trace) -> None:
        self.project, self.release, self.trace = Project(modules), release, trace
        self.evaluator, self.guards = Evaluator(self.project), Guards(self.project, release)
        self.references = functools.cache(functools.partial(References, self.project))
        self._results: dict[object, object] = {}

    @functools.cached_property
    def patched(self) -> frozenset[str]:
        return frozenset(name for module in self.project.modules for name in self.references(module).patched)

    def once(self, compute: Callable[[Analysis], T]) -> T:
        """For a rule that needs something from the whole project."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]  # type: ignore[return-value]


@dataclasses.dataclass
class File:
    """One module, as a rule sees it."""

    module: Module
    analysis: Analysis
    age: Age
    # What its fixes must hold to.
    context: Context
    # Findings below this will not be shown, so a rule need not look for them.
    min_confidence: Confidence
    # What the rules with earlier codes have found, shown or not.
    findings: list[Finding] = dataclasses.field(default_factory=list)
    # The traced events that those rules have dealt with.
    explained: set[Occurrence] = dataclasses.field(default_factory=set)

    def __post_init__(self) -> None:
        self.project, self.release = self.analysis.project, self.analysis.release
        self.evaluator, self.guards = self.analysis.evaluator, self.analysis.guards
        self.references = self.analysis.references(self.module)
        self.traced = self.analysis.trace.occurrences(self.module.source)

    def traced_as(self, name: str, lines: range) -> list[Occurrence]:
        """The events of one change on these lines."""
        return [each for each in self.traced if each.event.name == name and set(each.lines) & set(lines)]

    @functools.cached_property
    def copies(self) -> list[Site]:
        """The calls that may copy or view a JAX array."""
        may_be_old = self.age.is_before(METHOD_CHANGED) is not False
        return list(copies.sites(self.evaluator, self.module, self.traced, may_be_old))


Check = Callable[[File], Iterable[Finding]]


class Rule(NamedTuple):
    code: str
    title: str
    explanation: str
    # A diff that the tests hold true. `x` is a JAX array.
    example: str
    check: Check

    def describe(self) -> str:
        """Its section of docs/rules.md."""
        return f"## {self.code}: {self.title}\n\n{self.explanation}\n\n```diff\n{self.example}\n```\n"


REGISTERED: dict[str, Rule] = {}


def rule(code: str, title: str, explanation: str, example: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        texts = (textwrap.dedent(text).strip("\n") for text in (explanation, example))
        REGISTERED[code] = Rule(code, title, next(texts), next(texts), check)
        return check

    return register
