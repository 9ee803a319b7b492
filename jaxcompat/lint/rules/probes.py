"""JC303: calls of `hasattr` and `getattr` that now silently find nothing."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from jaxcompat._history import catalogue
from jaxcompat._history.catalogue import Entry
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import conditions, releases, syntax, vocabulary
from jaxcompat.lint.facts.project import Project, is_jax
from jaxcompat.lint.facts.references import Probe
from jaxcompat.lint.findings import Finding, Fix, finding_at
from jaxcompat.lint.fixes import names
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule
from jaxcompat.lint.rules.members import COMMON


@rule(
    "JC303",
    "A hasattr probe for something that JAX has removed",
    """
    The probe raises nothing and is always False, so the code behind it silently never runs. A probe that has
    another branch for today's JAX is a guard, and is left alone. In code from before the removal, the other
    branch is usually for an even older JAX, so the probe is reported unless that branch uses a newer name.
    """,
    """
    -on_device = hasattr(x, "device_buffer")
    +on_device = isinstance(x, jax.Array)
    """,
)
def check(file: File) -> Iterator[Finding]:
    for probe in file.references.probes:
        call, is_hasattr = probe.call, syntax.last_name(probe.call.func) == "hasattr"
        owners = [name for name in file.project.dotted_names(call.args[0]) if is_jax(name)]
        if owners:
            entry = releases.entries(f"{owners[0]}.{probe.attribute}")[-1] if is_hasattr else None
        else:
            entry = None if probe.attribute in COMMON else catalogue.lookup(f"jax.Array.{probe.attribute}")
        if probe.literal is not call.args[1] or entry is None or not entry.removed_by(file.release):
            continue
        confidence = (
            _rate_module_probe(file, probe, entry) if owners else _rate_array_probe(probe, file.project)
        )
        if confidence is not None and not file.guards.skip(call):
            message = f"This silently finds nothing now: {_wording.removal(entry, file.release)}"
            fix = functools.partial(_fix, file, call, entry)
            yield finding_at(call, confidence, message, fix if is_hasattr else None)


def _rate_module_probe(file: File, probe: Probe, entry: Entry) -> Confidence | None:
    alternative = conditions.otherwise(probe.call)
    if not alternative:
        return Confidence.POSSIBLE if alternative is None else Confidence.LIKELY
    parts = (node for branch in alternative for node in ast.walk(branch))
    used = (
        name
        for node in parts
        if isinstance(node, (ast.Attribute, ast.alias))
        for name in file.project.dotted_names(node)
    )
    is_for_later = any(each and each.added > entry.added for name in used for each in releases.entries(name))
    is_old = file.age.is_before(entry.removed_by(file.release) or file.release)
    return Confidence.LIKELY if is_old and not is_for_later else None


def _rate_array_probe(probe: Probe, project: Project) -> Confidence | None:
    """A probe is there to tell kinds of value apart, so the kind of its argument is not inferred."""
    alternative = conditions.otherwise(probe.call) or []
    for node in (node for branch in alternative for node in ast.walk(branch)):
        word = syntax.text_of(node) or (node.attr if isinstance(node, ast.Attribute) else "")
        names = project.dotted_names(node) if isinstance(node, (ast.Name, ast.Attribute)) else []
        if word in vocabulary.JAX_ONLY_MEMBERS or any(name.startswith(("jax.", "numpy.")) for name in names):
            return None  # it has a way for today's arrays
    is_foreign = probe.attribute in project.member_names or not project.reaches_jax(
        syntax.module_of(probe.call)
    )
    return None if is_foreign else Confidence.LIKELY


def _fix(file: File, call: ast.Call, entry: Entry) -> Fix | None:
    draft = Draft(file.context, call, is_safe=False)
    if entry.name.startswith("jax.Array."):
        draft.replace(call, f"isinstance({draft.argument(call.args[0])}, {draft.name('jax.Array')})")
    elif releases.rewrites(releases.record(entry)) or releases.is_public(
        names.new_name(entry, file.context) or "._"
    ):
        draft.replace(call, "True")  # the next pass fixes the use behind it
    return draft.finish()
