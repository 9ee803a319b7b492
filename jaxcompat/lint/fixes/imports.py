"""Fixes for import statements: a name is imported from its new home, or goes once nothing needs it."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

from jaxcompat._history.catalogue import Entry
from jaxcompat.lint.facts import exports, releases, syntax
from jaxcompat.lint.facts.project import full_name
from jaxcompat.lint.findings import Finding, Fix
from jaxcompat.lint.fixes import names, statements
from jaxcompat.lint.fixes.draft import Context, Draft


class Removed(NamedTuple):
    """The import or the use of something removed."""

    finding: Finding
    entry: Entry


# The uses of removed names in the module, by node. Their fixes have been made already.
Uses = Mapping[ast.AST, Removed]


class _Change(NamedTuple):
    alias: ast.alias
    # The name to import in its place. None if there is to be none.
    today: str | None
    is_safe: bool
    # The findings that it mends.
    findings: list[Finding]
    after: tuple[Fix, ...] = ()


def mend(statement: ast.stmt, removed: dict[ast.alias, Removed], uses: Uses, context: Context) -> None:
    """Gives fixes to the findings of one statement."""
    changes = []
    for alias, (finding, entry) in removed.items():
        change = _move(alias, entry, uses, context) or _drop(alias, entry, uses, context)
        if change and (alone := _edit(statement, [change], context)):
            changes.append(change._replace(is_safe=alone.is_safe, findings=[finding, *change.findings]))
    for alias, (finding, entry) in removed.items() if not changes else ():
        if not releases.is_public(names.new_name(entry, context) or "._"):
            finding.fix = _defer(statement, alias, uses, context)
    # `--fix` gets a fix with only the safe changes, and `--unsafe-fixes` one with all of them.
    safe = [change for change in changes if change.is_safe]
    for group in (changes, safe):
        fix = _edit(statement, group, context) if group else None
        for change in group:
            for finding in change.findings:
                finding.fix = fix


def _move(alias: ast.alias, entry: Entry, uses: Uses, context: Context) -> _Change | None:
    is_whole = isinstance(syntax.parent(alias), ast.Import) and not alias.asname
    is_exported = exports.is_exported(context.project, alias)
    if subclass := getattr(releases.record(entry), "subclass", None):
        return _Change(alias, subclass.today or subclass.of, False, []) if is_exported else None
    today = names.new_name(entry, context, is_imported=True) or ""
    is_of_module = entry != releases.entries(full_name(alias))[-1]  # a name that the module never had
    if not today or is_whole or is_of_module or (today.startswith("jaxlib.") and today.count(".") > 2):
        return None
    if not entry.is_module:
        reads = context.project.variables.reads(alias)
        if names.needs_more_than_a_name(entry, today) and any(map(syntax.call_of, reads)):
            return None
        is_rewritten = (
            any(read in uses for read in context.project.variables.reads(alias)) and not is_exported
        )
        return None if is_rewritten else _Change(alias, today, names.is_exact(entry, context), [])
    mended, is_safe = [], not is_exported and alias.name != "*"
    for read in context.project.variables.reads(alias):
        holder = syntax.parent(read)
        member = f"{today}.{holder.attr}" if isinstance(holder, ast.Attribute) else ""
        use = uses.get(holder)
        if use and _is_the_same(use.entry, member, context):
            mended.append(use.finding)
            is_safe &= releases.has(member, context.target) and names.is_exact(use.entry, context)
        elif (use := _use_at(read, uses)) and use.finding.fix:
            is_safe &= use.finding.fix.is_safe
        elif member and not releases.is_public(today):
            return None  # the linter could no longer tell that the member is missing
        else:
            is_safe = False
    is_needed = mended or is_exported or not _drop(alias, entry, uses, context)
    return _Change(alias, today, is_safe, mended) if is_needed else None


def _is_the_same(entry: Entry, member: str, context: Context) -> bool:
    """Whether the member of the module's new home is the best spelling of what was used."""
    is_listed = releases.entries(member)[-1] is not None and releases.is_public(member)
    if is_listed and releases.has(member, context.release):
        return True
    has_own_fix = releases.rewrites(releases.record(entry)) or names.needs_more_than_a_name(entry, member)
    return names.new_name(entry, context) == member and not has_own_fix


def _use_at(read: ast.expr, uses: Uses) -> Removed | None:
    """The finding on a variable, or on an attribute of it."""
    while read not in uses and isinstance(holder := syntax.parent(read), ast.Attribute):
        read = holder
    return uses.get(read)


def _drop(alias: ast.alias, entry: Entry, uses: Uses, context: Context) -> _Change | None:
    project = context.project
    is_whole = isinstance(syntax.parent(alias), ast.Import) and not alias.asname
    reads = project.variables.reads(alias)
    is_whole &= "." in alias.name
    if is_whole:  # `import jax.gone` also binds `jax`, which stays
        if entry.exists_in(context.release):
            return _Change(alias, alias.name.partition(".")[0], True, [])
        everywhere = syntax.module_of(alias).reads.get(syntax.bound_name(alias), [])
        reads = [read for read in everywhere if f"{_dotted_text(read)}.".startswith(f"{alias.name}.")]
    elif alias.name == "*" or exports.is_exported(project, alias):
        return None
    found = [_use_at(read, uses) for read in reads]
    fixes = [use.finding.fix for use in found if use and use.finding.fix]
    if len(fixes) < len(reads):
        return None
    # An import that nothing here uses may be there for another module.
    is_safe = bool(reads) and all(fix.is_safe for fix in fixes)
    return _Change(alias, alias.name.partition(".")[0] if is_whole else None, is_safe, [], tuple(fixes))


def _defer(statement: ast.stmt, alias: ast.alias, uses: Uses, context: Context) -> Fix | None:
    """Moves an import that cannot be fixed into the functions that need it, so that the rest can run."""
    module, name = syntax.module_of(alias), syntax.bound_name(alias)
    is_whole = isinstance(statement, ast.Import) and "." in alias.name and not alias.asname
    if syntax.parent(statement) is not module.tree or is_whole or alias.name == "*":
        return None
    if exports.is_exported(context.project, alias) or len(module.scope.bindings[name]) > 1:
        return None
    starts: dict[ast.stmt, None] = {}
    for read in context.project.variables.reads(alias):
        bodies = [
            holder
            for child, holder in syntax.ancestry(read)
            if isinstance(holder, ast.FunctionDef) and child in holder.body
        ]
        if not bodies or ((use := _use_at(read, uses)) and use.finding.fix):
            return None
        starts[bodies[-1].body[ast.get_docstring(bodies[-1]) is not None]] = None
    if not starts:
        return None
    draft = Draft(context, statement, is_safe=False)
    source = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
    for first in starts:
        line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
        indent, position = statements.indentation(draft, first), draft.source.line_starts[line - 1]
        draft.put(
            position, position, f"{indent}{source}import {ast.unparse(alias)}{draft.source.newline(line)}"
        )
        if indent.strip():
            draft.give_up()
    if len(getattr(statement, "names", ())) > 1:
        draft.replace(statement, _without(draft.text(statement), [alias]))
    else:
        statements.delete(draft, statement)
    return draft.finish()


def _dotted_text(node: ast.expr) -> str:
    while isinstance(holder := syntax.parent(node), ast.Attribute):
        node = holder
    return ast.unparse(node)


def _edit(statement: ast.stmt, changes: list[_Change], context: Context) -> Fix | None:
    draft = Draft(context, statement, all(change.is_safe for change in changes))
    by_module: dict[str, list[str]] = {}
    for alias, today, *_ in changes:
        if today is not None:
            draft.rely_on(today)
            module, _, name = (f"{today}.*" if alias.name == "*" else today).rpartition(".")
            bound = syntax.bound_name(alias)
            by_module.setdefault(module, []).append(name if bound == name else f"{name} as {bound}")
    lines = [
        f"from {module} " * bool(module) + f"import {', '.join(found)}" for module, found in by_module.items()
    ]
    if len(changes) < len(getattr(statement, "names", ())):
        lines.append(_without(draft.text(statement), [change.alias for change in changes]))
    indent = statements.indentation(draft, statement)
    separator = "; " if indent.strip() else draft.source.newline(statement.lineno) + indent
    if len(changes) == len(getattr(statement, "names", ())):  # keep the comments of a statement that goes
        comments = re.findall(r"#[^\r\n]*", draft.text(statement))
        lines = [*comments, *(lines or ["pass"])] if comments and not indent.strip() else lines
    if lines:
        draft.replace(statement, separator.join(lines))
    else:
        statements.delete(draft, statement)
    return draft.finish(tuple(fix for change in changes for fix in change.after))


def _without(text: str, aliases: list[ast.alias]) -> str:
    """An import statement, less some of its names."""
    for alias in aliases:
        written = re.escape(alias.name) + (
            rf"[\s\\]+as[\s\\]+{alias.asname}" if alias.asname else r"(?!\s+as\b)"
        )
        whole = rf"(?<![\w.])(?<!\bas ){written}(?![\w.])"
        # Comments are blanked, so that a name in one is not taken for the alias.
        blanked = re.sub(r"#[^\r\n]*", lambda comment: "\0" * len(comment[0]), text)
        start = next(re.finditer(r"\bimport\b", blanked)).end()
        pattern = re.compile(rf"{whole}[ \t]*,[ \t]*|,[\s\\]*{whole}(?!\s*,)|{whole}")
        match = next(pattern.finditer(blanked, start))
        text = text[: match.start()] + text[match.end() :]
    return re.sub(r"(\r\n|\r|\n)[ \t]+(?=\r\n|\r|\n)", "", text)
