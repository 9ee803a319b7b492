"""One pass over a set of modules: gather the facts, ask the rules, and attach the fixes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import copies
from jaxcompat.lint.facts.age import METHOD_CHANGED, Age
from jaxcompat.lint.facts.evaluator import Evaluator
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.references import References
from jaxcompat.lint.facts.sites import How
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding
from jaxcompat.lint.fixes import plan
from jaxcompat.lint.fixes.draft import Context
from jaxcompat.lint.rules import arguments, comparisons, defaults, members, names, views
from jaxcompat.lint.rules import copies as copy_rule
from jaxcompat.lint.settings import Settings
from jaxcompat.lint.sources.noqa import Noqa
from jaxcompat.lint.sources.traces import Trace


class Terms(NamedTuple):
    """What a module is judged by."""

    settings: Settings
    age: Age
    # The oldest JAX that its project requires, or the installed one if that is older.
    required: Version | None


@dataclasses.dataclass
class Result:
    findings: list[Finding]
    # How many more there would be if the code were known to be old.
    depend_on_age: int = 0


class Pass:
    def __init__(self, modules: list[Module], release: Version, trace: Trace) -> None:
        self._release, self._trace = release, trace
        self._project = Project(modules)
        self._evaluator = Evaluator(self._project)
        self.guards = Guards(self._project, release)
        self._references: dict[Module, References] = {}

    def references(self, module: Module) -> References:
        if module not in self._references:
            self._references[module] = References(self._project, module)
        return self._references[module]

    @functools.cached_property
    def _patched(self) -> frozenset[str]:
        return frozenset(name for module in self._project.modules for name in self.references(module).patched)

    def check(self, module: Module, terms: Terms) -> Result:
        settings, events = terms.settings, self._trace.events_by_line(module.source)
        found = list(self._of_names(module))
        if_old: list[Finding] = []
        may_be_old = terms.age.is_before(METHOD_CHANGED) is not False
        for site in copies.sites(self._evaluator, module, events, may_be_old):
            is_old = copy_rule.is_written_before(site, terms.age)
            is_view = site.how in (How.VIEW, How.TENSOR)
            finding = views.check(site) if is_view else copy_rule.check(site, is_old)
            if finding and settings.wants(finding.code, finding.confidence):
                found.append(finding)
            elif is_old is None and not is_view:
                if_old += filter(None, [copy_rule.check(site, True)])
        noqa = Noqa(module.source) if found or if_old else None

        def is_wanted(finding: Finding) -> bool:
            is_silenced = noqa is not None and noqa.silences(finding.code, finding.lines)
            return settings.wants(finding.code, finding.confidence) and not is_silenced

        findings = sorted(
            filter(is_wanted, found), key=lambda each: (each.location[:4], each.code, each.message)
        )
        target = min(settings.target_version or terms.required or self._release, self._release)
        if findings:
            is_firm = settings.target_version is not None
            context = Context(self._project, self._release, target, is_firm, self._patched)
            plan.attach_fixes(findings, context, self._evaluator)
        return Result(findings, sum(map(is_wanted, if_old)))

    def _of_names(self, module: Module) -> Iterator[Finding]:
        references, evaluator, guards, release = (
            self.references(module),
            self._evaluator,
            self.guards,
            self._release,
        )
        events = self._trace.events_by_line(module.source)
        yield from names.check(references, self._project, guards, release)
        yield from arguments.check_keywords(references, guards, release)
        yield from arguments.check_options(references, guards, release)
        yield from members.check_members(module, evaluator, guards, release, events)
        yield from members.check_probes(references, evaluator, guards, release)
        yield from defaults.check(module, self._project)
        yield from comparisons.check(module, evaluator, guards, events)
