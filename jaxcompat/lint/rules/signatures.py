"""JC311 and JC312: calls that rely on an old order of parameters, or on an old default."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from jaxcompat._history import changes, signatures, versions
from jaxcompat._history.records import Rewrite
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.facts.project import is_jax
from jaxcompat.lint.findings import Finding, finding_at, lines_of
from jaxcompat.lint.fixes import rewriting
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule

_REFUSED, _REORDERED, _DEFAULTS = "arguments.by_position", "signatures.reordered", "signatures.defaults"
_WITH_OLD_ORDERS = frozenset(
    name for id in (_REFUSED, _REORDERED) for name in changes.BEHAVIOURS[id].functions
)


@rule(
    "JC311",
    "An option is passed by a position that it no longer has",
    """
    Many of JAX's options have become keyword-only, and some have moved. Where today's function would take
    the argument for another parameter, the code's date decides what was meant. The fix names the arguments.
    """,
    """
    -y = jnp.array(x, "float32", False)
    +y = jnp.array(x, "float32", copy=False)
    """,
)
def check_order(file: File) -> Iterator[Finding]:
    for call, function in _calls(file):
        if function not in _WITH_OLD_ORDERS:
            continue
        count, seen = (
            len(call.args),
            [*file.traced_as(_REFUSED, lines_of(call)), *file.traced_as(_REORDERED, lines_of(call))],
        )
        file.explained.update(seen)
        order = signatures.order_of_call(function, count, file.age.newest)
        if (
            order is None
            or versions.is_within(file.release, order.spans)
            or file.guards.protect(call, "TypeError")
        ):
            continue
        moved = order.parameters[order.unmoved : count]
        is_refused = count > order.places
        # Code that may be newer than the change may mean today's order.
        is_dated = bool(seen) or versions.is_within(file.age.oldest, order.spans)
        message = f"{function} no longer takes {', '.join(moved)} at this position; use keywords."
        kept = "".join(f"{{{name}}}, " for name in order.parameters[: order.unmoved])
        found, rewrite = (
            rewriting.match(call, ", ".join(order.parameters)),
            Rewrite(f"{{function}}({kept}{{keywords}})"),
        )
        fix = functools.partial(rewriting.apply, found, [rewrite], file.context, file.evaluator, is_refused)
        finding = finding_at(call, Confidence.CERTAIN, f"{message} {_wording.RESTORED}", fix)
        finding.depends_on_age = not is_refused and not is_dated
        yield finding


@rule(
    "JC312",
    "A call relied on a default that has changed",
    """
    Most changed defaults matter only in some programs, such as those with 64-bit types, so this is reported
    from a trace. The fix passes the old default.
    """,
    """
    -grid = jnp.indices((2,))
    +grid = jnp.indices((2,), dtype=np.int32)
    """,
)
def check_defaults(file: File) -> Iterator[Finding]:
    for call, function in _calls(file) if file.traced and file.age.newest else ():
        seen = file.traced_as(_DEFAULTS, lines_of(call))
        if not seen or function not in changes.BEHAVIOURS[_DEFAULTS].functions:
            continue
        file.explained.update(seen)
        keywords = {each.arg or "" for each in call.keywords}
        if defaults := signatures.defaults_of_call(function, len(call.args), keywords, file.age.newest or ()):
            passed = ", ".join(f"{each.parameter}={each.value}" for each in defaults)
            rewrite = Rewrite(
                "{function}({rest}, " + re.sub(r"\bnp\.", "numpy.", passed) + ")", is_exact=False
            )
            fix = functools.partial(
                rewriting.apply, rewriting.match(call, ""), [rewrite], file.context, file.evaluator
            )
            message = f"The default of {function} has changed; use {passed}. {_wording.RESTORED}"
            yield finding_at(call, Confidence.CERTAIN, message, None if "" in keywords else fix)


def _calls(file: File) -> Iterator[tuple[ast.Call, str]]:
    """The calls of JAX's functions whose positional arguments can be counted."""
    for nodes, (function, *others) in file.references.chains:
        call = syntax.call_of(nodes[-1])
        if call and not others and is_jax(function) and releases.has(function, file.release):
            yield from [(call, function)] * all(not isinstance(each, ast.Starred) for each in call.args)
