"""Fixes for `DeviceArray` and its kin. `jax.Array` has more instances, so a plain rename is rarely right."""

from __future__ import annotations

import ast

from jaxcompat._history import rewrites
from jaxcompat.lint.facts import flow, syntax, vocabulary
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes import comparisons
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.rules.subjects import RemovedName

_CONCRETE = rewrites.ARRAY_CLASSES["DeviceArray"]
_MAX_HOPS = 3


def is_array_class(subject: RemovedName) -> bool:
    return subject.is_sure and subject.entry.name.rpartition(".")[2] in rewrites.ARRAY_CLASSES


def instance_test(node: ast.expr) -> ast.Call | None:
    """The call of `isinstance` that has the node among its classes."""
    while isinstance(holder := syntax.parent(node), ast.Tuple):
        node = holder
    is_test = isinstance(holder, ast.Call) and syntax.last_name(holder.func) == "isinstance"
    return holder if isinstance(holder, ast.Call) and is_test and holder.args[1:] == [node] else None


def rename(subject: RemovedName, context: Context) -> Fix | None:
    node = subject.node
    draft = Draft(context, node)
    if _only_names_a_type(node, context):
        draft.replace(node, draft.name("jax.Array"))
    elif not syntax.call_of(node):
        # Whatever gets the class may well test instances with it.
        is_concrete = _narrowing(subject) == _CONCRETE
        draft.is_safe = False
        draft.replace(node, draft.name(rewrites.CONCRETE_ARRAY_CLASS if is_concrete else "jax.Array"))
    return draft.finish()


def _only_names_a_type(node: ast.expr, context: Context, hops: int = 0) -> bool:
    """Whether the node is in an annotation, or in a type alias that only annotations use."""
    if syntax.in_annotation(node):
        return True
    statement = syntax.statement_of(node)
    is_in_generic = any(_is_generic(holder, context) for _, holder in syntax.ancestry(node))
    if not is_in_generic or not isinstance(statement, (ast.Assign, ast.AnnAssign)) or hops > _MAX_HOPS:
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    reads = (read for target in targets for read in flow.reads_of(context.project, target))
    return all(_only_names_a_type(read, context, hops + 1) for read in reads)


def _is_generic(subscript: ast.AST, context: Context) -> bool:
    names = context.project.dotted_names(subscript.value) if isinstance(subscript, ast.Subscript) else []
    return any(name.startswith("typing") for name in names)


def narrow_test(call: ast.Call, subjects: list[RemovedName], context: Context) -> Fix | None:
    draft = Draft(context, call)
    old = [subject.node for subject in subjects]
    others = [
        context.project.dotted_names(node) for node in getattr(call.args[1], "elts", ()) if node not in old
    ]
    narrowings = set(map(_narrowing, subjects))
    if _CONCRETE not in narrowings and (others or len(narrowings) > 1):
        return _split_test(draft, call, subjects)
    for node in old:
        draft.replace(node, draft.name("jax.Array"))
    if any(
        vocabulary.JAX_TYPE.fullmatch(name) or name.endswith(".Tracer") for names in others for name in names
    ):
        return draft.finish()  # it took tracers already
    draft.is_safe &= all(others)  # one of the project's own may take tracers
    first, end = rewrites.ARRAY_CLASSES_IN_TRANSITION
    draft.is_safe &= not first <= context.target < end
    narrowing = _CONCRETE if _CONCRETE in narrowings else narrowings.pop()
    value = comparisons.reusable(draft, call.args[0])
    draft.wrap(call, "(", f" and {draft.fill(narrowing, x=value)})")
    return draft.finish()


def _split_test(draft: Draft, call: ast.Call, subjects: list[RemovedName]) -> Fix | None:
    """For a class of only some arrays, whose narrower test must not hold for the other classes too."""
    old, value = [subject.node for subject in subjects], draft.operand(call.args[0])
    classes = getattr(call.args[1], "elts", [])
    others = [draft.text(node) for node in classes if node not in old]
    tests = [f"isinstance({value}, ({', '.join(others)}{',' * (len(others) == 1)}))"] * bool(others)
    for narrowing in dict.fromkeys(map(_narrowing, subjects)):
        tests.append(f"(isinstance({value}, {draft.name('jax.Array')}) and {draft.fill(narrowing, x=value)})")
    if comparisons.is_repeatable(call.args[0]) and all(node in classes for node in old):
        draft.replace(call, f"({' or '.join(tests)})")
    return draft.finish()


def _narrowing(subject: RemovedName) -> rewrites.Rewrite:
    return rewrites.ARRAY_CLASSES[subject.entry.name.rpartition(".")[2]]
