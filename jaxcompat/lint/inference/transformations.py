"""Under which of JAX's transformations a piece of code runs."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts.syntax import Scope, scope_of
from jaxcompat.lint.inference import definitions
from jaxcompat.lint.inference.evaluator import Evaluator

_MAX_HOPS = 2


def transforms_around(evaluator: Evaluator, node: ast.AST) -> set[str]:
    """The transformations, such as "jit" or "scan", that are seen to trace a node."""
    found: set[str] = set()
    functions = [scope_of(node).running()]
    seen: set[Scope] = set()
    for _ in range(_MAX_HOPS + 1):
        above = []
        for function in functions:
            if function in seen or function.outer is None:
                continue
            seen.add(function)
            found |= definitions.transforms(evaluator, function)
            above.append(function.outer.running())
            for call, target in evaluator.callers(function):
                found |= target.transforms
                above.append(scope_of(call).running())
        functions = above
    return found
