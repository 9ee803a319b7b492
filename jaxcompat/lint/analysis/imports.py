"""Run imports. A project's module is read only when one of its names is used."""

from __future__ import annotations

import ast
import os

from jaxcompat.lint.analysis import knowledge, statements, values
from jaxcompat.lint.analysis.program import Module, Project, locate
from jaxcompat.lint.analysis.scopes import Frame
from jaxcompat.lint.analysis.values import Kind, Value
from jaxcompat.lint.findings import Unreadable
from jaxcompat.lint.rules import removed

_SMALL_MODULE = 200  # lines


def start(module: Module) -> None:
    """Runs a module's top level, once."""
    if not module.started:
        module.started = True
        statements.run(Frame(module, module.scope), module.source.tree.body)
        module.finished = True


def restart(module: Module) -> None:
    """Runs it again, now that its classes know more of their attributes."""
    for function in module.functions.values():
        function.results.clear()
    module.started = False
    start(module)


def _module_value(frame: Frame, name: str, level: int = 0) -> Value:
    stem = frame.module.find(name, level)
    if stem is not None:
        return values.one(Kind.MODULE, (stem, ""))
    return values.UNKNOWN if level else values.one(Kind.NAME, name)


def run_import(frame: Frame, node: ast.Import) -> None:
    for alias in node.names:
        removed.check_import(frame, node, alias, alias.name)
        name = alias.name if alias.asname else alias.name.partition(".")[0]
        frame.scope.set(alias.asname or name, _module_value(frame, name))


def run_import_from(frame: Frame, node: ast.ImportFrom) -> None:
    (origin,) = _module_value(frame, node.module or "", node.level)
    for alias in node.names:
        if alias.name == "*":
            frame.module.stars.append(frozenset((origin,)))
            continue
        if origin.kind is Kind.MODULE:
            value = values.one(Kind.MODULE, (origin.data[0], alias.name))
        elif origin.kind is Kind.NAME and not _is_foreign_wrapper(origin.data, alias):
            name = removed.check_import(frame, node, alias, f"{origin.data}.{alias.name}")
            value = values.one(Kind.NAME, name)
        else:
            value = values.one(Kind.NAME, "jax.numpy", sure=False) if _is_jnp(alias) else values.UNKNOWN
        frame.scope.set(alias.asname or alias.name, value)


def _is_jnp(alias: ast.alias) -> bool:
    return (alias.asname or alias.name) == "jnp"


def _is_foreign_wrapper(module: str, alias: ast.alias) -> bool:
    return _is_jnp(alias) and module.partition(".")[0] not in knowledge.OUTSIDE


def resolve(project: Project, value: Value, hops: int = 0) -> Value:
    """Follows `from project_module import name`, which is left open until the name is used."""
    if not values.has(value, Kind.MODULE):
        return value
    return values.join(
        member(project, atom.data[0], atom.data[1], hops)
        if atom.kind is Kind.MODULE and atom.data[1]
        else frozenset((atom,))
        for atom in value
    )


def member(project: Project, stem: str, name: str, hops: int = 0) -> Value:
    if (stem, name) in project.members:
        return project.members[stem, name]
    module = project.imported(stem)
    if module is not None and not module.started and name in module.definitions:
        return values.one(Kind.DEFERRED, (stem, name))
    value = _member(project, module, stem, name, hops)
    # In the middle of a cycle of imports, a name may only seem to be unknown.
    if (module is None or module.finished) and (not hops or value != values.UNKNOWN):
        project.members[stem, name] = value
    return value


def undefer(project: Project, value: Value) -> Value:
    """Runs the modules of the functions and classes that `member` put off."""
    return values.join(
        _member(project, project.imported(atom.data[0]), atom.data[0], atom.data[1], 0)
        if atom.kind is Kind.DEFERRED
        else frozenset((atom,))
        for atom in value
    )


def is_worth_running(project: Project, stem: str, name: str, arguments: Value) -> bool:
    """Whether a call of something deferred can tell enough to pay for reading its module."""
    module = project.imported(stem)
    if (
        module is None
        or name in knowledge.TREE_MAPS | knowledge.TRANSFORMS
        or any(atom.mark for atom in arguments)
    ):
        return True
    if not project.follows_calls:
        return False
    is_small = module.source.code.count("\n") < _SMALL_MODULE
    return is_small or bool(module.studied_lines) or values.has(arguments, Kind.JAX) or module.uses_jax(0)


def _member(project: Project, module: Module | None, stem: str, name: str, hops: int) -> Value:
    submodule = locate(os.path.join(stem, name))
    if (
        submodule
        and name not in knowledge.WRAPPED_MODULES
        and (module is None or not module.may_bind(name, stars=False))
    ):
        return values.one(Kind.MODULE, (submodule, ""))
    found = None
    if module is not None and hops < 8:
        try:
            start(module)
        except Unreadable:  # reported if it is among the files to lint
            return values.UNKNOWN
        own = module.scope.variables.get(name)
        if own == values.one(Kind.MODULE, (stem, name)):  # `from . import name`
            own = None
        found = from_stars(module, name, hops + 1) if own is None else resolve(project, own, hops + 1)
    if found is None and submodule:
        return values.one(Kind.MODULE, (submodule, ""))
    if found is None:
        return unseen(module, name) if module else values.UNKNOWN
    # An object that stands in for a JAX module picks its backend at run time, out of our sight.
    is_opaque = all(atom.kind in (Kind.INSTANCE, Kind.UNKNOWN) for atom in found)
    if name in knowledge.WRAPPED_MODULES and is_opaque and module is not None and module.uses_jax():
        return values.one(Kind.NAME, f"jax.{knowledge.WRAPPED_MODULES[name]}", sure=False)
    return found


def unseen(module: Module, name: str) -> Value:
    """A name that nothing is seen to bind. A project's wrapper of a JAX module makes its names in a loop."""
    own_name = os.path.basename(module.source.path).removesuffix(".py")
    wrapped = knowledge.WRAPPED_MODULES.get(
        os.path.basename(module.folder) if own_name == "__init__" else own_name
    )
    if wrapped and module.uses_jax(0):
        return values.one(Kind.NAME, f"jax.{wrapped}.{name}", sure=False)
    return values.UNKNOWN


def from_stars(module: Module, name: str, hops: int = 0) -> Value | None:
    """A name that `from ... import *` may have brought."""
    for (origin,) in reversed(module.stars):
        if origin.kind is Kind.MODULE:
            other = module.project.imported(origin.data[0])
            if other is not None and other.may_bind(name):
                found = member(module.project, origin.data[0], name, hops + 1)
                if found != values.UNKNOWN and not values.has(found, Kind.MODULE):
                    return found
    outside = [origin.data for (origin,) in module.stars if origin.kind is Kind.NAME]
    return values.one(Kind.NAME, f"{outside[-1]}.{name}", sure=len(module.stars) == 1) if outside else None
