"""What a definition binds, and what its decorators make of it."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.syntax import Scope
from jaxcompat.lint.inference import calls, flow, libraries
from jaxcompat.lint.inference.queries import Queries
from jaxcompat.lint.inference.values import (
    Arguments,
    Class,
    Function,
    Instance,
    Value,
    Wrapped,
)

_PLAIN_DECORATORS = ("property", "cached_property", "staticmethod", "classmethod", "abstractmethod")


def decorated(evaluator: Queries, function: Function) -> Value:
    """What a definition binds, once its decorators have been applied."""
    found: Value = (function,)
    for node in reversed(getattr(function.scope.node, "decorator_list", [])):
        if syntax.last_name(node) in _PLAIN_DECORATORS:
            continue
        arguments = Arguments(node, [calls.ready(found)])
        targets = [
            each for each in calls.unwrap(evaluator.value(node), arguments) if each.name.startswith("jax.")
        ]
        results = [atom for each in targets for atom in libraries.result(each.name, each.arguments)]
        found = tuple(atom for atom in results if isinstance(atom, Wrapped)) or (
            Wrapped("unknown", found, evaluator.kept_arguments.setdefault((node, None), Arguments(node))),
        )
    return found


def transforms(evaluator: Queries, function: Scope) -> set[str]:
    """The transformations, such as "jit", that decorate a function."""
    targets = calls.unwrap(decorated(evaluator, Function(function)), Arguments(ast.Constant(None)))
    return {name for target in targets for name in target.transforms}


def receiver_of(function: Scope) -> Instance | Class | None:
    """What the first parameter of a method gets. None for any other function."""
    decorators = flow.decorator_names(function.node)
    if (
        function.outer is None
        or not isinstance(function.outer.node, ast.ClassDef)
        or "staticmethod" in decorators
    ):
        return None
    return Class(function.outer) if "classmethod" in decorators else Instance(function.outer)
