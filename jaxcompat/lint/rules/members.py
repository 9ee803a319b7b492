"""JC302: members that JAX's classes have lost."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from jaxcompat._history import catalogue
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import syntax
from jaxcompat.lint.findings import Finding, finding_at, lines_of
from jaxcompat.lint.fixes import names
from jaxcompat.lint.inference import memo, values
from jaxcompat.lint.inference.evaluator import Evaluator
from jaxcompat.lint.inference.values import Certainty, Kind
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule

_MEMBERS = {
    entry.name.rpartition(".")[2]: entry
    for owner in ("jax.core.ShapedArray", "jax.Array", "jax.core.Primitive", "jax.core.Trace")
    for entry in catalogue.members(owner)
    if entry.removed is not None
}
# Other classes have these too, so they count only on a known JAX array.
COMMON = ("split", "tile", "broadcast", "broadcast_in_dim", "copy_to_device", "device")


@rule(
    "JC302",
    "A method or attribute that JAX's classes have lost",
    """
    Members that other classes have too, such as `split`, are reported only on a value that the source or a
    trace shows to be JAX's.
    """,
    """
    -values = x.to_py()
    +values = np.asarray(x)
    """,
)
def check(file: File) -> Iterator[Finding]:
    for name in _MEMBERS.keys() & file.module.attributes.keys():
        entry = _MEMBERS[name]
        for node in file.module.attributes[name] if entry.removed_by(file.release) else ():
            if not isinstance(node.ctx, ast.Load) or not _fits(node) or file.project.dotted_names(node):
                continue
            on_lines = (each for each in file.traced if set(each.lines) & set(lines_of(node)))
            seen = [each for each in on_lines if each.event.name.endswith(f".{name}")]
            file.explained.update(seen)
            confidence = Confidence.CERTAIN if seen else _is_of_jax(node.value, entry.name, file.evaluator)
            if confidence is Confidence.POSSIBLE and entry.removed and file.age.is_before(entry.removed):
                confidence = (
                    Confidence.LIKELY
                )  # in code of that time, `.device()` is nearly always an array's
            if confidence is not None and not file.guards.protect(node, "AttributeError"):
                is_safe = confidence is Confidence.CERTAIN
                fix = functools.partial(names.respell, node, entry, file.context, file.evaluator, is_safe)
                yield finding_at(node, confidence, _wording.removal(entry, file.release), fix)


def _fits(node: ast.Attribute) -> bool:
    """Whether the member is used as the array's was."""
    call = syntax.call_of(node)
    if node.attr not in COMMON or call is None:
        return node.attr not in COMMON
    if node.attr == "device":
        return not call.args and not call.keywords
    return bool(call.args or call.keywords) and syntax.text_of(next(iter(call.args), None)) is None


def _is_of_jax(owner: ast.expr, member: str, evaluator: Evaluator) -> Confidence | None:
    project, module = evaluator.project, syntax.module_of(owner)
    owner_class, _, name = member.rpartition(".")
    if (name in COMMON or owner_class != "jax.Array") and not project.reaches_jax(module):
        return None
    evaluator.memo.start_query(memo.SMALL_BUDGET)
    value = evaluator.value(owner)
    if owner_class == "jax.core.Trace":
        return Confidence.LIKELY if values.Outside("jax.core.Trace") in value else None
    arrays = values.arrays(value)
    known = [each for each in arrays if each.kind is Kind.JAX]
    if any(each.certainty > Certainty.ONE_BACKEND for each in known):
        is_sure = len(known) == len(value) and all(each.certainty is Certainty.PROVEN for each in known)
        return Confidence.CERTAIN if is_sure else Confidence.LIKELY
    if all(each.kind is Kind.NUMPY for each in arrays) or name in project.member_names:
        return None
    if (name in COMMON and name != "device") or not project.reaches_jax(module):
        return None
    return Confidence.POSSIBLE if name == "device" else Confidence.LIKELY
