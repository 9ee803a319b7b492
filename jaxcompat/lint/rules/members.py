"""JC302 and JC303: members that JAX's classes have lost, and probes that therefore find nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat._base.trace_file import Event
from jaxcompat._history import catalogue
from jaxcompat._history.versions import Version
from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts import conditions, memo, releases, syntax, values, vocabulary
from jaxcompat.lint.facts.evaluator import Evaluator
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.project import Project, is_jax
from jaxcompat.lint.facts.references import Probe, References
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.facts.values import Certainty, Kind
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules import wording
from jaxcompat.lint.rules.subjects import DeadProbe, RemovedMember

_MEMBERS = {
    entry.name.rpartition(".")[2]: entry
    for owner in ("jax.Array", "jax.core.Primitive", "jax.core.Trace")
    for entry in catalogue.members(owner)
    if entry.removed is not None
}
# Other classes have these too, so they count only on a known JAX array.
_COMMON = ("split", "tile", "broadcast", "broadcast_in_dim", "copy_to_device", "device")


def check_members(
    module: Module, evaluator: Evaluator, guards: Guards, release: Version, events: dict[int, list[Event]]
) -> Iterator[Finding]:
    for name, entry in _MEMBERS.items():
        for node in module.attributes.get(name, ()) if entry.removed_by(release) else ():
            if not isinstance(node.ctx, ast.Load) or not _fits(node) or evaluator.project.dotted_names(node):
                continue
            seen = [event.name for event in events.get(node.end_lineno or 0, ())]
            was_seen = any(each.endswith(f".{name}") for each in seen)
            confidence = Confidence.CERTAIN if was_seen else _is_of_array(node.value, name, evaluator)
            if confidence is not None and not guards.protect(node, "AttributeError"):
                subject = RemovedMember(node, entry, confidence is Confidence.CERTAIN)
                yield finding_at(node, "JC302", confidence, wording.removal(entry, release), subject)


def _fits(node: ast.Attribute) -> bool:
    """Whether the member is used as the array's was."""
    call = syntax.call_of(node)
    if node.attr not in _COMMON or call is None:
        return node.attr not in _COMMON
    if node.attr == "device":
        return not call.args and not call.keywords
    return bool(call.args or call.keywords) and syntax.text_of(next(iter(call.args), None)) is None


def _is_of_array(owner: ast.expr, name: str, evaluator: Evaluator) -> Confidence | None:
    project, module = evaluator.project, syntax.module_of(owner)
    if name in (*_COMMON, "level") and not project.reaches_jax(module):
        return None
    evaluator.memo.new_topic(memo.GLANCE)
    value = evaluator.value(owner)
    if name == "level":
        return Confidence.LIKELY if values.Outside("jax.core.Trace") in value else None
    arrays = values.arrays(value)
    known = [each for each in arrays if each.kind is Kind.JAX]
    if any(each.certainty > Certainty.ONE_BACKEND for each in known):
        is_sure = len(known) == len(value) and all(each.certainty is Certainty.PROVEN for each in known)
        return Confidence.CERTAIN if is_sure else Confidence.LIKELY
    if all(each.kind is Kind.NUMPY for each in arrays) or name in project.member_names:
        return None
    if (name in _COMMON and name != "device") or not project.reaches_jax(module):
        return None
    return Confidence.POSSIBLE if name == "device" else Confidence.LIKELY


def check_probes(
    references: References, evaluator: Evaluator, guards: Guards, release: Version
) -> Iterator[Finding]:
    project = evaluator.project
    for probe in references.probes:
        call, is_hasattr = probe.call, syntax.last_name(probe.call.func) == "hasattr"
        owners = [name for name in project.dotted_names(call.args[0]) if is_jax(name)]
        if owners:
            entry = releases.entries(f"{owners[0]}.{probe.attribute}")[-1] if is_hasattr else None
        else:
            entry = None if probe.attribute in _COMMON else catalogue.lookup(f"jax.Array.{probe.attribute}")
        if entry is None or not entry.removed_by(release) or guards.skip(call):
            continue
        confidence = _rate_module_probe(probe) if owners else _rate_array_probe(probe, project)
        if confidence is not None:
            message = f"This silently finds nothing now: {wording.removal(entry, release)}"
            yield finding_at(
                call, "JC303", confidence, message, DeadProbe(call, entry) if is_hasattr else None
            )


def _rate_module_probe(probe: Probe) -> Confidence | None:
    alternative = conditions.otherwise(probe.call)
    return None if alternative else Confidence.POSSIBLE if alternative is None else Confidence.LIKELY


def _rate_array_probe(probe: Probe, project: Project) -> Confidence | None:
    """A probe is meant for values of several kinds, so what it was seen with says little."""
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
