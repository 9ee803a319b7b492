"""Whether other modules may get a name from the module that imports it."""

from __future__ import annotations

import ast

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.project import OwnModule, Project


def is_exported(project: Project, alias: ast.alias) -> bool:
    module, name, scope = syntax.module_of(alias), syntax.bound_name(alias), syntax.scope_of(alias)
    if scope.outer is not None:
        return isinstance(scope.node, ast.ClassDef)
    if module.path.endswith("__init__.py") or alias.asname == alias.name:
        return True
    listings = (
        syntax.statement_of(node)
        for node in (*scope.bindings.get("__all__", ()), *scope.reads.get("__all__", ()))
    )
    if any(syntax.text_of(node) == name for statement in listings for node in ast.walk(statement)):
        return True
    own = OwnModule(module.path.removesuffix(".py"))
    for other in project.modules:
        statements = (
            syntax.parent(each)
            for each in other.imports
            if each.name == name or (each.name == "*" and name in other.reads)
        )
        if any(
            isinstance(each, ast.ImportFrom) and project.imported_module(each) == own for each in statements
        ):
            return True
        if any(own in project.origins(node.value) for node in other.attributes.get(name, ())):
            return True
    return False
