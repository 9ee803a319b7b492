"""The names of JAX that a program replaces, as tests do with mocks and as polyfills do."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.project import Project, is_jax
from jaxcompat.lint.facts.syntax import Module

# As in setattr, monkeypatch.setattr, mock.patch and mock.patch.object.
_PATCHERS = ("setattr", "patch", "object")


def patched_names(project: Project, module: Module) -> set[str]:
    return set(filter(is_jax, _targets(project, module)))


def _targets(project: Project, module: Module) -> Iterator[str]:
    for node, name in project.outside_names(module):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            yield name
    callees = (
        node for name in _PATCHERS for node in (*module.reads.get(name, ()), *module.attributes.get(name, ()))
    )
    for call in map(syntax.call_of, callees):
        if call and call.args:
            yield syntax.text_of(call.args[0]) or ""
            attribute = syntax.text_of(call.args[1]) if call.args[1:] else None
            yield from (f"{owner}.{attribute}" for owner in project.dotted_names(call.args[0]) if attribute)
