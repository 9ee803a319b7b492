"""JC501: an installed library that is itself too old for stock JAX."""

from __future__ import annotations

import ast
import functools
import os
import re
import sys
from collections.abc import Iterator

from jaxcompat._dating import distributions, pins
from jaxcompat._dating.dates import UNDATED
from jaxcompat._dating.distributions import Distribution
from jaxcompat._dating.evidence import combine
from jaxcompat._history import catalogue, changes, versions
from jaxcompat._history.versions import Version
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.project import full_name
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules.base import Analysis, File, rule

_SKIPPED = UNDATED | getattr(sys, "stdlib_module_names", frozenset())
_REMEDY = (
    "Upgrade it, or run under the compatibility layer. An upgrade may change the library's own API, which "
    "jaxcompat neither reports nor fixes."
)


@rule(
    "JC501",
    "An installed library is too old for stock JAX",
    """
    Each library that the code imports, or that those require, is looked up in the environment that runs the
    linter. It is reported once if it needs a name that JAX has removed since its release, or if a trace shows
    that it needed the compatibility layer. The linter edits no installed library. Changes to a library's own
    API, such as Flax's removal of `flax.optim`, are not JAX's, and no rule reports or fixes them.
    """,
    """
    -flax==0.4.0
    +flax
    """,
)
def check(file: File) -> Iterator[Finding]:
    traced, seen = file.analysis.once(_traced), set[str]()
    for alias in file.module.imports:
        top, statement = full_name(alias).partition(".")[0], syntax.parent(alias)
        if (
            not top
            or top in _SKIPPED
            or not isinstance(statement, ast.stmt)
            or not file.project.dotted_names(alias)
        ):
            continue
        reasons = {top: f"{top} needed {traced[top]} in the traced run"} if top in traced else {}
        for library in _with_requirements(top):
            title = f"{library.name} {library.version}"
            title += f", which {top} requires," * (library.package != top)
            if needed := traced.get(library.package):
                reasons[library.package] = f"{title} needed {needed} in the traced run"
            elif needed := _removed_name(library, file.release):
                reasons[library.package] = f"{title} uses {needed}"
        for package in sorted(reasons.keys() - seen):
            seen.add(package)
            message = f"{reasons[package]}, so it is too old for stock JAX. {_REMEDY}"
            finding = finding_at(statement, Confidence.LIKELY, message)
            finding.group = package
            yield finding


def _traced(analysis: Analysis) -> dict[str, str]:
    """For each top-level package that needed the compatibility layer, the first thing that it needed."""
    found: dict[str, str] = {}
    for event in analysis.trace.events:
        change = changes.BEHAVIOURS.get(event.name)
        if event.kind == "removed" and not (change and change.follows_program):
            found.setdefault(event.module.partition(".")[0], event.name)
    return found


@functools.cache
def _installed() -> dict[str, list[Distribution]]:
    """The distributions that may use JAX, by name and by import name. The first on `sys.path` wins."""
    found: dict[str, list[Distribution]] = {}
    for folder in reversed(sys.path):
        for top, owners in distributions.in_folder(os.path.abspath(folder)).items():
            found.update({top: owners, **{each.name: [each] for each in owners if each.name != top}})
    return found


@functools.cache
def _with_requirements(name: str) -> list[Distribution]:
    found = list(_installed().get(name, []))
    for library in found:
        metadata = os.path.join(library.folder, library.info, "METADATA")
        text = pins.read_text(metadata) if os.path.isfile(metadata) else ""
        for required in re.findall(r"^Requires-Dist: *([\w.-]+)(?!.*extra)", text, re.MULTILINE):
            owners = _installed().get(distributions.normalise(required), [])
            found += [each for each in owners if each not in found and each.package not in _SKIPPED]
    return found


@functools.cache
def _removed_name(library: Distribution, release: Version) -> str | None:
    """A name that the library needs, and that JAX has removed since the library came out."""
    date = combine(library.evidence(release), release).newest if library.uses_jax() else None
    if date is None or date >= release:
        return None
    entries = filter(None, map(catalogue.lookup, sorted(library.needed_names("jax"))))
    removed = [(when, each.name) for each in entries if (when := each.removed_by(release)) and when > date]
    return f"{min(removed)[1]}, which JAX {versions.show(min(removed)[0])} removed" if removed else None
