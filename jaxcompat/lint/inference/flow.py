"""Follow a value forward, to every expression that may hold it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator

from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.facts.project import Project
from jaxcompat.lint.facts.syntax import Scope, module_of, parent, scope_of
from jaxcompat.lint.inference import calls
from jaxcompat.lint.inference.queries import Queries
from jaxcompat.lint.inference.values import Class, Function, Value

_MAX_PLACES, _MAX_NAMESAKES = 300, 30


def follow(evaluator: Queries, start: Iterable[ast.expr], holds: Callable[[Value], bool]) -> list[ast.expr]:
    """The expressions, from `start` on, whose values satisfy `holds`."""
    pending = list(start)
    found: list[ast.expr] = []
    seen = set(pending)
    for node in pending:
        if len(found) < _MAX_PLACES and holds(evaluator.value(node)):
            found.append(node)
            following = [each for each in dict.fromkeys(_next(evaluator, node, holds)) if each not in seen]
            seen.update(following)
            pending += following
    return found


def _next(evaluator: Queries, node: ast.expr, holds: Callable[[Value], bool]) -> Iterator[ast.expr]:
    holder, project = parent(node), evaluator.project
    if isinstance(holder, ast.Assign):
        for target in holder.targets:
            yield from reads_of(project, target)
    elif isinstance(holder, (ast.AnnAssign, ast.AugAssign, ast.NamedExpr, ast.For, ast.comprehension)):
        yield from reads_of(project, holder.target)
    if isinstance(holder, (ast.Return, ast.Yield, ast.YieldFrom, ast.Lambda)):
        function = scope_of(node).running()
        yield from (call for call, _ in evaluator.callers(function))
        if is_property(function.node):
            yield from reads_of(project, function.node)
    elif call := syntax.call_taking(node):
        yield call
        if isinstance(call.func, ast.Attribute) and call.func.attr in vocabulary.ADDING_METHODS:
            yield from _reads_of_container(project, call.func.value)
        for invoked in evaluator.invocations(call):
            yield from _receivers(project, invoked, holds)
    elif isinstance(holder, ast.Attribute):
        yield syntax.call_of(holder) or holder
    elif isinstance(holder, ast.Starred):
        yield from (each for each in [parent(holder)] if isinstance(each, ast.expr))
    elif isinstance(holder, ast.expr):
        yield holder


def _receivers(project: Project, target: calls.Target, holds: Callable[[Value], bool]) -> Iterator[ast.expr]:
    """The reads of the parameters or fields that get the value."""
    if isinstance(target.callee, Function):
        for name, argument in calls.bind(target.callee, target.arguments).items():
            parameters = target.callee.scope.bindings.get(name, [])[:1]
            if parameters and holds(argument()):
                yield from project.variables.reads(parameters[0])
    elif isinstance(target.callee, Class):
        for field in fields(target.callee.scope):
            yield from _attribute_reads(project, field.id, field)


def reads_of(project: Project, target: ast.AST) -> Iterator[ast.expr]:
    """The expressions that may read what is stored in a target or a definition."""
    if isinstance(target, (ast.Tuple, ast.List)):
        for part in target.elts:
            yield from reads_of(project, part)
    elif isinstance(target, ast.Starred):
        yield from reads_of(project, target.value)
    elif isinstance(target, ast.Subscript):
        yield from _reads_of_container(project, target.value)
    elif isinstance(target, ast.Attribute):
        yield from _attribute_reads(project, target.attr, target)
    else:
        yield from project.variables.reads(target)
        scope, name = scope_of(target), syntax.bound_name(target)
        if isinstance(scope.node, (ast.ClassDef, ast.Module)):
            yield from _attribute_reads(project, name, target)
        if scope.outer is None:
            for alias in project.importers.get(target, ()):
                yield from project.variables.reads(alias)


def _reads_of_container(project: Project, node: ast.expr) -> Iterator[ast.expr]:
    targets = project.variables.bindings(node) if isinstance(node, ast.Name) else [node]
    for target in targets:
        if isinstance(target, (ast.Name, ast.arg, ast.Attribute, ast.Subscript)):
            yield from reads_of(project, target)


def _attribute_reads(project: Project, name: str, near: ast.AST) -> list[ast.Attribute]:
    """The reads of every attribute of this name. Where it is common, only those in the same module."""
    found = [node for module in project.modules for node in module.attributes.get(name, ())]
    if len(found) > _MAX_NAMESAKES:
        found = module_of(near).attributes.get(name, [])[:_MAX_PLACES]
    return [node for node in found if isinstance(node.ctx, ast.Load)]


def fields(owner: Scope) -> list[ast.Name]:
    """The annotated names of a class, which a dataclass or a named tuple takes as its arguments."""
    body = owner.node.body if isinstance(owner.node, ast.ClassDef) else []
    return [
        each.target for each in body if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
    ]


def decorator_names(node: ast.AST) -> list[str]:
    return [syntax.last_name(each) for each in getattr(node, "decorator_list", ())]


def is_property(node: ast.AST) -> bool:
    return not {"property", "cached_property"}.isdisjoint(decorator_names(node))
