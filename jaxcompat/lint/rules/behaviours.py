"""JC401 and JC402: calls that JAX now refuses, or answers differently. The records say which, and the fix."""

from __future__ import annotations

import ast
import collections
import functools
from collections.abc import Iterator

from jaxcompat._history import changes
from jaxcompat._history.records import Behaviour, always
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import releases, syntax, traced
from jaxcompat.lint.findings import Finding, Fix, finding_at
from jaxcompat.lint.fixes import rewriting, templates
from jaxcompat.lint.inference import memo, values
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule
from jaxcompat.lint.sources.source import Span
from jaxcompat.lint.sources.traces import Occurrence

# Other rules judge these, by what becomes of the copy and for the whole project.
HAVE_OWN_RULES = ("copies.method", "copies.protocols", "random.streams")
_BY_FUNCTION: dict[str, list[Behaviour]] = collections.defaultdict(list)
for _change in changes.BEHAVIOURS.values():
    for _name in _change.functions if _change.id not in HAVE_OWN_RULES else ():
        _BY_FUNCTION[_name].append(_change)
_METHODS = {
    name.removeprefix("jax.Array.")
    for name, listed in _BY_FUNCTION.items()
    if name.startswith("jax.Array.") and any(each.shown_by for each in listed)
}


@rule(
    "JC401",
    "A call that JAX used to take, and now refuses",
    """
    Lists that stood for arrays, and `float()` of an array that has an axis, are examples. Some of these show
    in the source. Most depend on the values, so only a trace shows them. The message ends with the change's
    name in the list of JAX's changes.
    """,
    """
    -y = jax.vmap(lambda v: jax.pure_callback(abs, v, v))(x)
    +y = jax.vmap(lambda v: jax.pure_callback(abs, v, v, vmap_method="sequential"))(x)
    """,
)
def check_refused(file: File) -> Iterator[Finding]:
    return _check(file, "refused")


@rule(
    "JC402",
    "A call that silently gives another result than it did",
    """
    This is reported where a trace saw it. It is also reported where the source shows it, in code from before
    the change whose date you gave or is over a year ago. At `--min-confidence possible`, every call of a
    function that has changed since the code's date is listed. The fix keeps the old result. If the new result
    suits you as well, silence the finding.
    """,
    """
     # jaxcompat lint --as-of 0.3.1
    -y = jnp.take(x, jnp.array([5]))
    +y = jnp.take(x, jnp.array([5]), mode="clip")
    """,
)
def check_silent(file: File) -> Iterator[Finding]:
    return _check(file, "silent")


def is_shown_by_source(change: Behaviour) -> bool:
    """Whether the source alone shows every use of it."""
    return change.id in HAVE_OWN_RULES or change.shown_by is always


def _check(file: File, kind: str) -> Iterator[Finding]:
    found: dict[tuple[str, object], Finding] = {}
    for occurrence in file.traced:
        change = changes.BEHAVIOURS.get(occurrence.event.name)
        if (
            change
            and change.kind == kind
            and change.id not in HAVE_OWN_RULES
            and occurrence not in file.explained
        ):
            for place, finding in _from_trace(file, occurrence, change):
                found.setdefault((change.id, place), finding)
    for call, function in _calls(file):
        for change in _BY_FUNCTION[function]:
            is_new = change.kind == kind and change.changed <= file.release and (change.id, call) not in found
            if is_new and (shown := _from_source(file, call, function, change)):
                found[change.id, call] = shown
    yield from found.values()


def _calls(file: File) -> Iterator[tuple[ast.Call, str]]:
    """Each call of a function or an array's method that some record lists."""
    for nodes, names in file.references.chains:
        if names[0] in _BY_FUNCTION and not names[1:] and (call := syntax.call_of(nodes[-1])):
            yield call, names[0]
    for name in sorted(_METHODS & file.module.attributes.keys()):
        for method in file.module.attributes[name]:
            file.evaluator.memo.start_query(memo.SMALL_BUDGET)
            if (call := syntax.call_of(method)) and file.evaluator.value(method.value) == values.JAX:
                yield call, f"jax.Array.{name}"


def _from_source(file: File, call: ast.Call, function: str, change: Behaviour) -> Finding | None:
    is_old = file.age.is_before(change.changed)
    if is_old is False and change.kind == "silent":
        return None
    if change.shown_by and rewriting.holds(change.shown_by, _match(call, function, change), file.evaluator):
        confidence = Confidence.LIKELY
    elif is_old and file.min_confidence is Confidence.POSSIBLE:
        if any(templates.is_applied(each, call) for each in releases.rewrites(change)):
            return None
        confidence = Confidence.POSSIBLE
    else:
        return None
    if _is_fixed(call, change) or file.guards.protect(
        call, *["TypeError", "ValueError"] * (change.kind == "refused")
    ):
        return None
    remark = "Only a trace shows whether this call does. " * (confidence is Confidence.POSSIBLE)
    finding = finding_at(call, confidence, _wording.behaviour(change, remark))
    finding.depends_on_age = change.kind == "silent" and (is_old is None or file.age.is_recent(file.release))
    if confidence is not Confidence.POSSIBLE:
        finding.make_fix = functools.partial(_fix, file, call, function, change)
    return finding


def _from_trace(file: File, occurrence: Occurrence, change: Behaviour) -> Iterator[tuple[object, Finding]]:
    """The finding with its place, unless the line has been fixed since."""
    candidates, old = traced.expressions_on(file.module, occurrence.lines), traced.recorded(occurrence)
    nodes, remark, confidence = traced.exact(occurrence, candidates, file.module), "", Confidence.CERTAIN
    if old and not nodes:
        rewrites = releases.rewrites(change)
        if any(templates.is_applied(each, node) for each in rewrites for node in candidates):
            return
        nodes = list(filter(None, [traced.most_alike(old, candidates)]))
        was_called = any(
            syntax.last_name(getattr(old, "func", old)) == each.rpartition(".")[2]
            for each in change.functions
        )
        if was_called and not any(_function(file, node, change) for node in candidates):
            return  # the call itself has been replaced
        if nodes and _was_fixed_otherwise(old, nodes[0], change):
            return
        remark, confidence = (
            "The line has changed since the trace; trace again to be sure. ",
            Confidence.LIKELY,
        )
    elif not nodes:
        nodes = [node for node in candidates if _function(file, node, change)]
    message = _wording.behaviour(change, remark)
    for node in nodes:
        function = _function(file, node, change)
        if not _is_fixed(node, change):
            # A function that is called through another one is beyond the reach of a rewrite.
            fix = functools.partial(_fix, file, node, function or "", change)
            yield (
                node,
                finding_at(node, confidence, message, fix if function or not change.functions else None),
            )
    if not nodes:
        source, line = file.module.source, occurrence.lines[0]
        start, text = source.line_starts[line - 1], source.lines[line - 1].rstrip()
        location = source.locate(Span(start + len(text) - len(text.lstrip()), start + len(text)))
        yield line, Finding(confidence, message, source, location, occurrence.lines)


def _was_fixed_otherwise(old: ast.expr, new: ast.expr, change: Behaviour) -> bool:
    """Whether another record's fix has put a helper in the call's place, or removed the change's keyword."""
    if not isinstance(old, ast.Call) or not isinstance(new, ast.Call):
        return False
    before, now = syntax.last_name(old.func), syntax.last_name(new.func)
    removed = {each.arg for each in old.keywords} - {each.arg for each in new.keywords}
    return (now != before and now.startswith("_")) or any(f"{name}=" in change.old for name in removed)


def _function(file: File, node: ast.expr, change: Behaviour) -> str | None:
    """Which of the change's functions or methods a node calls."""
    if not isinstance(node, ast.Call):
        return None
    names = file.project.dotted_names(node.func)
    names += [each.moved_to for name in names if (each := releases.entries(name)[-1]) and each.moved_to]
    for function in change.functions:
        is_called = isinstance(node.func, ast.Attribute) and function.endswith(f".{node.func.attr}")
        if function in names or (not names and is_called and _is_method(function)):
            return function
    return None


def _is_method(function: str) -> bool:
    return any(part[0].isupper() for part in function.split(".")[:-1])


def _parameters(function: str, change: Behaviour) -> str:
    return change.parameters if isinstance(change.parameters, str) else change.parameters.get(function, "")


def _match(node: ast.expr, function: str, change: Behaviour) -> rewriting.Match:
    return rewriting.match(node, _parameters(function, change), _is_method(function))


def _is_fixed(node: ast.expr, change: Behaviour) -> bool:
    """Whether the node already stands inside what a rewrite would put around it."""
    around = [each for each in releases.rewrites(change) if "{call}" in each.template]
    holders = (holder for _, holder in syntax.ancestry(node) if isinstance(holder, ast.expr))
    return any(templates.is_applied(each, holder) for holder in holders for each in around)


def _fix(file: File, node: ast.expr, function: str, change: Behaviour) -> Fix | None:
    found = _match(node, function, change)
    # Where today's JAX gives another result, a fix changes what a working program does.
    is_safe = change.kind == "refused"
    return rewriting.apply(found, releases.rewrites(change), file.context, file.evaluator, is_safe)
