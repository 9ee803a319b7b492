"""JC101 to JC103: copies that used to give NumPy. The older the code, the less evidence is needed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import age
from jaxcompat.lint.findings import Finding, finding_at, locate
from jaxcompat.lint.fixes import conversions, copies
from jaxcompat.lint.fixes.conversions import FAILING, FOR_JAX, WRITING
from jaxcompat.lint.inference import values
from jaxcompat.lint.inference.actions import Action
from jaxcompat.lint.inference.sites import How, Site, Use
from jaxcompat.lint.inference.values import Array, Certainty, Kind, Relation
from jaxcompat.lint.rules.base import File, rule

_POSSIBLE, _LIKELY, _CERTAIN = Confidence
_CONFIDENCES = {
    Certainty.ONE_BACKEND: _POSSIBLE,
    Certainty.PRESUMED: _LIKELY,
    Certainty.CALLED_WITH: _CERTAIN,
    Certainty.PROVEN: _CERTAIN,
}
# These work on a JAX array, and show that the writer expected NumPy.
_TELLING = {
    Action.COPIES_AGAIN,
    Action.IS_CONVERTED_AT_ONCE,
    Action.GOES_TO_HOST,
    Action.GOES_TO_UNSEEN_CALL,
    Action.TESTS_TYPE,
    Action.WIDENS,
    Action.WIDENS_BY_DEFAULT,
}
_LEAVING = _TELLING | {Action.ESCAPES, Action.READS, Action.IS_CONVERTED}


class _Verdict(NamedTuple):
    confidence: Confidence
    use: Use | None


@rule(
    "JC101",
    "The result of .copy() on a JAX array is used as a NumPy array",
    """
    Before JAX 0.3.5, `x.copy()` gave a read-only NumPy array. Now it gives a JAX array, which cannot be
    written, sorted in place, indexed with a list or hashed by element. It does not widen to 64 bits, and
    under `jit` what is computed from it is a tracer. The fix is `np.asarray` where the copy is only read, and
    `np.array` elsewhere.

    In code from before the change, each copy that may be of a JAX array is reported, unless it is under a
    transformation or only goes back into JAX. In later code, a copy is reported only where its use raises or
    silently misbehaves. In code of unknown age, it is also reported where its use shows that NumPy was meant.
    """,
    """
    -labels = set(x.copy())
    -scores = x.copy()
    +labels = set(np.asarray(x))
    +scores = np.array(x)
     scores[0] = 0
    """,
)
def check_methods(file: File) -> Iterator[Finding]:
    return _check(file, How.METHOD, age.METHOD_CHANGED)


@rule(
    "JC102",
    "The result of copy.copy or copy.deepcopy on a JAX array is used as a NumPy array",
    """
    Before JAX 0.3.14, these gave a writable NumPy array. Now they give a JAX array, so `.sort()` and `*=`
    silently stop being in place. For a tree, the fix converts its JAX leaves. That is unsafe, because
    `tree_map` sorts the keys of dicts.
    """,
    """
    -ranked = copy.deepcopy(x)
    +ranked = np.array(x)
     ranked.sort()
    """,
)
def check_functions(file: File) -> Iterator[Finding]:
    return _check(file, How.FUNCTION, age.FUNCTIONS_CHANGED)


@rule(
    "JC103",
    "An unpickled JAX array is used as a NumPy array",
    """
    Before JAX 0.3.14, a pickled JAX array loaded as a writable NumPy array. Now it loads as a JAX array. The
    linter assumes that a file holds what the same module pickles.
    """,
    """
    -restored = pickle.loads(pickle.dumps(x))
    +restored = np.array(pickle.loads(pickle.dumps(x)))
     restored[0] = 1
    """,
)
def check_pickles(file: File) -> Iterator[Finding]:
    return _check(file, How.PICKLE, age.FUNCTIONS_CHANGED)


def _check(file: File, how: How, changed: tuple[int, ...]) -> Iterator[Finding]:
    is_old = file.age.is_before(changed)
    for site in (each for each in file.copies if each.how is how):
        finding = _judge(file, site, is_old)
        if finding and finding.confidence >= file.min_confidence:
            yield finding
        elif is_old is None and (finding := _judge(file, site, True)):
            finding.depends_on_age = True
            yield finding


def _judge(file: File, site: Site, is_old: bool | None) -> Finding | None:
    """`is_old` says whether the code was written while this kind of copy gave NumPy, if that is known."""
    verdicts = [_Verdict(rating, use) for use in site.uses if (rating := _rate_failure(site, use))]
    if not verdicts and is_old is not False and _may_mean_numpy(site):
        verdicts = _by_intent(site, bool(is_old))
    if not verdicts:
        return None
    confidence, use = max(verdicts, key=_strength)
    subject = conversions.for_copy(site, use, confidence, is_old)
    what = {How.METHOD: ".copy()", How.PICKLE: "unpickling"}.get(site.how, site.callee)
    if use and use.description:
        evidence = f"the result {use.description}"
    else:
        evidence = "this code was written when it did" if is_old else "nothing here needs a copy on device"
    message = f"{what} of a JAX array no longer gives NumPy, and {evidence}. {conversions.advice(subject)}"
    finding = finding_at(
        site.call, confidence, message, lambda: subject and copies.convert(subject, file.context)
    )
    finding.use = use and locate(use.node)
    method = site.call.func
    if site.how is How.METHOD and isinstance(method, ast.Attribute) and method.end_lineno != site.call.lineno:
        # In a chain over several lines, point at `.copy` itself.
        end = locate(method)
        text = site.module.source.lines[(method.end_lineno or 0) - 1].rstrip("\r\n")
        finding.location = finding.location._replace(
            line=end.end_line, column=end.end_column - len("copy"), text=text
        )
    return finding


def _strength(verdict: _Verdict) -> tuple[int, ...]:
    confidence, use = verdict
    return (confidence, -use.action.value, -use.node.lineno, -use.node.col_offset) if use else (confidence,)


def _is_jax(site: Site, array: Array) -> Confidence | None:
    """How sure it is that a JAX array was copied. None if nothing shows it."""
    if site.was_seen:
        return _CERTAIN
    if array.kind is Kind.TREE:
        return min(_LIKELY if site.shows_array else _POSSIBLE, _CONFIDENCES[array.certainty])
    return _CONFIDENCES[array.certainty] if array.kind is Kind.JAX else None


def _rate_failure(site: Site, use: Use) -> Confidence | None:
    """For a use that raises or silently misbehaves, however old the code is."""
    if use.action not in FAILING or use.is_caught:
        return None
    if use.action is Action.WIDENS and site.has_64_bits:
        return None
    is_whole = use.mark.relation is Relation.SAME and not use.mark.is_leaf
    if use.array.kind is not Kind.JAX and is_whole and site.shows_container:
        return None
    if use.action is Action.STORES_ITEM and is_whole and site.may_be_container and not site.was_seen:
        return None  # the code was written for a list
    confidence = _is_jax(site, use.array)
    if use.action is Action.UPDATES_ALIAS and site.how is How.METHOD and use.mark.relation is Relation.SAME:
        # The old copy was read-only, so this raised then. The author may have meant today's behaviour.
        return confidence and _POSSIBLE
    if site.was_seen and use.mark.is_leaf and use.array.kind is not Kind.JAX and not site.holds(use.node):
        return _POSSIBLE  # the trace shows some array in the tree, but perhaps not this leaf
    if confidence and site.may_be_numpy and not site.was_seen:
        # The value is NumPy on some paths, and a conditional use may be on just those paths.
        return min(confidence, _POSSIBLE if use.is_conditional else _LIKELY)
    if confidence is _CERTAIN and not site.was_seen and not use.is_only_value:
        return _LIKELY
    return confidence


def _may_mean_numpy(site: Site) -> bool:
    """False if the copy goes back into JAX, or if its use shows that it is not of a JAX array."""
    actions = site.actions
    if site.transforms or Action.IS_DONATED in actions or Action.NEEDS_JAX in actions:
        return False
    if site.how is not How.METHOD and actions & {Action.IS_CONVERTED, Action.IS_CONVERTED_AT_ONCE}:
        return False  # the code makes its own NumPy array
    if actions & FOR_JAX and not actions & _LEAVING:
        return False
    if (
        site.how is not How.METHOD
        or site.was_seen
        or any(each.kind is Kind.JAX for each in values.arrays(site.source))
    ):
        return True
    # `x.copy()` was read-only, so code that writes straight into it never had a JAX array.
    is_written = any(
        use.action in WRITING and use.mark.relation is not Relation.COMPUTED for use in site.uses
    )
    is_other = site.shows_container or Action.STORES_ITEM in site.source_actions
    return (
        site.reaches_jax
        and not is_written
        and not is_other
        and len(values.arrays(site.source)) == len(site.source_kinds)
    )


def _by_intent(site: Site, is_old: bool) -> list[_Verdict]:
    """For a copy that still works, but gives another kind of array than it was meant to."""
    known = [
        rating for array in values.arrays(values.leaves(site.source)) if (rating := _is_jax(site, array))
    ]
    if not known and site.how is not How.METHOD:
        return []
    telling = [use for use in site.uses if use.action in _TELLING]
    if site.has_64_bits:
        telling = [use for use in telling if use.action not in (Action.WIDENS, Action.WIDENS_BY_DEFAULT)]
    escaping = [use for use in site.uses if use.action is Action.ESCAPES]
    shown: list[Use | None] = [*(telling or escaping)] or [None]
    source = max(known, default=None)
    if is_old:
        is_one_backend = all(each.certainty is Certainty.ONE_BACKEND for each in values.arrays(site.source))
        is_doubtful = source is _POSSIBLE and (site.how is not How.METHOD or is_one_backend)
        is_sure = source is _CERTAIN and (site.how is How.METHOD or bool(telling))
        return [
            _Verdict(_POSSIBLE if is_doubtful else _CERTAIN if is_sure else _LIKELY, use) for use in shown
        ]
    if site.was_seen and site.how is How.METHOD:
        return [_Verdict(_CERTAIN if telling else _LIKELY, use) for use in shown]
    # Two signs that NumPy was not meant: the copy goes back to JAX, or gets `+=`, which used to raise.
    is_doubtful = bool(site.actions & FOR_JAX) or (site.how is How.METHOD and Action.AUGMENTS in site.actions)
    if source is None or source is _POSSIBLE:
        telling = [use for use in telling if use.action is not Action.TESTS_TYPE and site.is_near(use)]
        telling += [use for use in site.uses if use.action is Action.HASHES and site.is_near(use)]
        is_doubtful |= site.may_be_numpy or not any(
            use.action is not Action.GOES_TO_UNSEEN_CALL for use in telling
        )
    # A second copy and a test for NumPy make no sense for a JAX array, wherever else the value goes.
    is_plain = any(use.action in (Action.COPIES_AGAIN, Action.TESTS_TYPE) for use in telling)
    if telling and (is_plain or not is_doubtful):
        return [_Verdict(_LIKELY, use) for use in telling]
    return [_Verdict(_POSSIBLE, use) for use in shown]
