"""Edits of whole statements."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.fixes.draft import Draft


def indentation(draft: Draft, statement: ast.stmt) -> str:
    """What stands before a statement on its line."""
    source = draft.source
    return source.text[source.line_starts[statement.lineno - 1] : source.span(statement).start]


def delete(draft: Draft, statement: ast.stmt) -> None:
    """Removes a statement's lines, or leaves `pass` where they hold something else or a block needs it."""
    source = draft.source
    end, next_line = source.span(statement).end, source.line_starts[statement.end_lineno or statement.lineno]
    # The others in its block may be deleted too.
    is_needed = not isinstance(syntax.parent(statement), ast.Module) and all(
        isinstance(each, (ast.Import, ast.ImportFrom, ast.Expr)) for each in syntax.block_of(statement)
    )
    if is_needed or indentation(draft, statement).strip() or source.text[end:next_line].strip():
        draft.replace(statement, "pass")
    else:
        draft.put(source.line_starts[statement.lineno - 1], next_line, "")
