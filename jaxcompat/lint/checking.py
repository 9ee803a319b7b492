"""Run the rules on one module, and make the fixes of the findings that are to be shown."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from jaxcompat._history.versions import Version
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts.age import Age
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding
from jaxcompat.lint.fixes.draft import Context
from jaxcompat.lint.rules import RULES
from jaxcompat.lint.rules.base import Analysis, File
from jaxcompat.lint.settings import Settings
from jaxcompat.lint.sources.noqa import Noqa
from jaxcompat.lint.sources.source import Unreadable, too_deep


class Terms(NamedTuple):
    """What a module is judged by."""

    settings: Settings
    age: Age
    # The oldest JAX that its project requires, or the installed one if that is older.
    required: Version | None


@dataclasses.dataclass
class Result:
    findings: list[Finding]
    # Those that would be shown if the code were known to be old.
    depend_on_age: list[Finding]


@contextmanager
def reporting(errors: dict[str, None], path: str, task: str) -> Iterator[None]:
    """Turns a failure into an error that names the file, so that the run goes on."""
    try:
        yield
    except Unreadable as error:
        errors[str(error)] = None
    except RecursionError:
        errors[str(too_deep(path))] = None
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        errors[f"{path}: {task} failed ({cause}). This is a bug in jaxcompat; please report it."] = None


def check(module: Module, analysis: Analysis, terms: Terms, errors: dict[str, None]) -> Result:
    settings, release, path = terms.settings, analysis.release, module.source.path
    target = min(settings.target_version or terms.required or release, release)
    is_firm = settings.target_version is not None
    context = Context(analysis.project, release, target, is_firm, analysis.patched, terms.age)
    file = File(module, analysis, terms.age, context, settings.min_confidence or Confidence.LIKELY)
    for rule in RULES.values():
        with reporting(errors, path, f"rule {rule.code}"):
            for finding in rule.check(file):
                finding.code = rule.code
                file.findings.append(finding)
    wanted = [each for each in file.findings if settings.wants(each.code, each.confidence)]
    if wanted:
        noqa = Noqa(module.source)
        wanted = [each for each in wanted if not noqa.silences(each.code, each.lines)]
    shown = [each for each in wanted if not each.depends_on_age]
    # In the order in which they were found: the fix of an import builds on those of its uses.
    for finding in shown:
        with reporting(errors, path, f"the fix for {finding.code} on line {finding.location.line}"):
            finding.fix = finding.make_fix() if finding.make_fix else None
    shown.sort(key=lambda each: (each.location[:4], each.code, each.message))
    return Result(shown, [each for each in wanted if each.depends_on_age])
