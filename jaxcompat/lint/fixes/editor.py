"""Apply fixes to a source."""

from __future__ import annotations

import ast
import bisect
from collections.abc import Iterable

from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Edit, Fix
from jaxcompat.lint.sources.source import Source, Span


def apply(module: Module, fixes: Iterable[Fix]) -> Source:
    """Makes those fixes that do not touch an earlier one. The others are for another pass."""
    source = module.source
    edits: list[Edit] = []
    made: set[Fix] = set()
    # An unsafe fix of an import statement includes the safe one.
    for fix in sorted(dict.fromkeys(fixes), key=lambda fix: (bool(fix.after), fix.is_safe)):
        if made.issuperset(fix.after) and not any(_touches(edit, edits) for edit in fix.edits):
            made.add(fix)
            for edit in fix.edits:
                bisect.insort(edits, edit)
    if not edits:
        return source
    lines = edited_lines(source, edits)
    first_uses = dict(sorted((pair for fix in made for pair in fix.imports), reverse=True))
    for text, needed_at in sorted(first_uses.items()):
        neighbour, is_after = _import_place(module, needed_at)
        line = (neighbour.end_lineno or 0) if is_after else _first_line(neighbour)
        # A notebook's cell may be indented as a whole.
        margin = source.lines[neighbour.lineno - 1].removesuffix(
            source.lines[neighbour.lineno - 1].lstrip(" \t")
        )
        added = margin + text + source.newline(line)
        lines[line - 1] = lines[line - 1] + added if is_after else added + lines[line - 1]
    return source.with_lines(lines)


def _touches(edit: Edit, edits: list[Edit]) -> bool:
    position = bisect.bisect(edits, edit)
    return any(
        # A deleted line ends where the next begins, and disturbs nothing there.
        span.start < edit.span.end + bool(edit.text) and edit.span.start < span.end + bool(text)
        for span, text in edits[max(position - 1, 0) : position + 1]
    )


def edited_lines(source: Source, edits: list[Edit]) -> list[str]:
    """An entry for each old line, so that a notebook can tell its cells apart. `edits` is sorted."""
    lines, position = [""] * len(source.lines), 0
    for (start, end), text in [*edits, Edit(Span(len(source.text), 0), "")]:
        while position < start:
            line = source.line_at(position)
            stop = min(start, source.line_starts[line])
            lines[line - 1] += source.text[position:stop]
            position = stop
        lines[source.line_at(start) - 1] += text
        position = max(position, end)
    return lines


def _import_place(module: Module, needed_at: int) -> tuple[ast.stmt, bool]:
    """A statement, and whether to go after it: the last top-level import above a line, if any."""
    body = module.tree.body
    has_docstring = ast.get_docstring(module.tree, clean=False) is not None
    place = body[min(has_docstring, len(body) - 1)], False
    for statement, following in zip(body, body[1:]):
        end = statement.end_lineno or statement.lineno
        if end >= needed_at:
            break
        if isinstance(statement, (ast.Import, ast.ImportFrom)) and end < _first_line(following):
            place = statement, True
    return place


def _first_line(statement: ast.stmt) -> int:
    return min([statement.lineno, *(node.lineno for node in getattr(statement, "decorator_list", ()))])
