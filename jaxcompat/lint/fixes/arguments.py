"""Fixes for removed keywords and options, and for a dataclass's defaults."""

from __future__ import annotations

import ast

from jaxcompat._history import rewrites
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes import comparisons, statements
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.rules.subjects import ArrayDefault, RemovedKeyword, SettledOption


def move_keywords(call: ast.Call, moved: list[RemovedKeyword], context: Context) -> Fix | None:
    """One fix for all the keywords of a call that have a new name, or must now go by position."""
    function = moved[0].function
    is_by_position = any((each.entry.moved_to or "").isdigit() for each in moved)
    new = [releases.keywords(function).get(each.entry.moved_to or "") for each in moved]
    is_on_target = all(entry is None or entry.exists_in(context.target) for entry in new)
    if is_by_position or not is_on_target:
        by_position = _pass_by_position(call, moved, context)
        if by_position or is_by_position:
            return by_position
    draft = Draft(context, call)
    draft.need(is_on_target)
    for node, _, entry in moved:
        start = draft.source.span(node).start
        draft.put(start, start + len(node.arg or ""), entry.moved_to or "")
    return draft.finish()


def _pass_by_position(call: ast.Call, moved: list[RemovedKeyword], context: Context) -> Fix | None:
    function = moved[0].function
    is_partial = function not in context.project.dotted_names(call.func)
    if (
        is_partial
        or any(isinstance(each, ast.Starred) for each in call.args)
        or not all(each.arg for each in call.keywords)
    ):
        return None
    parameters = [each.partition("=") for each in rewrites.PARAMETERS.get(function, ())]
    places = {name: place for place, (name, _, _) in enumerate(parameters)}
    places.update(
        (each.node.arg or "", int(to)) for each in moved if (to := each.entry.moved_to or "").isdigit()
    )
    if not all(each.node.arg in places for each in moved):
        return None
    by_place = {places[each.arg]: each for each in call.keywords if each.arg in places}
    draft, texts, padding = Draft(context, call), [], ""
    for place in range(len(call.args), max(by_place) + 1):
        if place in by_place:
            texts.append(padding + draft.text(by_place[place]).partition("=")[2].lstrip())
            padding = ""
        elif place < len(parameters) and parameters[place][2]:
            padding += f"{parameters[place][2]}, "
        else:
            return None
    order = [by_place[place] for place in sorted(by_place)]
    others = [each for each in call.keywords if each not in order]
    if [*order, *others] != call.keywords:
        draft.is_safe &= sum(not comparisons.is_repeatable(each.value) for each in call.keywords) < 2
    for slot, text in zip(call.keywords, [*texts, *map(draft.text, others)]):
        if text != draft.text(slot):
            draft.replace(slot, text)
    return draft.finish() if len(texts) == len(order) else None


def restate_keyword(subject: RemovedKeyword, context: Context) -> Fix | None:
    """For a keyword whose literal value is said in another way today, or goes without saying."""
    node = subject.node
    draft = Draft(context, node)
    rewrite = rewrites.ARGUMENTS.get(f"{node.arg}={ast.unparse(node.value)}")
    if rewrite is None:
        return None
    start, end = draft.source.span(node)
    before = draft.source.text[:start].rstrip()
    if rewrite.template:
        draft.replace(node, draft.fill(rewrite))
    elif before.endswith(",") and draft.source.line_at(len(before) - 1) not in draft.source.comments:
        draft.put(len(before) - 1, end, "")
    return draft.finish()


def defer_default(subject: ArrayDefault, context: Context) -> Fix | None:
    node = subject.node
    draft = Draft(context, node, is_safe=False)  # the class no longer has the array as an attribute
    # A lambda cannot see the variables of the class.
    if not any(
        syntax.last_name(part) in syntax.scope_of(node).bindings
        for part in ast.walk(node)
        if isinstance(part, ast.Name)
    ):
        draft.wrap(node, f"{draft.name('dataclasses.field')}(default_factory=lambda: ", ")")
    return draft.finish()


def drop_option(subject: SettledOption, context: Context) -> Fix | None:
    statement, entry = subject
    # A JAX that still has the option may need it.
    draft = Draft(context, statement)
    draft.need(not entry.exists_in(context.target))
    call = getattr(statement, "value", None)
    if isinstance(call, ast.Call) and comparisons.is_repeatable(call.args[-1]):
        statements.delete(draft, statement)
    return draft.finish()
