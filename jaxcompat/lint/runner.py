"""Check sources, and fix them until nothing more can be fixed."""

from __future__ import annotations

import collections
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxcompat._history.versions import Version
from jaxcompat.lint.checking import Pass, Result, Terms
from jaxcompat.lint.facts import age, releases
from jaxcompat.lint.facts.project import top_package
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding
from jaxcompat.lint.fixes import editor, silencing
from jaxcompat.lint.settings import Configuration
from jaxcompat.lint.sources.requirements import Roots
from jaxcompat.lint.sources.source import Source, Unreadable, too_deep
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


class Linter:
    def __init__(
        self,
        configuration: Configuration,
        trace: Trace | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
        release: Version | None = None,
    ) -> None:
        self._configuration, self._trace, self._progress = configuration, trace or Trace(), progress
        self._installed = release or releases.installed()
        self.release = release or releases.to_check_against(self._installed)
        self.errors: dict[str, None] = {}
        # By path. They are settled before any fix, which would make the code look younger.
        self.terms: dict[str, Terms] = {}
        self._modules: dict[Source, Module] = {}

    def check(self, sources: list[Source], only: list[Source] | None = None) -> dict[Source, Result]:
        """The result for each source that can be checked. With `only`, the others are merely read."""
        results = {}
        with _analysing():
            modules = self._parse(sources)
            current = Pass(modules, self.release, self._trace)
            self._settle_terms([each for each in modules if each.source.path not in self.terms], current)
            for done, module in enumerate(modules):
                self._progress((len(modules) + done) // 2, len(sources))
                if only is None or module.source in only:
                    with self._reporting(module.source):
                        results[module.source] = current.check(module, self.terms[module.source.path])
        return results

    def fix(self, results: dict[Source, Result], unsafe: bool) -> dict[Source, Source]:
        """What becomes of each source that has been checked. Nothing is written."""
        latest = {source: source for source in results}
        for _ in range(_MAX_PASSES):
            fixed = {source: self._fix_once(source, result, unsafe) for source, result in results.items()}
            changed = [new for old, new in fixed.items() if new is not old]
            if not changed:
                return latest
            latest = {first: fixed.get(last, last) for first, last in latest.items()}
            results = self.check(list(latest.values()), changed)
        for first, last in latest.items():
            if last in results and self._fix_once(last, results[last], unsafe) is not last:
                self.errors[f"{first.path}: left unfixed, because its fixes do not come to an end"] = None
                latest[first] = first
        return latest

    def silence(self, results: dict[Source, Result]) -> dict[Source, Source]:
        """What becomes of each source once its findings have noqa comments. Nothing is written."""
        latest = {source: source for source in results}
        for source, result in results.items():
            with self._reporting(source):
                latest[source] = silencing.silence(source, result.findings) if result.findings else source
        return latest

    def _fix_once(self, source: Source, result: Result, unsafe: bool) -> Source:
        try:
            with _analysing():
                fixes = [finding.fix for finding in fixable(result.findings, unsafe) if finding.fix]
                fixed = editor.apply(self._modules[source], fixes)
                if fixed is not source:
                    self._modules[fixed] = Module(fixed)
            if len(fixed.problems) > len(source.problems):
                raise Unreadable(fixed.problems[-1])
        except Unreadable as error:
            self.errors[f"{source.path}: left unfixed, because the result would be wrong: {error}"] = None
            return source
        return fixed

    def _parse(self, sources: list[Source]) -> list[Module]:
        for done, source in enumerate(sources):
            self._progress(done // 2, len(sources))
            self.errors.update(dict.fromkeys(source.problems))
            with self._reporting(source):
                if source not in self._modules:
                    self._modules[source] = Module(source)
        return [self._modules[source] for source in sources if source in self._modules]

    def _settle_terms(self, modules: list[Module], current: Pass) -> None:
        roots = Roots()
        by_project = collections.defaultdict(list)
        for module in modules:
            root = roots.of(Path(module.path).parent)
            by_project[root.folder if root else top_package(module.path)].append(module)
        for members in by_project.values():
            root = roots.of(Path(members[0].path).parent)
            requirements = root.requirements if root else []
            required = min(filter(None, (age.oldest_required(requirements), self._installed)), default=None)
            by_requirement = age.by_requirements(requirements)
            ages = {}
            for module in members if not by_requirement.is_telling else ():
                with self._reporting(module.source):
                    ages[module] = age.by_names(current.references(module), current.guards)
            shared = age.overlap(ages.values(), "the names that the project uses")
            for module in members:
                settings = self._configuration.for_file(module.path)
                stated = age.Age(settings.as_of, settings.as_of, "--as-of") if settings.as_of else None
                witnesses = filter(None, (stated, by_requirement, ages.get(module), shared))
                written = next((each for each in witnesses if each.is_telling), age.Age())
                self.terms[module.source.path] = Terms(settings, written, required)

    @contextmanager
    def _reporting(self, source: Source) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self.errors[str(error)] = None
        except RecursionError:
            self.errors[str(too_deep(source.path))] = None
