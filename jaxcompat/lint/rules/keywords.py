"""JC305: keywords that JAX no longer takes."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator

from jaxcompat._history.catalogue import Entry
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import arguments, releases, syntax
from jaxcompat.lint.facts.project import is_jax
from jaxcompat.lint.findings import Finding, Fix, finding_at, lines_of
from jaxcompat.lint.fixes import rewriting, statements, templates
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule


@rule(
    "JC305",
    "A keyword argument that JAX has removed",
    """
    The keyword is checked in calls, in decorators and in `functools.partial`. The fix renames it, passes its
    value by position, or drops it where it only restates what JAX now always does.
    """,
    """
    -y = jnp.clip(x, a_min=0, a_max=1)
    +y = jnp.clip(x, min=0, max=1)
    """,
)
def check(file: File) -> Iterator[Finding]:
    return removed(file, is_jax)


def removed(file: File, is_wanted: Callable[[str], bool]) -> Iterator[Finding]:
    # The keywords of each call that have a new name or must now go by position. One fix moves them all.
    moved: dict[ast.Call, dict[ast.keyword, Entry]] = {}
    move = functools.cache(lambda call, function: _move(file, call, function, moved[call]))
    for node, function in dict(file.references.keywords).items():
        entry = releases.keywords(function).get(node.arg or "") if is_wanted(function) else None
        if (
            not entry
            or not entry.removed_by(file.release)
            or file.guards.protect_name(function, node, "TypeError")
        ):
            continue
        call = syntax.parent(node)
        assert isinstance(call, ast.Call)
        finding = finding_at(node, Confidence.CERTAIN, _wording.removal(entry, file.release))
        finding.lines, finding.make_fix = lines_of(call), functools.partial(_restate, file, call, node, entry)
        if entry.moved_to and not releases.rewrites(releases.record(entry)):
            moved.setdefault(call, {})[node] = entry
            finding.make_fix = functools.partial(move, call, function)
        yield finding


def _move(file: File, call: ast.Call, function: str, moved: dict[ast.keyword, Entry]) -> Fix | None:
    is_by_position = any((each.moved_to or "").isdigit() for each in moved.values())
    new = [releases.keywords(function).get(each.moved_to or "") for each in moved.values()]
    is_on_target = all(entry is None or entry.exists_in(file.context.target) for entry in new)
    if is_by_position or not is_on_target:
        by_position = _pass_by_position(file, call, function, moved)
        if by_position or is_by_position:
            return by_position
    # A function's internal parameter may have changed its meaning along with its name.
    draft = Draft(file.context, call, all(map(_wording.is_restored, moved.values())))
    draft.need(is_on_target)
    for node, entry in moved.items():
        start = draft.source.span(node).start
        draft.put(start, start + len(node.arg or ""), entry.moved_to or "")
        if any(each.arg == entry.moved_to for each in call.keywords):
            draft.give_up()
    return draft.finish()


def _pass_by_position(
    file: File, call: ast.Call, function: str, moved: dict[ast.keyword, Entry]
) -> Fix | None:
    is_partial = function not in file.project.dotted_names(call.func)
    if is_partial or any(name.startswith("*") for name in arguments.bind(call, [])):
        return None
    records = filter(None, map(releases.record, moved.values()))
    signature = arguments.signature(next((each.parameters for each in records if each.parameters), ""))
    places = {name: place for place, name in enumerate(signature.names)}
    places.update(
        (node.arg or "", int(to)) for node, each in moved.items() if (to := each.moved_to or "").isdigit()
    )
    if not all(node.arg in places for node in moved):
        return None
    by_place = {places[each.arg]: each for each in call.keywords if each.arg in places}
    draft, texts, padding = Draft(file.context, call), [], ""
    for place in range(len(call.args), max(by_place) + 1):
        if place in by_place:
            texts.append(padding + draft.text(by_place[place]).partition("=")[2].lstrip())
            padding = ""
        elif default := signature.defaults.get("".join(signature.names[place : place + 1])):
            padding += f"{default}, "
        else:
            return None
    order = [by_place[place] for place in sorted(by_place)]
    others = [each for each in call.keywords if each not in order]
    old, new = ([each.value for each in listed] for listed in (call.keywords, [*order, *others]))
    if len(texts) != len(order) or not arguments.can_reorder(file.project, old, new):
        return None
    for slot, text in zip(call.keywords, [*texts, *map(draft.text, others)]):
        if text != draft.text(slot):
            draft.replace(slot, text)
    return draft.finish()


def _restate(file: File, call: ast.Call, node: ast.keyword, entry: Entry) -> Fix | None:
    """For a keyword that is said in another way today, or that goes without saying."""
    found = rewriting.match(node.value, "")._replace(passed={"value": node})
    rewrites = releases.rewrites(releases.record(entry))
    rewrite = next((each for each in rewrites if rewriting.holds(each.when, found, file.evaluator)), None)
    if rewrite is None:
        return None
    draft = Draft(file.context, node)
    text = templates.as_text(draft, templates.fill(draft, rewrite, {"value": [node.value]}))
    is_dropped = "{value}" not in rewrite.template and arguments.has_effects(file.project, node.value)
    if is_dropped or any(each.arg == text.partition("=")[0] for each in call.keywords):
        return None
    if text:
        draft.replace(node, text)
    else:
        statements.remove_item(draft, node, sorted([*call.args, *call.keywords], key=draft.source.span))
    return draft.finish()
