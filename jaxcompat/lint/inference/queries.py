"""The interface of `Evaluator`, through which its parts call each other without import cycles."""

from __future__ import annotations

import ast
from typing import Protocol

from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.syntax import Scope
from jaxcompat.lint.inference.calls import Target
from jaxcompat.lint.inference.memo import Memo
from jaxcompat.lint.inference.values import Arguments, Frame, Function, Value


class Queries(Protocol):
    project: Project
    memo: Memo
    kept_arguments: dict[tuple[ast.expr, Frame | None], Arguments]
    frames: dict[tuple[ast.expr, Frame | None, Function], Frame]
    # How many times the current query has gone from a parameter to its callers.
    caller_hops: int

    def value(self, node: ast.expr, frame: Frame | None = None) -> Value: ...
    def arguments(self, call: ast.Call, frame: Frame | None = None) -> Arguments: ...
    def targets(self, call: ast.Call, frame: Frame | None = None) -> list[Target]: ...
    def invocations(self, call: ast.Call) -> list[Target]: ...
    def callers(self, function: Scope) -> list[tuple[ast.Call, Target]]: ...
