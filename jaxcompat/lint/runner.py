"""Lint sources, and fix them until nothing more can be fixed."""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from jaxcompat.lint.analysis import driver, sites, triggers
from jaxcompat.lint.analysis.program import Module, Project
from jaxcompat.lint.evidence import Evidence
from jaxcompat.lint.files.acquittal import acquitting
from jaxcompat.lint.files.source import Source, too_deep
from jaxcompat.lint.findings import Confidence, Finding, Unreadable, lines_of
from jaxcompat.lint.fixes.editor import Editor
from jaxcompat.lint.rules import comparisons, copies
from jaxcompat.lint.settings import Configuration, is_silenced

_MAX_PASSES = 12
_MAX_CALLS = 10_000
_TRACED_AS = {sites.METHOD: ("copy",), sites.FUNCTION: ("__copy__", "__deepcopy__"), sites.PICKLE: ("",)}


@contextmanager
def _analysing() -> Iterator[None]:
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _MAX_CALLS))
    # Syntax trees are many small objects that reference counting frees; scanning them doubles the time.
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


class Linter:
    def __init__(
        self,
        configuration: Configuration,
        evidence: Evidence | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._configuration, self._evidence, self._progress = configuration, evidence or Evidence(), progress
        self.errors: dict[str, None] = {}
        self.fixed = 0

    def check(self, sources: list[Source]) -> dict[Source, list[Finding]]:
        lines: dict[Source, list[int]] = {}
        entries: set[str] = set()
        surveyed, studied = Project(follows_calls=False), Project(follows_calls=True)
        modules = {source: (surveyed.add(source), studied.add(source)) for source in sources}
        triggered = {source: triggers.lines(source.code) for source in sources}
        with _analysing(), acquitting([source for source in sources if not triggered[source]]) as acquitted:
            for done, (source, (module, studied_module)) in enumerate(modules.items()):
                self._progress(done // 2, len(sources))
                self.errors.update(dict.fromkeys(source.problems))
                with self._reporting(source):
                    lines[source] = studied_module.studied_lines = driver.survey(module, triggered[source])
                    studied_module.events = self._evidence.lines(source)
                    entries |= driver.entry_names(module)
            studied_sources, checked = [], []
            for done, source in enumerate(lines, len(sources)):
                self._progress(done // 2, len(sources))
                module = modules[source][1]
                with self._reporting(source):
                    callees = driver.called_from(modules[source][0], entries)
                    if lines[source] or callees:
                        driver.study(module, callees)
                    studied_sources.append(source)
            valid = acquitted()
            for source in studied_sources:
                with self._reporting(source):
                    if source not in valid:
                        source.check_syntax()
                    checked.append(source)
            # Only now: a later module may use a copy that an earlier one made.
            return {source: self._findings(*modules[source]) for source in checked}

    @contextmanager
    def _reporting(self, source: Source) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self.errors[str(error)] = None
        except RecursionError:
            self.errors[str(too_deep(source.path))] = None

    def _findings(self, surveyed: Module, module: Module) -> list[Finding]:
        source, events = module.source, module.events

        def seen(lines: range, names: tuple[str, ...]) -> bool:
            return any(event.name in names for line in lines for event in events.get(line, ()))

        found = []
        for site in module.sites.values():
            found.append(copies.judge(site, seen(lines_of(site.node), _TRACED_AS.get(site.kind, ()))))
        # The survey cannot know whose attribute is asked for, but it settles the rest.
        settled = {key: each for key, each in surveyed.removed.items() if each.code in ("JC301", "JC304")}
        compared = [line for line in events if seen(range(line, line + 1), ("==",))]
        for finding in {**settled, **module.removed, **dict(comparisons.traced(source, compared))}.values():
            names = tuple(re.findall(r"Array(\.\w+) was removed", finding.message))
            found.append(
                finding._replace(confidence=Confidence.CERTAIN) if seen(finding.lines, names) else finding
            )

        settings = self._configuration.for_folder(os.path.dirname(source.path))
        wanted = [finding for finding in found if finding and settings.wants(finding)]
        if wanted and "noqa" in source.code.lower():
            comments = source.comments
            wanted = [
                f for f in wanted if not is_silenced(f.code, (comments.get(line, "") for line in f.lines))
            ]
        return sorted(wanted, key=lambda f: (f.lines.start, f.location.column, f.code, f.message))

    def fix(self, sources: list[Source], unsafe: bool) -> dict[Source, list[Finding]]:
        """The fixed sources, in the same order, with the findings that remain. Nothing is written."""
        for _ in range(_MAX_PASSES):
            findings = self.check(sources)
            fixed = [self._fix_once(source, findings.get(source, []), unsafe) for source in sources]
            if fixed == sources:
                return findings
            sources = fixed
            gc.collect()
        return self.check(sources)

    def _fix_once(self, source: Source, findings: list[Finding], unsafe: bool) -> Source:
        fixes = [finding.fix for finding in findings if finding.fix and (finding.safe or unsafe)]
        if not fixes:
            return source
        try:
            with _analysing():
                editor = Editor(source)
                count = sum(editor.accept(fix(editor)) for fix in fixes)
                if not count:
                    return source
                result = editor.result()
                result.check_syntax()
            if len(result.problems) > len(source.problems):
                raise Unreadable(result.problems[-1])
        except Unreadable as error:
            self.errors[f"{source.path}: left unfixed, because the result would be wrong: {error}"] = None
            return source
        self.fixed += count
        return result
