"""Edits of whole statements."""

from __future__ import annotations

import ast
import re

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.sources.source import Placed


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


def unwrap_block(draft: Draft, item: ast.AST) -> bool:
    """Takes a block out of the `with` statement whose only item this is. False if it cannot be done."""
    statement, source = syntax.parent(item), draft.source
    if not isinstance(statement, ast.With) or statement.items != [item] or statement.items[0].optional_vars:
        return False
    outer, inner = indentation(draft, statement), indentation(draft, statement.body[0])
    header, *lines = source.lines[statement.lineno - 1 : statement.end_lineno]
    strings = (each for each in ast.walk(statement) if isinstance(each, (ast.Constant, ast.JoinedStr)))
    # Moving a line of a string would change the string.
    if inner.strip() or not header.rstrip().endswith(":") or any(s.lineno != s.end_lineno for s in strings):
        return False
    draft.put(source.line_starts[statement.lineno - 1], source.line_starts[statement.lineno], "")
    for line, start in zip(lines, source.line_starts[statement.lineno :]):
        if line.startswith(inner):
            draft.put(start + len(outer), start + len(inner), "")
    return True


def remove_item(draft: Draft, node: Placed, siblings: list[Placed]) -> None:
    """Removes an argument or an element with its comma. `siblings` has it too, and is in source order."""
    source, position = draft.source, siblings.index(node)
    start, end = source.span(node)
    line_start, next_line = source.line_starts[node.lineno - 1], source.line_starts[node.end_lineno or 0]
    if not source.text[line_start:start].strip() and source.text[end:next_line].strip() == ",":
        draft.put(line_start, next_line, "")
    elif position + 1 < len(siblings) and (comma := re.compile(r"\s*,\s*").match(source.text, end)):
        draft.put(start, comma.end(), "")
    elif (before := source.text[:start].rstrip()).endswith(","):
        if source.line_at(len(before) - 1) in source.comments and "\n" in source.text[len(before) : start]:
            draft.give_up()  # the comma may belong to the comment
        draft.put(len(before) - 1, end, "")
    elif len(siblings) == 1:
        draft.put(start, end + source.text.startswith(",", end), "")
    else:
        draft.give_up()
