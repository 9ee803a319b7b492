"""Each place where a module names something of JAX, or something that a library under it has removed."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from typing import NamedTuple

from jaxcompat._history import changes
from jaxcompat.lint.facts import literals, patches, releases, syntax
from jaxcompat.lint.facts.project import Project, full_name, is_jax
from jaxcompat.lint.facts.syntax import Module, parent

_OPTION_METHODS = (".config.update", ".config.read", ".config._read")
# The functions of other libraries whose calls a rule looks at.
_LIBRARY_FUNCTIONS = {name.partition("(")[0] for name in releases.LIBRARY_NAMES if "(" in name} | {
    name for change in changes.BEHAVIOURS.values() if change.shown_by for name in change.functions
}


class Import(NamedTuple):
    alias: ast.alias
    name: str


class Chain(NamedTuple):
    """A dotted expression that leads into JAX, such as `jnp.linalg.norm`."""

    # The variable, and then each attribute.
    nodes: list[ast.expr]
    # What the whole may stand for in JAX. There are several where imports are alternatives.
    names: list[str]

    def parts(self, name: str) -> Iterator[tuple[ast.expr, str]]:
        """Each attribute that is taken from something of JAX, with its name. Longest first."""
        for node in reversed(self.nodes[1:]):
            if "." in name:
                yield node, name
            name = name.rpartition(".")[0]


class Keyword(NamedTuple):
    node: ast.keyword
    function: str


class Option(NamedTuple):
    """A call such as `jax.config.update("name", value)`."""

    call: ast.Call
    name: str


class Probe(NamedTuple):
    """A call of `hasattr` or `getattr` with a literal name, or with each name of a literal list."""

    call: ast.Call
    attribute: str
    # The literal that gives the name.
    literal: ast.expr

    @property
    def raises(self) -> bool:
        return syntax.last_name(self.call.func) == "getattr" and len(self.call.args) == 2


class References:
    def __init__(self, project: Project, module: Module) -> None:
        self.module = module
        self.imports = [
            Import(alias, name) for alias in module.imports if _is_tracked(name := full_name(alias))
        ]
        names: dict[ast.expr, list[str]] = {}
        self.keywords: list[Keyword] = []
        self.options: list[Option] = []
        for node, name in project.outside_names(module):
            if _is_tracked(name):
                names.setdefault(node, []).append(name)
                self._note_call(project, node, name)
        for method in module.attributes.get("clip", ()):
            # NumPy's method never took these keywords, so the array must be JAX's.
            if (call := syntax.call_of(method)) and not call.args and not project.origins(method):
                bounds = [each for each in call.keywords if each.arg in ("a_min", "a_max")]
                self.keywords += [
                    Keyword(each, "jax.numpy.clip") for each in bounds if project.reaches_jax(module)
                ]
        self.patched = patches.patched_names(project, module)
        self.chains = [Chain(_nodes(node), found) for node, found in names.items()]
        self.probes = [
            Probe(call, attribute, literal)
            for function in ("hasattr", "getattr")
            for read in module.reads.get(function, ())
            if (call := syntax.call_of(read)) and len(call.args) > 1
            for attribute, literal in literals.strings(project, call.args[1])
        ]
        importers = [*module.reads.get("import_module", ()), *module.attributes.get("import_module", ())]
        self.import_calls = [
            call
            for call in map(syntax.call_of, importers)
            if call and call.args and _is_tracked(syntax.text_of(call.args[0]) or "")
        ]

    def _note_call(self, project: Project, node: ast.expr, name: str) -> None:
        call = syntax.call_of(node)
        if call and call.args and (option := syntax.text_of(call.args[0])):
            self.options += [Option(call, option)] if name.endswith(_OPTION_METHODS) else []
        holder = parent(node)
        if isinstance(holder, ast.Call) and holder.args[:1] == [node]:
            is_partial = any(each.lower().endswith(".partial") for each in project.dotted_names(holder.func))
            call = holder if is_partial else None
        self.keywords += [Keyword(each, name) for each in (call.keywords if call else ()) if each.arg]


def _nodes(node: ast.expr) -> list[ast.expr]:
    return [*_nodes(node.value), node] if isinstance(node, ast.Attribute) else [node]


@functools.cache
def _is_tracked(name: str) -> bool:
    if name.partition(".")[0] in releases.LIBRARIES:
        return name in _LIBRARY_FUNCTIONS or any(releases.entries(name))
    return is_jax(name)
