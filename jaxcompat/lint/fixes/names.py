"""The fix for a removed name or member where it is used."""

from __future__ import annotations

import ast
import re

from jaxcompat._history import catalogue
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.records import Rename, Rewrite
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes import classes, rewriting, templates
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.inference.evaluator import Evaluator


def new_name(entry: Entry, context: Context, is_imported: bool = False) -> str | None:
    """The best name that the same thing has today: a public one, and one that the target has too."""
    if entry.exists_in(context.release):
        return entry.name
    names = [entry.moved_to, *catalogue.lineage(entry.name)[1:]] if entry.moved_to else []
    # JAX recommends `jax.tree.map`, but an import of it would need `as tree_map`.
    if names and not is_imported and names[0].startswith("jax.tree_util.tree_"):
        names.insert(0, names[0].replace("tree_util.tree_", "tree."))
    # The catalogue lists every public name, so only a private one can be right without being in it.
    working = [
        name
        for name in names
        if releases.has(name, context.release) and not releases.is_older_than_history(name)
        if not name.startswith("jax.tree.") or catalogue.lookup(name)
    ]
    return min(
        working,
        key=lambda name: (not releases.is_public(name), not releases.has(name, context.target)),
        default=None,
    )


def is_exact(entry: Entry, context: Context) -> bool:
    """Whether the new name can stand wherever the old one stood."""
    record = releases.record(entry)
    is_same = not isinstance(record, Rename) or (record.is_exact and not record.rewrite)
    return is_same and entry.name not in context.patched


def needs_more_than_a_name(entry: Entry, today: str) -> bool:
    """Whether it has an adapter, which shows that its private successor is called otherwise."""
    return not releases.is_public(today) and bool(getattr(releases.record(entry), "adapter", None))


def respell(
    node: ast.expr, entry: Entry, context: Context, evaluator: Evaluator, is_safe: bool = True
) -> Fix | None:
    """`node` is an attribute, an imported variable, or a call of `getattr`."""
    if isinstance(getattr(node, "ctx", None), ast.Del):
        return None
    record = releases.record(entry)
    is_safe &= entry.name not in context.patched
    if subclass := getattr(record, "subclass", None):
        fix = classes.rename(node, subclass, context)
    elif record and record.rewrite:
        fix = _rewrite(node, entry, record, context, evaluator, is_safe)
    else:
        fix = _rename(node, entry, context, is_safe)
    if (
        (fix is None or fix.private_names)
        and not entry.is_module
        and classes.only_names_a_type(node, context)
    ):
        return _as_any(node, context) or fix
    return fix


def _rename(node: ast.expr, entry: Entry, context: Context, is_safe: bool) -> Fix | None:
    if (today := new_name(entry, context)) is None:
        return None
    if needs_more_than_a_name(entry, today) and syntax.call_of(node):
        return None
    is_opaque = (entry.is_module or today.startswith("jaxlib.")) and not releases.is_public(today)
    if is_opaque and isinstance(syntax.parent(node), ast.Attribute):
        return None  # the linter could no longer tell that the member is missing
    # A module seldom keeps all its members.
    draft = Draft(context, node, is_safe and is_exact(entry, context) and not entry.is_module)
    draft.replace(node, draft.name(today, entry.is_module))
    return draft.finish()


def _as_any(node: ast.expr, context: Context) -> Fix | None:
    draft, holder = Draft(context, node, is_safe=False), syntax.parent(node)
    whole = holder if isinstance(holder, ast.Subscript) and holder.value is node else node
    draft.replace(whole, draft.name("typing.Any"))
    return None if isinstance(holder, (ast.Attribute, ast.Call)) else draft.finish()


def _rewrite(
    node: ast.expr,
    entry: Entry,
    record: releases.NameRecord,
    context: Context,
    evaluator: Evaluator,
    is_safe: bool,
) -> Fix | None:
    def apply(found: rewriting.Match | None, rewrites: list[Rewrite]) -> Fix | None:
        return found and rewriting.apply(found, rewrites, context, evaluator, is_safe)

    calls, call = releases.rewrites(record, "call"), syntax.call_of(node)
    if call and (fix := apply(rewriting.match(call, record.parameters), calls)):
        return fix
    if assignments := releases.rewrites(record, "assignment"):
        return apply(rewriting.match_assignment(node, record.parameters), assignments)
    for rewrite in releases.rewrites(record, "name"):
        whole = _with_members(node, rewrite.members)
        is_read = not isinstance(getattr(whole, "ctx", None), ast.Store)
        if whole and is_read and (fix := apply(rewriting.match(whole, ""), [rewrite])):
            return fix
    # A method cannot be passed around as a helper, and neither can a rewrite that needs to see the call.
    is_method = any("x" in templates.HOLE.findall(each.template) for each in calls) and not re.search(
        r"\bx\b", record.parameters
    )
    if not calls or calls[-1].when or is_method or isinstance(getattr(node, "ctx", None), ast.Store):
        return None
    if call and not rewriting.fits(call, record.parameters, calls[-1]):
        return None
    name, unconditional = entry.name.rpartition(".")[2], [each for each in calls if not each.when]
    helpers = [rewriting.as_function(name, record.parameters, each) for each in unconditional]
    return apply(rewriting.match(node, ""), helpers)


def _with_members(node: ast.expr, members: str) -> ast.expr | None:
    for member in filter(None, members.split(".")):
        holder = syntax.parent(node)
        if not isinstance(holder, ast.Attribute) or holder.attr != member:
            return None
        node = holder
    return node
