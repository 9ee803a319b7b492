"""The fix that tests a value's type before it is compared."""

from __future__ import annotations

import ast
import itertools

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.rules.subjects import Comparison


def guard(subject: Comparison, context: Context) -> Fix | None:
    node, array, container, is_sure = subject
    if not is_repeatable(array):
        return None
    is_empty = container is not None and ast.unparse(container) in ("()", "[]", "{}")
    draft = Draft(context, node, is_sure and is_empty)
    kind = type(container).__name__.lower() if container else draft.name("jax.Array")
    is_negated = isinstance(node.ops[0], (ast.NotEq, ast.NotIn))
    negation = "not " if is_negated == (container is not None) else ""
    draft.wrap(
        node, f"({negation}isinstance({draft.text(array)}, {kind}) {'or' if is_negated else 'and'} ", ")"
    )
    return draft.finish()


def is_repeatable(node: ast.expr) -> bool:
    """Whether working an expression out twice, or at another moment, changes nothing."""
    return not any(
        isinstance(part, (ast.Call, ast.NamedExpr, ast.Await, ast.Yield)) for part in ast.walk(node)
    )


def reusable(draft: Draft, node: ast.expr) -> str:
    """Text that gives a node's value again. If need be, the node is made to keep it in a new variable."""
    if is_repeatable(node):
        return draft.operand(node)
    module, scope = syntax.module_of(node), syntax.scope_of(node)
    is_in_loop_head = any(child is getattr(holder, "iter", None) for child, holder in syntax.ancestry(node))
    is_in_class = any(
        isinstance(holder, ast.ClassDef) and syntax.scope_of(holder).running() is scope.running()
        for _, holder in syntax.ancestry(node)
    )
    if is_in_loop_head or is_in_class:
        draft.give_up()  # Python allows no `:=` in some such places, and in others it would make an attribute
    names = ("tested" + "_" * count for count in itertools.count())
    name = next(each for each in names if each not in module.reads and scope.owner(each) is None)
    draft.wrap(node, f"({name} := ", ")")
    return name
