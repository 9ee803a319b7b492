"""Fixes for a class that is now part of a wider one, as `DeviceArray` is of `jax.Array`.

A plain rename would make more values instances, so a test with `isinstance` gets a second condition.
"""

from __future__ import annotations

import ast
import itertools

from jaxcompat._history.records import Subclass
from jaxcompat.lint.facts import arguments, syntax, vocabulary
from jaxcompat.lint.findings import Fix
from jaxcompat.lint.fixes import templates
from jaxcompat.lint.fixes.draft import Context, Draft
from jaxcompat.lint.inference import flow

_MAX_HOPS = 3
# In these releases the old array classes stood beside `jax.Array`, with other instances than before.
_TRANSITION = ((0, 4, 1), (0, 4, 14))
# By this one `DeviceArray` was another name for `jax.Array`, so tracers were instances too.
_ALIAS_OF_ARRAY = (0, 4, 13)


def instance_test(node: ast.expr) -> ast.Call | None:
    """The call of `isinstance` that has the node among its classes."""
    while isinstance(holder := syntax.parent(node), ast.Tuple):
        node = holder
    is_test = isinstance(holder, ast.Call) and syntax.last_name(holder.func) == "isinstance"
    return holder if isinstance(holder, ast.Call) and is_test and holder.args[1:] == [node] else None


def rename(node: ast.expr, subclass: Subclass, context: Context) -> Fix | None:
    """For a use outside `isinstance`."""
    draft = Draft(context, node)
    if only_names_a_type(node, context):
        # Code that is not in sight may test instances with an alias.
        draft.is_safe = not isinstance(syntax.parent(node), ast.Assign)
        draft.replace(node, draft.name(subclass.of))
    elif subclass.today and not syntax.call_of(node):
        draft.is_safe = False
        draft.replace(node, draft.name(subclass.today))
    return draft.finish()


def only_names_a_type(node: ast.expr, context: Context, hops: int = 0) -> bool:
    """Whether the node is in an annotation, or in a type alias that only annotations use."""
    if syntax.in_annotation(node):
        return True
    statement = syntax.statement_of(node)
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or hops > _MAX_HOPS:
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    reads = [read for target in targets for read in flow.reads_of(context.project, target)]
    # Attributes are matched by name, so leave out those of JAX's own modules.
    reads = [read for read in reads if not context.project.dotted_names(getattr(read, "value", statement))]
    is_in_generic = any(_is_generic(holder, context) for _, holder in syntax.ancestry(node))
    is_alias = is_in_generic or statement.value is node
    return is_alias and all(only_names_a_type(read, context, hops + 1) for read in reads)


def _is_generic(subscript: ast.AST, context: Context) -> bool:
    names = context.project.dotted_names(subscript.value) if isinstance(subscript, ast.Subscript) else []
    return any(name.startswith("typing") for name in names)


def narrow_test(call: ast.Call, old: dict[ast.expr, Subclass], context: Context) -> Fix | None:
    """For a call of `isinstance`. `old` has those of its classes that are gone."""
    draft, classes = Draft(context, call), getattr(call.args[1], "elts", [])
    others = [context.project.dotted_names(node) for node in classes if node not in old]
    # Only the test for a concrete array is exact. It takes in the other arrays, and holds for any non-array.
    concrete = next((each for each in old.values() if each.test.is_exact and each.of == "jax.Array"), None)
    if concrete is None or any(each.of != concrete.of for each in old.values()):
        return _split_test(draft, call, old)
    for node in old:
        draft.replace(node, draft.name("jax.Array"))
    if any(
        vocabulary.JAX_TYPE.fullmatch(name) or name.endswith(".Tracer") for names in others for name in names
    ):
        return draft.finish()  # it took tracers already
    if context.age.oldest >= _ALIAS_OF_ARRAY and all(syntax.last_name(node) == "DeviceArray" for node in old):
        return draft.finish()
    draft.is_safe &= all(others)  # one of the project's own classes may take tracers
    draft.is_safe &= not _TRANSITION[0] <= context.target < _TRANSITION[1]
    test = templates.as_text(
        draft, templates.fill(draft, concrete.test, {"x": [_reusable(draft, call.args[0])]})
    )
    opening, closing = draft.brackets(call, "a and b")
    draft.wrap(call, opening, f" and {test}{closing}")
    return draft.finish()


def _split_test(draft: Draft, call: ast.Call, old: dict[ast.expr, Subclass]) -> Fix | None:
    """Each class gets a test of its own, since its condition must not apply to the other classes."""
    value, classes = draft.operand(call.args[0]), getattr(call.args[1], "elts", [call.args[1]])
    if arguments.has_effects(draft.context.project, call.args[0]) or any(node not in classes for node in old):
        return None
    others = [draft.text(node) for node in classes if node not in old]
    listed = (
        f"({', '.join(others)})" if others[1:] or any("*" in each for each in others) else "".join(others)
    )
    tests = [f"isinstance({value}, {listed})"] * bool(others)
    for each in dict.fromkeys(old.values()):
        condition = templates.as_text(draft, templates.fill(draft, each.test, {"x": [value]}))
        tests.append(f"isinstance({value}, {draft.name(each.of)}) and {condition}")
    text = " or ".join(f"({test})" if tests[1:] and " and " in test else test for test in tests)
    draft.replace(call, text.join(draft.brackets(call, text)))
    return draft.finish()


def _reusable(draft: Draft, node: ast.expr) -> str:
    """Text that gives a node's value again. If need be, the node is made to keep it in a new variable."""
    if not any(isinstance(part, (ast.Call, ast.NamedExpr, ast.Await, ast.Yield)) for part in ast.walk(node)):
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
