"""Fixes for import statements: a name is imported from its new home, or goes once nothing needs it."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from jaxcompat._history import rewrites
from jaxcompat.lint.facts import exports, releases, syntax
from jaxcompat.lint.facts.project import full_name
from jaxcompat.lint.findings import Finding, Fix
from jaxcompat.lint.fixes import names, statements
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.rules.subjects import RemovedImport, RemovedName


class _Change(NamedTuple):
    alias: ast.alias
    # The name to import in its place. None if there is to be none.
    today: str | None
    is_safe: bool
    # The findings that it mends.
    findings: list[Finding]
    after: tuple[Fix, ...] = ()


def mend(
    statement: ast.stmt, findings: list[Finding], uses: dict[ast.AST, Finding], context: Context
) -> None:
    """Gives fixes to a statement's findings. `uses` has the other findings of JC301, by their nodes."""
    changes = []
    for finding in findings:
        assert isinstance(finding.subject, RemovedImport)
        change = _move(finding.subject, uses, context) or _drop(finding.subject, uses, context)
        if change and (alone := _edit(statement, [change], context)):
            changes.append(change._replace(is_safe=alone.is_safe, findings=[finding, *change.findings]))
    # The safe changes make one fix, and all of them together another.
    safe = [change for change in changes if change.is_safe]
    for group in (changes, safe):
        fix = _edit(statement, group, context) if group else None
        for change in group:
            for finding in change.findings:
                finding.fix = fix


def _move(subject: RemovedImport, uses: dict[ast.AST, Finding], context: Context) -> _Change | None:
    alias, entry = subject
    is_whole = isinstance(syntax.parent(alias), ast.Import) and not alias.asname
    is_exported = exports.is_exported(context.project, alias)
    if entry.name.rpartition(".")[2] in rewrites.ARRAY_CLASSES:
        is_concrete = rewrites.ARRAY_CLASSES[entry.name.rpartition(".")[2]].is_exact
        today = rewrites.CONCRETE_ARRAY_CLASS if is_concrete else "jax.Array"
        return _Change(alias, today, False, []) if is_exported else None
    today = names.new_name(entry, context) or ""
    is_of_module = entry != releases.entries(full_name(alias))[-1]  # a name that the module never had
    if not today or is_whole or is_of_module or (today.startswith("jaxlib.") and today.count(".") > 2):
        return None
    if not entry.is_module:
        is_rewritten = (
            any(read in uses for read in context.project.variables.reads(alias)) and not is_exported
        )
        return None if is_rewritten else _Change(alias, today, names.is_exact(entry, context), [])
    mended, is_safe = [], not is_exported and alias.name != "*"
    for read in context.project.variables.reads(alias):
        holder = syntax.parent(read)
        member = f"{today}.{holder.attr}" if isinstance(holder, ast.Attribute) else ""
        use = uses.get(holder)
        if use and isinstance(use.subject, RemovedName) and _is_the_same(use.subject, member, context):
            mended.append(use)
            is_safe &= releases.has(member, context.target) and names.is_exact(use.subject.entry, context)
        elif (use := _use_at(read, uses)) and use.fix:
            is_safe &= use.fix.is_safe
        elif member and not releases.is_public(today):
            return None  # the linter could no longer tell that the member is missing
        else:
            is_safe = False
    is_needed = mended or is_exported or not _drop(subject, uses, context)
    return _Change(alias, today, is_safe, mended) if is_needed else None


def _is_the_same(use: RemovedName, member: str, context: Context) -> bool:
    is_listed = releases.entries(member)[-1] is not None and releases.is_public(member)
    return (is_listed and releases.has(member, context.release)) or names.new_name(
        use.entry, context
    ) == member


def _use_at(read: ast.expr, uses: dict[ast.AST, Finding]) -> Finding | None:
    """The finding on a variable, or on an attribute of it."""
    while read not in uses and isinstance(holder := syntax.parent(read), ast.Attribute):
        read = holder
    return uses.get(read)


def _drop(subject: RemovedImport, uses: dict[ast.AST, Finding], context: Context) -> _Change | None:
    alias, project = subject.alias, context.project
    is_whole = isinstance(syntax.parent(alias), ast.Import) and not alias.asname
    reads = project.variables.reads(alias)
    if is_whole:  # `import jax.gone` also binds `jax`, which stays
        if subject.entry.exists_in(context.release):
            return _Change(alias, alias.name.partition(".")[0], True, [])
        everywhere = syntax.module_of(alias).reads.get(syntax.bound_name(alias), [])
        reads = [read for read in everywhere if f"{_dotted_text(read)}.".startswith(f"{alias.name}.")]
    elif alias.name == "*" or exports.is_exported(project, alias):
        return None
    found = [_use_at(read, uses) for read in reads]
    fixes = [use.fix for use in found if use and use.fix]
    if len(fixes) < len(reads):
        return None
    # An import that nothing here uses may be there for another module.
    is_safe = bool(reads) and all(fix.is_safe for fix in fixes)
    return _Change(alias, alias.name.partition(".")[0] if is_whole else None, is_safe, [], tuple(fixes))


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
    if len(changes) == len(getattr(statement, "names", ())):  # its comments outlive it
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
