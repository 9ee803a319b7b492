"""Check sources, and fix them until nothing more can be fixed."""

from __future__ import annotations

import collections
import functools
import gc
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from jaxcompat._dating import pins
from jaxcompat._history.versions import Version
from jaxcompat.lint import checking
from jaxcompat.lint.checking import Result, Terms
from jaxcompat.lint.facts import age, releases
from jaxcompat.lint.facts.project import top_package
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding
from jaxcompat.lint.fixes import editor, silencing, wrapping
from jaxcompat.lint.rules.base import Analysis
from jaxcompat.lint.settings import Configuration
from jaxcompat.lint.sources.source import Source, Unreadable
from jaxcompat.lint.sources.traces import Trace

# Each level of nested fixes takes a pass.
_MAX_PASSES = 20
_MAX_CALLS = 10_000


@contextmanager
def _analysing() -> Iterator[None]:
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _MAX_CALLS))
    gc.disable()  # the syntax trees all live to the end, and scanning them doubles the time
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


def fixable(findings: list[Finding], unsafe: bool) -> list[Finding]:
    return [finding for finding in findings if finding.fix and (finding.fix.is_safe or unsafe)]


def one_of_each_group(findings: Iterable[Finding]) -> list[Finding]:
    """The findings as they are shown."""
    shown: dict[object, Finding] = {}
    for finding in findings:
        shown.setdefault((finding.code, finding.group) if finding.group else finding, finding)
    return list(shown.values())


class Linter:
    def __init__(
        self,
        configuration: Configuration,
        trace: Trace | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        release: Version | None = None,
    ) -> None:
        self._configuration, self.trace, self._progress = configuration, trace or Trace(), progress
        self._installed = release or releases.installed()
        self.release = release or releases.to_check_against(self._installed)
        self.errors: dict[str, None] = {}
        # By path. They are settled before any fix, because fixes make the code look younger.
        self.terms: dict[str, Terms] = {}
        # By path, the private names of JAX that fixes have written.
        self.private_names: dict[str, set[str]] = collections.defaultdict(set)
        self._modules: dict[Source, Module] = {}

    def check(self, sources: list[Source], only: list[Source] | None = None) -> dict[Source, Result]:
        """The result for each source that can be checked. With `only`, the others are merely read."""
        results = {}
        with _analysing():
            modules = self._parse(sources)
            analysis = Analysis(modules, self.release, self.trace)
            self._settle_terms([each for each in modules if each.source.path not in self.terms], analysis)
            for done, module in enumerate(modules):
                self._progress((len(modules) + done) // 2, len(sources))
                if only is None or module.source in only:
                    with self._reporting(module.source, "checking"):
                        terms = self.terms[module.source.path]
                        results[module.source] = checking.check(module, analysis, terms, self.errors)
        return results

    def fix(self, results: dict[Source, Result], unsafe: bool) -> dict[Source, Source]:
        """What becomes of each source that has been checked. Nothing is written."""
        latest = {source: source for source in results}
        for remaining in reversed(range(_MAX_PASSES)):
            fixed = {source: self._fix_once(source, result, unsafe) for source, result in results.items()}
            changed = [new for old, new in fixed.items() if new is not old]
            latest = {first: fixed.get(last, last) for first, last in latest.items()}
            if not changed or not remaining:
                break
            results = self.check(list(latest.values()), changed)
        for first, last in latest.items():
            if last in changed:
                self.errors[f"{first.path}: left unfixed, because its fixes do not come to an end"] = None
                latest[first] = first
            elif last is not first:
                with self._reporting(first, "wrapping long lines"), _analysing():
                    latest[first] = wrapping.wrap(first, self._modules[last])
        return latest

    def silence(self, results: dict[Source, Result]) -> dict[Source, Source]:
        """What becomes of each source once its findings have noqa comments. Nothing is written."""
        latest = {source: source for source in results}
        for source, result in results.items():
            with self._reporting(source, "adding noqa comments"):
                latest[source] = silencing.silence(source, result.findings) if result.findings else source
        return latest

    def _fix_once(self, source: Source, result: Result, unsafe: bool) -> Source:
        fixes = [finding.fix for finding in fixable(result.findings, unsafe) if finding.fix]
        with self._reporting(source, "fixing"), _analysing():
            fixed, made = editor.apply(self._modules[source], fixes)
            try:
                if made:
                    self._modules[fixed] = Module(fixed)
                if len(fixed.problems) > len(source.problems):
                    raise Unreadable(fixed.problems[-1])
            except Unreadable as error:
                cause = f"because the result would be wrong: {error}"
                raise Unreadable(f"{source.path}: left unfixed, {cause}") from None
            self.private_names[source.path].update(name for fix in made for name in fix.private_names)
            return fixed
        return source

    def _parse(self, sources: list[Source]) -> list[Module]:
        for done, source in enumerate(sources):
            self._progress(done // 2, len(sources))
            self.errors.update(dict.fromkeys(source.problems))
            with self._reporting(source, "parsing"):
                if source not in self._modules:
                    self._modules[source] = Module(source)
        return [self._modules[source] for source in sources if source in self._modules]

    def _settle_terms(self, modules: list[Module], analysis: Analysis) -> None:
        project_of, package_of = functools.cache(pins.project_of), functools.cache(top_package)
        groups = collections.defaultdict(list)
        for module in modules:
            folder = os.path.dirname(module.path)
            project, package = project_of(folder), package_of(folder)
            groups[age.installation(package) or (project.folder if project else package)].append(module)
        for key, members in groups.items():
            project = project_of(os.path.dirname(members[0].path))
            requirements = project.requirements if project else []
            required = min(filter(None, (age.oldest_required(requirements), self._installed)), default=None)
            evidence = itertools.chain(
                pins.evidence(requirements) if isinstance(key, str) else key.evidence(self.release),
                age.by_names(map(analysis.references, members), analysis.guards),
                age.by_libraries(members, analysis.project, self.release) if isinstance(key, str) else (),
            )
            inferred: age.Age | None = None
            for module in members:
                settings = self._configuration.for_file(module.path)
                stated = settings.date_of(os.path.basename(package_of(os.path.dirname(module.path))))
                if stated is None and inferred is None:
                    inferred = age.Age()
                    with self._reporting(module.source, "dating its project"):
                        inferred = age.settle(evidence, self.release)
                given = stated and age.settle([stated], self.release)._replace(is_stated=True)
                written = given or inferred or age.Age()
                self.terms[module.source.path] = Terms(settings, written, required)

    def _reporting(self, source: Source, task: str) -> AbstractContextManager[None]:
        return checking.reporting(self.errors, source.path, task)
