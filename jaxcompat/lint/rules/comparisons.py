"""JC304: a JAX array compared with a tuple, list, dict or set, which gave False and now raises."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator

from jaxcompat.lint.files.source import Source
from jaxcompat.lint.findings import Confidence, Finding, lines_of
from jaxcompat.lint.fixes import names as fixes

_LITERALS = (ast.Tuple, ast.List, ast.Dict, ast.Set)
_NEGATED = (ast.NotEq, ast.NotIn)


def is_with_literal(node: ast.Compare) -> bool:
    is_equality = len(node.ops) == 1 and isinstance(node.ops[0], (ast.Eq, ast.NotEq))
    return is_equality and isinstance(node.comparators[0], _LITERALS)


def finding(source: Source, node: ast.Compare, confidence: Confidence) -> Finding:
    if is_with_literal(node):
        test = f"isinstance({{x}}, {type(node.comparators[0]).__name__.lower()})"
        holds, fails = test, f"not {test}"
    else:
        fails = "isinstance({x}, jax.Array)"
        holds = f"not {fails}"
    guard = f"{fails} or" if isinstance(node.ops[0], _NEGATED) else f"{holds} and"
    # The fix evaluates the operand twice, and must know which one is the array.
    is_plain = not any(isinstance(part, (ast.Call, ast.NamedExpr)) for part in ast.walk(node.left))
    is_left = is_with_literal(node) or isinstance(node.ops[0], (ast.In, ast.NotIn))
    return Finding(
        source.locate(node),
        "JC304",
        confidence,
        "A JAX array is compared with a tuple, list, dict or set, which gave False and now raises. "
        f"Write `{guard.format(x='x')}` before it.",
        lines_of(node),
        fix=functools.partial(fixes.guard, node, guard) if is_plain and is_left else None,
        safe=confidence is Confidence.CERTAIN
        and ast.unparse(node.comparators[0]) in ("()", "[]", "{}")
        and is_with_literal(node),
    )


def traced(source: Source, lines: Iterable[int]) -> Iterator[tuple[ast.AST, Finding]]:
    """For the lines on which a run saw such a comparison, which `in` makes too."""
    for line in lines:
        found = [
            node
            for node in ast.walk(source.tree)
            if isinstance(node, ast.Compare)
            and node.lineno == line
            and len(node.ops) == 1
            and isinstance(node.ops[0], (ast.Eq, ast.In, *_NEGATED))
            and not any(isinstance(side, ast.Constant) for side in (node.left, *node.comparators))
        ]
        for node in found:
            yield node, finding(source, node, Confidence.CERTAIN if len(found) == 1 else Confidence.LIKELY)
