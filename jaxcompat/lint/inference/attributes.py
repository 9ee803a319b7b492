"""What an attribute holds, of a module, an array or one of the project's classes."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts import conditions, syntax
from jaxcompat.lint.facts.project import OwnModule
from jaxcompat.lint.facts.syntax import Scope, module_of, parent, scope_of
from jaxcompat.lint.inference import bindings, definitions, flow, libraries, results, values
from jaxcompat.lint.inference.queries import Queries
from jaxcompat.lint.inference.values import (
    UNKNOWN,
    Arguments,
    Array,
    Atom,
    Certainty,
    Class,
    Constant,
    Container,
    Function,
    Instance,
    Outside,
    Value,
)


def member(evaluator: Queries, owner: Atom, name: str) -> Value:
    if isinstance(owner, Outside):
        return (Outside(f"{owner.name}.{name}"),)
    if isinstance(owner, OwnModule):
        return bindings.of_origins(evaluator, evaluator.project.member(owner, name))
    if isinstance(owner, Array):
        return libraries.array_member(owner, name)
    if isinstance(owner, Container) and owner.flavor in ("record", "tree"):
        return next((found for key, found in owner.items if key == name), UNKNOWN)
    if isinstance(owner, (Instance, Class)):
        found = evaluator.memo.get((owner, name), lambda: of_class(evaluator, owner, name), (), UNKNOWN)
        if isinstance(owner, Instance) and owner.mark:
            marked = libraries.copied(values.tuple_of(found), owner.mark.site, is_deep=True)
            return values.item(marked, 0)
        return found
    return () if owner == Constant(None) else UNKNOWN


def of_class(evaluator: Queries, owner: Instance | Class, name: str, skip: int = 0) -> Value:
    """An attribute of one of the project's classes. `skip` passes over classes, as `super()` does."""
    lineage = _lineage(evaluator, owner.scope)[skip:]
    found: list[Value] = []
    if isinstance(owner, Instance):
        own = [node for scope in lineage for node in _on_self(scope, name)]
        stores = [node for node in own if isinstance(node.ctx, ast.Store) and not _is_overwritten(node, own)]
        found = [
            bindings.assigned(evaluator, node, None)
            for node in stores
            if not isinstance(parent(node), ast.AugAssign)
        ]
        found = [bindings.filled(evaluator, value, own, None) for value in found]
        names = [field.id for scope in reversed(lineage) for field in flow.fields(scope)]
        if owner.arguments and name in names and not any("__init__" in each.bindings for each in lineage):
            found += [value for value in [owner.arguments.get(names.index(name), name)] if value != UNKNOWN]
    definer = next((scope for scope in lineage if name in scope.bindings), None)
    if definer and not any(found):
        found = [
            _class_member(evaluator, each, owner) for each in evaluator.project.variables.final(definer, name)
        ]
    # Code outside the project may set any attribute.
    return values.capped(values.join_alternatives(found), Certainty.CALLED_WITH) if found else UNKNOWN


def _class_member(evaluator: Queries, binding: ast.AST, owner: Instance | Class) -> Value:
    if not isinstance(binding, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return bindings.bound(evaluator, binding, None)
    scope = module_of(binding).scopes[binding]
    usual = definitions.receiver_of(scope)
    receiver = (
        Class(owner.scope) if isinstance(usual, Class) else owner if isinstance(owner, Instance) else None
    )
    method = Function(scope, None, receiver if usual else None)
    if flow.is_property(binding):
        return results.returned(evaluator, method, Arguments(binding.decorator_list[0]), None)
    return definitions.decorated(evaluator, method)


def _lineage(evaluator: Queries, scope: Scope) -> list[Scope]:
    """A class and those of its bases that are the project's own."""
    found = [scope]
    for each in found:
        origins = [
            origin for base in getattr(each.node, "bases", ()) for origin in evaluator.project.origins(base)
        ]
        bases = [module_of(node).scopes[node] for node in origins if isinstance(node, ast.ClassDef)]
        found += [base for base in dict.fromkeys(bases) if base not in found]
    return found


def _on_self(owner: Scope, name: str) -> list[ast.Attribute]:
    """Each `self.name` in the methods of a class."""
    return [
        node
        for node in owner.module.attributes.get(name, ())
        if isinstance(node.value, ast.Name)
        and (method := scope_of(node).owner(node.value.id))
        and method.outer is owner
        and next(iter(method.bindings)) == node.value.id
    ]


def _is_overwritten(store: ast.Attribute, others: list[ast.Attribute]) -> bool:
    block = syntax.block_of(syntax.statement_of(store))
    return any(
        other.lineno > store.lineno and isinstance(parent(other), ast.Assign) and parent(other) in block
        for other in others
        if isinstance(other.ctx, ast.Store)
    )


def last_store(node: ast.Attribute | ast.Subscript) -> ast.expr | None:
    """For `name.field` or `name[key]`, the value that this function has surely just stored there."""
    if not isinstance(node.value, ast.Name):
        return None
    stores = [
        holder
        for read in scope_of(node).reads[node.value.id]
        if isinstance(holder := parent(read), type(node))
        and isinstance(holder.ctx, ast.Store)
        and holder.lineno < node.lineno
        and _selector(holder) == _selector(node)
    ]
    is_named = isinstance(node, ast.Attribute) or syntax.text_of(node.slice) is not None
    if not stores or not is_named or not conditions.has_run_before(syntax.statement_of(stores[-1]), node):
        return None
    return syntax.assigned_value(stores[-1])


def _selector(node: ast.Attribute | ast.Subscript) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) else syntax.text_of(node.slice)
