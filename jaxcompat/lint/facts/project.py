"""The modules of a project, and what their imports and aliases stand for."""

from __future__ import annotations

import ast
import builtins
import dataclasses
import functools
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Union

from jaxcompat._history import catalogue
from jaxcompat.lint.facts import syntax, vocabulary
from jaxcompat.lint.facts.syntax import Module, module_of, parent
from jaxcompat.lint.facts.variables import Variables
from jaxcompat.lint.sources import discovery
from jaxcompat.lint.sources.source import Unreadable

JAX_PACKAGES = ("jax", "jaxlib")
# Never read as the project's own, even when their source is at hand.
_OUTSIDE = {
    *JAX_PACKAGES,
    "numpy",
    "jaxcompat",
    "copy",
    "pickle",
    "scipy",
    *getattr(sys, "stdlib_module_names", ()),
}


@dataclasses.dataclass(frozen=True)
class OwnModule:
    """A module or package of the project, by its path without a suffix."""

    stem: str


# What a name leads to: a dotted name outside the project, one of its modules, or a binding in one.
Origin = Union[str, OwnModule, ast.AST]


def is_jax(dotted: str) -> bool:
    return dotted.partition(".")[0] in JAX_PACKAGES


class Project:
    def __init__(self, modules: Iterable[Module]) -> None:
        """Takes the modules to check. Others that they import are read from disk when needed."""
        self.modules = list(modules)
        self.variables = Variables()
        self._by_path: dict[str, Module | None] = {module.path: module for module in self.modules}
        self._roots = list(dict.fromkeys(_top_folder(module.path) for module in self.modules))
        self._origins: dict[ast.AST, list[Origin]] = {}
        self._members: dict[tuple[OwnModule, str], list[Origin]] = {}
        self._top_folders: dict[Module, str] = {}
        self._packages: dict[tuple[str, str], list[str]] = {}
        self._reaches_jax: dict[Module, bool] = {}
        self._outside_names: dict[Module, list[tuple[ast.expr, str]]] = {}

    def origins(self, node: ast.AST) -> list[Origin]:
        """Where an expression or a binding leads, through imports and plain aliases."""
        if node not in self._origins:
            self._origins[node] = []  # aliases may form a cycle
            self._origins[node] = list(dict.fromkeys(self._trace_back(node)))
        return self._origins[node]

    def dotted_names(self, node: ast.AST) -> list[str]:
        """The names outside the project that an expression may stand for."""
        return [origin for origin in self.origins(node) if isinstance(origin, str)]

    def _trace_back(self, node: ast.AST) -> list[Origin]:
        if isinstance(node, ast.alias):
            return self._imported(node)
        if isinstance(node, ast.Attribute):
            return [found for owner in self.origins(node.value) for found in self.member(owner, node.attr)]
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found = [origin for each in self.variables.bindings(node) for origin in self.origins(each)]
            if found or syntax.scope_of(node).owner(node.id):
                return found
            found = self._from_star_imports(module_of(node), node.id)
            return found or ([f"builtins.{node.id}"] if hasattr(builtins, node.id) else [])
        if isinstance(node, ast.Call) and syntax.is_import_call(node):
            return [self._find(module_of(node), syntax.text_of(node.args[0]) or "")]
        if isinstance(node, ast.expr) and not isinstance(node, ast.Name):
            return []
        value = syntax.assigned_value(node)
        aliased = self.origins(value) if value and syntax.may_be_alias(value) else []
        return aliased if aliased and not any(isinstance(each, ast.AST) for each in aliased) else [node]

    def _imported(self, alias: ast.alias) -> list[Origin]:
        statement = parent(alias)
        if isinstance(statement, ast.ImportFrom):
            return self.member(self.imported_module(statement), alias.name)
        return [self._find(module_of(alias), alias.name if alias.asname else syntax.bound_name(alias))]

    def imported_module(self, statement: ast.ImportFrom) -> Origin:
        module, dotted = module_of(statement), statement.module or ""
        if not statement.level:
            return self._find(module, dotted)
        folder = module.path
        for _ in range(statement.level):
            folder = os.path.dirname(folder)
        return OwnModule(os.path.join(folder, *dotted.split(".")) if dotted else folder)

    def _find(self, importer: Module, dotted: str) -> Origin:
        top, *rest = dotted.split(".")
        if top in _OUTSIDE:
            return dotted
        if importer not in self._top_folders:
            self._top_folders[importer] = _top_folder(importer.path)
        folder = self._top_folders[importer]
        if (folder, top) not in self._packages:
            above = [folder, os.path.dirname(folder), os.path.dirname(os.path.dirname(folder))]
            roots = [*above, *(os.path.join(each, "src") for each in above), *self._roots[:50]]
            stems = [os.path.join(root, top) for root in dict.fromkeys(roots)]
            self._packages[folder, top] = [stem for stem in stems if self._exists(stem)]
        for stem in self._packages[folder, top]:
            # Any folder may be a namespace package, so one counts only if it has the module.
            if self._file(stem) or self._file(os.path.join(stem, *rest)):
                return OwnModule(os.path.join(stem, *rest))
        return dotted

    def _exists(self, stem: str) -> bool:
        return f"{stem}.py" in self._by_path or os.path.isdir(stem) or os.path.isfile(f"{stem}.py")

    def _file(self, stem: str) -> str | None:
        paths = (os.path.join(stem, "__init__.py"), f"{stem}.py")
        return next((path for path in paths if path in self._by_path or os.path.isfile(path)), None)

    def load(self, own: OwnModule) -> Module | None:
        path = self._file(own.stem)
        if path is not None and path not in self._by_path:
            try:
                self._by_path[path] = Module(discovery.load(path))
            except Unreadable:
                self._by_path[path] = (
                    None  # not an error, since this file is only imported and not being checked
                )
        return self._by_path[path] if path else None

    def member(self, owner: Origin, name: str) -> list[Origin]:
        """Where an attribute of a module leads."""
        if not isinstance(owner, OwnModule):
            return [f"{owner}.{name}"] if isinstance(owner, str) else []
        if (owner, name) not in self._members:
            stem = os.path.join(owner.stem, name)
            # `from . import name` in an __init__.py asks for this again, and means the submodule.
            found = self._members[owner, name] = [OwnModule(stem)] if self._exists(stem) else []
            if module := self.load(owner):
                bindings = self.variables.final(module.scope, name)
                bound = [origin for binding in bindings for origin in self.origins(binding)]
                self._members[owner, name] = bound or found or self._from_star_imports(module, name)
        return self._members[owner, name]

    def _from_star_imports(self, module: Module, name: str) -> list[Origin]:
        for statement in reversed(module.star_imports):
            origin = self.imported_module(statement)
            if name.startswith("_") or (isinstance(origin, str) and not _star_gives(origin, name)):
                continue
            if found := self.member(origin, name):
                return found
        return []

    def outside_names(self, module: Module) -> list[tuple[ast.expr, str]]:
        """Each whole dotted expression of a module that leads out of the project, with where it leads."""
        if module not in self._outside_names:
            names = list(module.reads if module.star_imports else module.aliases)
            found = self._outside_names[module] = []
            for read in (read for name in names for read in module.reads.get(name, ())):
                node: ast.expr = read
                while isinstance(holder := parent(node), ast.Attribute):
                    node = holder
                found += [(node, dotted) for dotted in self.dotted_names(node)]
        return self._outside_names[module]

    @functools.cached_property
    def importers(self) -> dict[Origin, list[ast.alias]]:
        """The aliases through which the checked modules import each of the project's modules and bindings."""
        found: dict[Origin, list[ast.alias]] = {}
        for alias in (alias for module in self.modules for alias in module.imports if alias.name != "*"):
            for origin in self.origins(alias):
                found.setdefault(origin, []).append(alias)
        return found

    @functools.cached_property
    def member_names(self) -> set[str]:
        """The methods and attributes that the checked modules define."""
        scopes = (scope for module in self.modules for scope in module.scopes.values())
        return {
            name for scope in scopes if isinstance(scope.node, ast.ClassDef) for name in scope.bindings
        } | {
            name
            for module in self.modules
            for name, nodes in module.attributes.items()
            if any(isinstance(node.ctx, ast.Store) for node in nodes)
        }

    def reaches_jax(self, module: Module) -> bool:
        """Whether importing a module imports JAX, or a library that is built on it."""
        if module not in self._reaches_jax:
            self._reaches_jax[module] = any(
                self._reaches_jax.get(each)
                or any(
                    full_name(alias).partition(".")[0] in vocabulary.BUILT_ON_JAX for alias in each.imports
                )
                for each in self.imported_by(module)
            )
        return self._reaches_jax[module]

    def imported_by(self, module: Module) -> Iterator[Module]:
        """A module, and then every module of the project that importing it runs."""
        found = {module: None}
        pending = [module]
        for current in pending:
            yield current
            stems = [os.path.dirname(current.path)]
            for alias in current.imports:
                statement = parent(alias)
                if isinstance(statement, ast.ImportFrom):
                    origin = self.imported_module(statement)
                else:
                    origin = self._find(current, alias.name)
                if isinstance(origin, OwnModule):
                    stems += [origin.stem, os.path.join(origin.stem, alias.name)]
            for stem in dict.fromkeys(stems):
                if (other := self.load(OwnModule(stem))) and other not in found:
                    found[other] = None
                    pending.append(other)


def full_name(alias: ast.alias) -> str:
    """The dotted name that an import asks for. That of a relative import starts with a dot."""
    statement = parent(alias)
    if not isinstance(statement, ast.ImportFrom):
        return alias.name
    module = "." * statement.level + (statement.module or "")
    return module if alias.name == "*" else f"{module}.{alias.name}"


def _star_gives(module: str, name: str) -> bool:
    # Old JAX modules also re-exported builtins such as `zip`, which still work without the star import.
    entry = catalogue.lookup(f"{module}.{name}") if is_jax(module) else None
    return entry is not None and not (entry.removed and hasattr(builtins, name))


def top_package(path: str) -> str:
    """The outermost package that holds a folder, or the folder itself if it is in none."""
    folder = Path(path)
    # The folder itself need not have an `__init__.py`. Many libraries leave it out of their `_src`.
    while folder.parent != folder and os.path.isfile(folder.parent / "__init__.py"):
        folder = folder.parent
    return str(folder)


def _top_folder(path: str) -> str:
    """The folder from which a module's top package is imported."""
    folder = os.path.dirname(path)
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder
