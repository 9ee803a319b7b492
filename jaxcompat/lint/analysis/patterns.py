"""Bind the names that a `match` statement's patterns capture."""

from __future__ import annotations

import ast
import functools
from typing import Any

from jaxcompat.lint.analysis import assignments, expressions, guards, values
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Kind, Value


def match(frame: Frame, pattern: Any, value: Value, subject: ast.expr | None = None) -> Value:
    """Returns what `value` is if it matches. A `subject` that is a name is narrowed to that."""
    # By name, because Python 3.9 lacks these classes.
    form = type(pattern).__name__
    if form == "MatchAs" and pattern.pattern:
        value = match(frame, pattern.pattern, value)
    elif form == "MatchOr":
        value = _match_any(frame, pattern.patterns, value)
    elif form == "MatchSequence":
        starred = any(type(part).__name__ == "MatchStar" for part in pattern.patterns)
        for position, part in enumerate(pattern.patterns):
            match(frame, part, values.item(value, None if starred else position, iterating=True))
    elif form == "MatchStar":
        value = values.container("list", value)
    elif form == "MatchMapping":
        for key, part in zip(pattern.keys, pattern.patterns):
            match(frame, part, values.item(value, values.constant(expressions.evaluate(frame, key))))
        _capture(frame, pattern.rest, values.container("dict", values.item(value)), pattern)
    elif form == "MatchClass":
        value = guards.instances(value, expressions.evaluate(frame, pattern.cls))
        _match_fields(frame, pattern, value)
    _capture(frame, getattr(pattern, "name", None), value, pattern)
    if subject is not None and (name := expressions.dotted_name(subject)):
        frame.set_variable(name, value)
    return value


def _match_any(frame: Frame, options: list[Any], value: Value) -> Value:
    matched = []

    def attempt(option: Any) -> None:
        matched.append(match(frame, option, value))

    frame.scope.branch(functools.partial(attempt, option) for option in options)
    return values.join(matched)


def _match_fields(frame: Frame, pattern: Any, value: Value) -> None:
    declared = next((list(atom.data.declared) for atom in value if atom.kind is Kind.INSTANCE), [])
    for part in pattern.patterns[len(declared) :]:
        match(frame, part, values.UNKNOWN)
    for name, part in (*zip(declared, pattern.patterns), *zip(pattern.kwd_attrs, pattern.kwd_patterns)):
        field = ast.copy_location(ast.Attribute(ast.Constant(None), name), part)
        match(frame, part, expressions.attribute(frame, value, field))


def _capture(frame: Frame, name: str | None, value: Value, pattern: Any) -> None:
    if name:
        assignments.assign(frame, ast.Name(name), value, pattern)
