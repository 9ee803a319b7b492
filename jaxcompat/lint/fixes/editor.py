"""Apply fixes to a source."""

from __future__ import annotations

import ast
import bisect
import math
import sys
from collections.abc import Iterable

from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Edit, Fix
from jaxcompat.lint.fixes import style
from jaxcompat.lint.sources.source import Source, Span


def apply(module: Module, fixes: Iterable[Fix]) -> tuple[Source, list[Fix]]:
    """The new source, and the fixes that were made. One that touches another waits for the next pass."""
    source = module.source
    edits: list[Edit] = []
    made: dict[Fix, None] = {}
    # An unsafe fix of an import statement includes the safe one, so it goes first.
    for fix in sorted(dict.fromkeys(fixes), key=lambda fix: (bool(fix.after), fix.is_safe)):
        if made.keys() >= set(fix.after) and not any(_touches(edit, edits) for edit in fix.edits):
            made[fix] = None
            for edit in fix.edits:
                bisect.insort(edits, edit)
    if not made:
        return source, []
    lines = edited_lines(source, edits)
    added: dict[tuple[ast.stmt, bool], tuple[list[str], list[str]]] = {}
    for text, line in sorted(_first_uses(pair for fix in made for pair in fix.imports)):
        place = _place_among_its_kind(module, text, line) or _import_place(module, line)
        added.setdefault(place, ([], []))[0].append(text)
    for text, line in _first_uses(pair for fix in made for pair in fix.definitions):
        added.setdefault(_import_place(module, line), ([], []))[1].append(text)
    for (anchor, is_after), (imports, definitions) in added.items():
        _insert(source, lines, anchor, is_after, imports, definitions)
    return source.with_lines(lines), list(made)


def _first_uses(needs: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    first: dict[str, int] = {}
    for text, line in sorted(needs, key=lambda need: need[1]):
        first.setdefault(text, line)
    return list(first.items())


def _insert(
    source: Source, lines: list[str], anchor: ast.stmt, is_after: bool, imports: list[str], blocks: list[str]
) -> None:
    """Adds imports and then blocks of code to `lines`, beside a top-level statement."""
    number = (anchor.end_lineno or 0) if is_after else _first_line(anchor)
    new, gap = list(imports), 0
    for block in blocks:
        previous, gap = gap, 2 if "\n" in block else 1
        new += [""] * max(previous, gap) + block.split("\n")
    following = source.lines[number:] if is_after else source.lines[number - 1 :]
    blank = next((count for count, line in enumerate(following) if line.strip()), gap)
    new += [""] * (gap - blank)
    # A notebook's cell may be indented as a whole.
    margin, newline = style.margin(source.lines[anchor.lineno - 1]), source.newline(number)
    text, old = "".join((line and margin + line) + newline for line in new), lines[number - 1]
    is_unfinished = is_after and old and not old.endswith(("\n", "\r"))
    lines[number - 1] = old + newline * bool(is_unfinished) + text if is_after else text + old


def _touches(edit: Edit, edits: list[Edit]) -> bool:
    position = bisect.bisect(edits, edit)
    return any(
        # A deleted line ends where the next begins, and disturbs nothing there.
        span.start < edit.span.end + bool(edit.text) and edit.span.start < span.end + bool(text)
        for span, text in edits[max(position - 1, 0) : position + 1]
    )


def edited_lines(source: Source, edits: list[Edit]) -> list[str]:
    """What becomes of each old line. Notebook cells and traces are tracked by line. `edits` is sorted."""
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


def _place_among_its_kind(module: Module, text: str, needed_at: int) -> tuple[ast.stmt, bool] | None:
    """The sorted place of a new import among those of the same package, or of the standard library."""

    def kind(name: str) -> str:
        package = name.partition(".")[0]
        return (
            "" if package in getattr(sys, "stdlib_module_names", ()) and package != "__future__" else package
        )

    new, body = text.split()[1], module.tree.body
    alike = [
        (statement, statement.names[0].name)
        for statement, following in zip(body, body[1:])
        if isinstance(statement, ast.Import) and kind(statement.names[0].name) == kind(new)
        if statement.col_offset == 0 and (statement.end_lineno or 0) < min(following.lineno, needed_at)
    ]
    before = [statement for statement, name in alike if name <= new]
    return (before[-1], True) if before else (alike[0][0], False) if alike else None


def _import_place(module: Module, needed_at: int) -> tuple[ast.stmt, bool]:
    """A statement, and whether to go after it: the last top-level import above a line, if any."""
    body = module.tree.body
    has_docstring = ast.get_docstring(module.tree, clean=False) is not None
    place = body[min(has_docstring, len(body) - 1)], False
    for statement, following in zip(body, [*map(_first_line, body[1:]), math.inf]):
        end = statement.end_lineno or statement.lineno
        if end >= needed_at:
            break
        if isinstance(statement, (ast.Import, ast.ImportFrom)) and end < following:
            place = statement, True
    return place


def _first_line(statement: ast.stmt) -> int:
    return min([statement.lineno, *(node.lineno for node in getattr(statement, "decorator_list", ()))])
