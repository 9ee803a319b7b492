"""JC306: configuration options that JAX no longer has."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from jaxcompat._history import catalogue, changes
from jaxcompat._history.catalogue import Entry
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import arguments, syntax
from jaxcompat.lint.findings import Finding, Fix, finding_at
from jaxcompat.lint.fixes import statements
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule


@rule(
    "JC306",
    "A configuration option that JAX has removed",
    """
    Setting or reading an unknown option raises. The fix deletes a statement that asks for what JAX now always
    does, and replaces a reading of the option with that value.
    """,
    """
    -jax.config.update("jax_omnistaging", True)
     y = x + 1
    """,
)
def check(file: File) -> Iterator[Finding]:
    for call, name in dict(file.references.options).items():
        entry = catalogue.option(name)
        if entry is None or not entry.removed_by(file.release) or file.guards.protect(call, "AttributeError"):
            continue
        settled, holder = changes.SETTLED_OPTIONS.get(name), syntax.parent(call)
        value = getattr(call.args[-1], "value", ...)
        finding = finding_at(call, Confidence.CERTAIN, _wording.removal(entry, file.release))
        if len(call.args) == 1 and not call.keywords:
            finding.make_fix = functools.partial(fix_reading, file, call, name)
        elif settled and (settled.value == value or not settled.changes_results):
            finding.message = _wording.removal(entry, file.release, "no setting")
            finding.make_fix = functools.partial(_drop, file, holder, entry)
        else:
            finding.message = finding.message.replace(_wording.RESTORED, _wording.NOT_RESTORED)
        yield finding


def _drop(file: File, statement: ast.AST, entry: Entry) -> Fix | None:
    if not isinstance(statement, ast.Expr) or not isinstance(call := statement.value, ast.Call):
        return None
    draft = Draft(file.context, statement)
    draft.need(not entry.exists_in(file.context.target))  # a JAX that still has the option may need it set
    if not any(arguments.has_effects(file.project, each) for each in (*call.args, *call.keywords)):
        statements.delete(draft, statement)
    return draft.finish()


def fix_reading(file: File, node: ast.expr, option: str) -> Fix | None:
    settled, entry = changes.SETTLED_OPTIONS.get(option), catalogue.option(option)
    if settled is None or entry is None or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return None
    # The program may have set another value, and may choose its own way by it.
    draft = Draft(file.context, node, is_safe=False)
    draft.need(not entry.exists_in(file.context.target))
    draft.replace(node, repr(settled.value))
    return draft.finish()
