"""The lines that close a report."""

from __future__ import annotations

from collections.abc import Iterable

from jaxcompat._history import versions
from jaxcompat._history.versions import Version
from jaxcompat.lint.checking import Result
from jaxcompat.lint.facts.age import METHOD_CHANGED, Age


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def summarise(results: list[Result], ages: Iterable[Age], release: Version, deed: str = "") -> str:
    """`deed` says what the run has done to the files, if anything."""
    findings = [finding for result in results for finding in result.findings]
    text = (
        f"{count(len(findings), 'finding') if findings else 'No findings'} in {count(len(results), 'file')}"
    )
    if deed:
        text = f"{deed}. {text} after that"
    fixes = [finding.fix for finding in findings if finding.fix]
    safe = sum(fix.is_safe for fix in fixes)
    if safe:
        text += f"; --fix mends {safe}"
    if len(fixes) > safe:
        text += f"; --fix --unsafe-fixes mends {len(fixes) - safe}{' more' if safe else ''}"
    sentences = [f"{text}.", f"Checked against JAX {versions.show(release)}."]
    evidence = {age.is_before(METHOD_CHANGED): age.evidence for age in ages if age.is_telling}
    for is_old, reason in sorted(evidence.items(), key=str):
        part = "Some of the code" if len(evidence) > 1 else "The code"
        sentences.append(
            f"{part} is from {'before' if is_old else 'after'} the change to .copy(), by {reason}."
        )
    if hidden := sum(result.depend_on_age for result in results):
        sentences.append(
            f"{hidden} more {'depends' if hidden == 1 else 'depend'} on --as-of: "
            "give the JAX version or the date that the code was written for."
        )
    return " ".join(sentences)
