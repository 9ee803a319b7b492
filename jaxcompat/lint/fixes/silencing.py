"""Add noqa comments, for `--add-noqa`."""

from __future__ import annotations

import tokenize

from jaxcompat.lint.findings import Edit, Finding
from jaxcompat.lint.fixes import editor
from jaxcompat.lint.sources import noqa
from jaxcompat.lint.sources.source import Source, Span


def silence(source: Source, findings: list[Finding]) -> Source:
    # A line that ends inside a string or with a backslash can take no comment.
    open_to_comments = {
        token.start[0] for token in source.tokens if token.type in (tokenize.NEWLINE, tokenize.NL)
    }
    codes: dict[int, set[str]] = {}
    for finding in findings:
        line = min(number for number in open_to_comments if number >= finding.lines.start)
        codes.setdefault(line, set()).add(finding.code)
    edits = [_comment(source, line, ", ".join(sorted(found))) for line, found in sorted(codes.items())]
    return source.with_lines(editor.edited_lines(source, edits)) if edits else source


def _comment(source: Source, line: int, codes: str) -> Edit:
    text, comment = source.lines[line - 1].rstrip("\r\n"), source.comments.get(line, "")
    end = source.line_starts[line - 1] + len(text)
    if listed := noqa.ON_LINE.search(comment):
        position = end - len(comment) + listed.end()
        return Edit(Span(position, position), f", {codes}")
    return Edit(Span(end, end), f"  # noqa: {codes}")
