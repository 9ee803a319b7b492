"""JC201 and JC202: host views of a JAX array that something writes to."""

from __future__ import annotations

from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts import values
from jaxcompat.lint.facts.sites import How, Site, Use
from jaxcompat.lint.facts.uses import Action
from jaxcompat.lint.facts.values import Certainty, Kind, Relation
from jaxcompat.lint.findings import Finding, finding_at, locate
from jaxcompat.lint.rules import conversions
from jaxcompat.lint.rules.subjects import Conversion, Shape


def check(site: Site) -> Finding | None:
    if site.how is How.TENSOR:
        return _tensor(site)
    rated = [(rating, use) for use in site.uses if (rating := _rate(site, use))]
    if not rated:
        return None
    confidence, use = max(rated, key=lambda pair: (pair[0], -pair[1].node.lineno))
    subject = conversions.for_view(site, use, confidence)
    message = f"{site.callee} of a JAX array is a read-only view, and it {use.description}."
    code = "JC202" if use.action is Action.SHARES_WITH_TORCH else "JC201"
    finding = finding_at(site.call, code, confidence, f"{message} {conversions.advice(subject)}", subject)
    finding.use = locate(use.node)
    return finding


def _rate(site: Site, use: Use) -> Confidence | None:
    if use.action not in conversions.WRITING | {Action.SHARES_WITH_TORCH} or use.is_caught:
        return None
    if use.action in (Action.AUGMENTS, Action.UPDATES_ALIAS) and use.mark.relation is not Relation.SAME:
        return None  # an element is a scalar, and `+=` rebinds it
    if use.array.certainty is Certainty.ONE_BACKEND:
        return Confidence.POSSIBLE
    if use.array.kind is Kind.UNKNOWN:  # a tree's structure may be written, and so may its NumPy leaves
        is_of_array = use.action is Action.WRITES and not site.may_be_numpy
        return Confidence.LIKELY if is_of_array else None if site.shows_container else Confidence.POSSIBLE
    is_sure = use.array.certainty >= Certainty.CALLED_WITH and use.is_only_value and not site.may_be_numpy
    return Confidence.CERTAIN if is_sure else Confidence.LIKELY


def _tensor(site: Site) -> Finding | None:
    known = [each for each in values.arrays(site.source) if each.kind is Kind.JAX]
    if not any(each.certainty > Certainty.ONE_BACKEND for each in known):
        return None
    confidence = Confidence.CERTAIN if site.is_surely_jax else Confidence.LIKELY
    message = f"{site.callee} lets torch write into an immutable JAX array."
    message += " Add .clone(), or use jaxcompat.torch.to_torch."
    return finding_at(site.call, "JC202", confidence, message, Conversion(site, "", Shape.ARRAY, False, None))
