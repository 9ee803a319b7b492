"""The lines that close a report."""

from __future__ import annotations

from jaxcompat._history import changes, versions
from jaxcompat.lint.checking import Result
from jaxcompat.lint.rules import behaviours
from jaxcompat.lint.runner import Linter, one_of_each_group


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def summarise(linter: Linter, results: list[Result], done: str = "") -> str:
    """`done` says what the run has done to the files, if anything."""
    findings = one_of_each_group(finding for result in results for finding in result.findings)
    text = count(len(findings), "finding") if findings else "No findings"
    text += f" in {count(len(results), 'file')}"
    if done:
        text = f"{done}. {text} after that"
    fixes = [finding.fix for finding in findings if finding.fix]
    safe = sum(fix.is_safe for fix in fixes)
    if safe:
        text += f"; --fix mends {safe}"
    if len(fixes) > safe:
        text += f"; --fix --unsafe-fixes mends {len(fixes) - safe}{' more' if safe else ''}"
    sentences = [f"{text}.", f"Checked against JAX {versions.show(linter.release)}.", *_ages(linter)]
    if hidden := len(one_of_each_group(each for result in results for each in result.depend_on_age)):
        sentences.append(
            f"{hidden} more {'depends' if hidden == 1 else 'depend'} on --as-of: "
            "give the JAX version or the date that the code was written for."
        )
    if not linter.trace.is_given and (unseen := _only_in_a_run(linter)):
        sentences.append(
            f"Only a run can show {count(unseen, 'more kind')} of change: "
            "record one with `jaxcompat run --trace FILE`, and pass --trace FILE."
        )
    return " ".join(sentences)


def _ages(linter: Linter) -> list[str]:
    ages = {terms.age for terms in linter.terms.values()}
    old = sorted(age for age in ages if age.newest and age.newest < linter.release)
    part = "Some of the code" if len(ages) > 1 else "The code"
    return [
        f"{part} is for JAX {versions.show(age.newest or ())}{' or earlier' * (age.oldest != age.newest)}: "
        f"{age.reason}."
        for age in old[:1]
    ]


def _only_in_a_run(linter: Linter) -> int:
    """How many of JAX's changes since the code's date the source may not show."""
    oldest = min((terms.age.oldest for terms in linter.terms.values()), default=linter.release)
    since = (each for each in changes.BEHAVIOURS.values() if oldest < each.changed <= linter.release)
    return sum(not behaviours.is_shown_by_source(each) for each in since)


def private_names(path: str, names: set[str]) -> str:
    return (
        f"{path}: the fixes use private names of JAX, which have no public spelling and may change in any "
        f"release: {', '.join(sorted(names))}"
    )
