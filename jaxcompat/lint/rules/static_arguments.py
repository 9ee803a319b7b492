"""JC309: static arguments that the jitted function does not have."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from jaxcompat._history import changes
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import syntax
from jaxcompat.lint.findings import Finding, Fix, finding_at, lines_of
from jaxcompat.lint.fixes import statements
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import File, rule

_CHANGE = changes.BEHAVIOURS["transformations.unknown_static_arguments"]


@rule(
    "JC309",
    "A static argument that the function does not have",
    """
    `jit` used to ignore such a name or position, and now raises. The source shows it where the function is a
    lambda or a plain `def`. The fix removes it.
    """,
    """
    -scale = jax.jit(lambda v, n: v * n, static_argnames=("n", "mode"))
    +scale = jax.jit(lambda v, n: v * n, static_argnames=("n",))
    """,
)
def check(file: File) -> Iterator[Finding]:
    for keyword, function in dict(file.references.keywords).items():
        call = syntax.parent(keyword)
        if function not in _CHANGE.functions or keyword.arg not in ("static_argnames", "static_argnums"):
            continue
        assert isinstance(call, ast.Call)
        items = getattr(keyword.value, "elts", [keyword.value])
        signature = _signature(file, call, function)
        if signature is None or not all(isinstance(each, ast.Constant) for each in items):
            continue
        file.explained.update(file.traced_as(_CHANGE.id, lines_of(call)))
        unknown = [each for each in items if not _has(signature, each.value)]
        if unknown and not file.guards.protect(call, "ValueError"):
            fix = functools.partial(
                _fix, file, call, keyword, [each for each in items if each not in unknown]
            )
            yield finding_at(unknown[0], Confidence.CERTAIN, _wording.behaviour(_CHANGE), fix)


def _signature(file: File, call: ast.Call, jit: str) -> ast.arguments | None:
    """That of the function which a call, or the decorator that it makes, applies `jit` to."""
    holder = syntax.parent(call)
    if isinstance(holder, ast.FunctionDef) and holder.decorator_list[-1:] == [call]:
        return holder.args
    if not call.args or jit not in file.project.dotted_names(call.func):
        return None
    function, *others = file.project.origins(call.args[0]) or [call.args[0]]
    is_plain = isinstance(function, (ast.Lambda, ast.FunctionDef)) and not others
    return getattr(function, "args") if is_plain and not getattr(function, "decorator_list", ()) else None  # noqa: B009


def _has(signature: ast.arguments, static: object) -> bool:
    if isinstance(static, int):
        count = len(signature.posonlyargs) + len(signature.args)
        return bool(signature.vararg) or -count <= static < count
    names = [each.arg for each in (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)]
    return not isinstance(static, str) or bool(signature.kwarg) or static in names


def _fix(file: File, call: ast.Call, keyword: ast.keyword, kept: list[ast.expr]) -> Fix | None:
    draft, text = (
        Draft(file.context, keyword),
        ", ".join(Draft(file.context, each).text(each) for each in kept),
    )
    if not kept:
        statements.remove_item(draft, keyword, sorted([*call.args, *call.keywords], key=draft.source.span))
    elif isinstance(keyword.value, ast.Tuple):
        draft.replace(keyword.value, f"({text}{',' * (len(kept) == 1)})")
    else:
        draft.replace(keyword.value, f"[{text}]")
    return draft.finish()
