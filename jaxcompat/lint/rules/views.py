"""JC201 and JC202: host views of a JAX array that something writes to."""

from __future__ import annotations

from collections.abc import Iterator

from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.findings import Finding, finding_at, locate
from jaxcompat.lint.fixes import conversions, copies
from jaxcompat.lint.fixes.conversions import Conversion, Shape
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.actions import Action
from jaxcompat.lint.inference.sites import How, Site, Use
from jaxcompat.lint.inference.values import Certainty, Kind, Relation
from jaxcompat.lint.rules.base import File, rule


@rule(
    "JC201",
    "A read-only host view of a JAX array is written to",
    "`np.asarray(x)` and `jax.device_get(x)` are read-only on every JAX.",
    """
    -mask = np.asarray(x)
    +mask = np.array(x)
     mask[0] = 0
    """,
)
def check_writes(file: File) -> Iterator[Finding]:
    return _views(file, is_shared=False)


@rule(
    "JC202",
    "A torch tensor shares the memory of a JAX array",
    """
    torch has no read-only tensors, so it can write into an array that JAX takes to be immutable.
    `jaxcompat.torch.to_torch` converts safely.
    """,
    """
     import torch
    -tensor = torch.from_numpy(np.asarray(x))
    +tensor = torch.from_numpy(np.array(x))
    """,
)
def check_tensors(file: File) -> Iterator[Finding]:
    yield from _views(file, is_shared=True)
    yield from filter(None, (_tensor(file, site) for site in file.copies if site.how is How.TENSOR))


def _views(file: File, is_shared: bool) -> Iterator[Finding]:
    for site in (each for each in file.copies if each.how is How.VIEW):
        if rated := [(rating, use) for use in site.uses if (rating := _rate(site, use))]:
            confidence, use = max(rated, key=lambda pair: (pair[0], -pair[1].node.lineno))
            if is_shared == (use.action is Action.SHARES_WITH_TORCH):
                yield _view(file, site, use, confidence)


def _view(file: File, site: Site, use: Use, confidence: Confidence) -> Finding:
    conversion = conversions.for_view(site, use, confidence)
    message = f"{site.callee} of a JAX array is a read-only view, and it {use.description}."
    message += f" {conversions.advice(conversion)}"
    finding = finding_at(site.call, confidence, message, lambda: copies.convert(conversion, file.context))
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


def _tensor(file: File, site: Site) -> Finding | None:
    known = [each for each in values.arrays(site.source) if each.kind is Kind.JAX]
    if not any(each.certainty > Certainty.ONE_BACKEND for each in known):
        return None
    confidence = Confidence.CERTAIN if site.is_surely_jax else Confidence.LIKELY
    message = f"{site.callee} lets torch write into an immutable JAX array."
    message += " Add .clone(), or use jaxcompat.torch.to_torch."
    conversion = Conversion(site, "", Shape.ARRAY, False, None)
    return finding_at(site.call, confidence, message, lambda: copies.convert(conversion, file.context))
