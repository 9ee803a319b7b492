"""Match the arguments of a call to the parameters of an old signature."""

from __future__ import annotations

import ast
import functools
import re
from typing import NamedTuple, Union

from jaxcompat.lint.facts.project import Project

Argument = Union[ast.expr, ast.keyword]
_PURE = re.compile(
    r"(jax\.(numpy|lax|nn|random|scipy|ops)|math|numpy(?!\.random))\..*|jax\.(local_)?device\w*"
    r"|builtins\.(len|int|float|bool|abs|range|slice|isinstance|type)"
)


class Signature(NamedTuple):
    names: list[str]
    # The source text of each default.
    defaults: dict[str, str]


@functools.cache
def signature(parameters: str) -> Signature:
    """For text such as "a, axis=0"."""
    parts = [part.strip().partition("=") for part in parameters.split(",") if part.strip()]
    names = [name for name, _, _ in parts]
    defaults = {name: default for name, _, default in parts if default}
    return Signature(names, defaults)


def bind(call: ast.Call, names: list[str]) -> dict[str, Argument]:
    """Each argument, in source order, by its parameter or else by its position.

    What follows `*args` cannot be matched, so its key starts with a star, as that of `**kwargs` does.
    """
    bound: dict[str, Argument] = {}
    is_matched = True
    for position, node in enumerate(call.args):
        is_matched &= not isinstance(node, ast.Starred)
        name = names[position] if position < len(names) else str(position)
        bound[name if is_matched else f"*{position}"] = node
    for position, keyword in enumerate(call.keywords):
        bound[keyword.arg or f"**{position}"] = keyword
    return bound


def value_of(argument: Argument) -> ast.expr:
    return argument.value if isinstance(argument, ast.keyword) else argument


def has_effects(project: Project, node: ast.AST) -> bool:
    """Whether evaluating an expression twice, later or not at all could change what the program does."""
    for part in ast.walk(node):
        if isinstance(part, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)):
            return True
        if isinstance(part, ast.Call):
            names = project.dotted_names(part.func)
            if not names or not all(map(_PURE.fullmatch, names)):
                return True
    return False


def can_reorder(project: Project, old: list[ast.expr], new: list[ast.expr]) -> bool:
    """Whether evaluating the same expressions in the `new` order gives what the `old` order gave."""
    swapped = [
        (first, second)
        for position, first in enumerate(old)
        for second in old[position + 1 :]
        if new.index(second) < new.index(first)
    ]
    return not any(
        has_effects(project, one) and not _is_unaffected(other, one)
        for pair in swapped
        for one, other in (pair, pair[::-1])
    )


def _is_unaffected(node: ast.expr, effect: ast.expr) -> bool:
    assigns = any(isinstance(part, ast.NamedExpr) for part in ast.walk(effect))
    return isinstance(node, (ast.Constant, ast.Lambda)) or (isinstance(node, ast.Name) and not assigns)
