"""Find the expression that a trace's event happened in."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.sources.source import parse
from jaxcompat.lint.sources.traces import Occurrence, similarity


def expressions_on(module: Module, lines: range) -> list[ast.expr]:
    """Each expression that covers one of these lines, outermost first."""

    def walk(holder: ast.AST) -> Iterator[ast.expr]:
        for node in ast.iter_child_nodes(holder):
            first = min(getattr(each, "lineno", 0) for each in (node, *getattr(node, "decorator_list", ())))
            if first <= lines[-1] and getattr(node, "end_lineno", lines[0]) >= lines[0]:
                yield from [node] if isinstance(node, ast.expr) else []
                yield from walk(node)

    return list(walk(module.tree))


def exact(occurrence: Occurrence, candidates: list[ast.expr], module: Module) -> list[ast.expr]:
    """The candidates that have the text which the trace recorded."""
    source, wanted = module.source, "".join(occurrence.event.expression.split())
    texts = {node: "".join(source.text[slice(*source.span(node))].split()) for node in candidates}
    # For a method that is called on a later line than its object, Python records from the method on.
    return [node for node in candidates if wanted and texts[node] == wanted] or [
        node
        for node in candidates
        if isinstance(node, ast.Call) and node.func.lineno != node.func.end_lineno
        if wanted and texts[node].endswith(f".{wanted}")
    ]


def recorded(occurrence: Occurrence) -> ast.expr | None:
    """The expression as it was when it was traced."""
    try:
        (statement,) = parse(f"({occurrence.event.expression})").body
    except (SyntaxError, ValueError):
        return None
    return statement.value if isinstance(statement, ast.Expr) and occurrence.event.expression else None


def most_alike(old: ast.expr, candidates: list[ast.expr]) -> ast.expr | None:
    """What an expression has become, now that its text has been edited."""
    text = ast.unparse(old)
    scores = {node: similarity(text, ast.unparse(node)) for node in candidates if type(node) is type(old)}
    return max((node for node in scores if scores[node] > 0.4), key=scores.__getitem__, default=None)
