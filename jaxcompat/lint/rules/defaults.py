"""JC307: an array as the default of a dataclass's field, which Python refuses since 3.11."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts import flow, syntax, vocabulary
from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules.subjects import ArrayDefault

_MESSAGE = "Since Python 3.11, a dataclass refuses an array as a default; use field(default_factory=...)."


def check(module: Module, project: Project) -> Iterator[Finding]:
    for node, scope in module.scopes.items():
        decorators = node.decorator_list if isinstance(node, ast.ClassDef) else []
        if not any(syntax.last_name(getattr(each, "func", each)) == "dataclass" for each in decorators):
            continue
        for field in flow.fields(scope):
            statement, default = syntax.statement_of(field), syntax.assigned_value(field)
            is_field = isinstance(statement, ast.AnnAssign) and "ClassVar" not in ast.unparse(
                statement.annotation
            )
            makers = project.dotted_names(default.func) if isinstance(default, ast.Call) else []
            if (
                default
                and is_field
                and vocabulary.ARRAY_MAKERS.intersection(makers)
                and project.reaches_jax(module)
            ):
                yield finding_at(default, "JC307", Confidence.CERTAIN, _MESSAGE, ArrayDefault(default))
