"""Which names a module binds where, so that a fix reuses an import only if it holds at that line."""

from __future__ import annotations

import ast
import collections
import math
from typing import Any, NamedTuple

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_ALIASES = {"numpy": ("np", "numpy", "onp"), "jax.numpy": ("jnp",), "jax": ("jax",), "typing": ("typing",)}
# `import jax` does not import these.
_SEPARATE = ("jax.extend.backend",)


class _Binding(NamedTuple):
    # The module that it names, or "" for anything else.
    module: str
    line: int
    # The lines of its scope.
    first: int
    last: float
    # Whether it stands directly in its scope's body, and so always runs.
    plain: bool


class Bindings:
    def __init__(self, tree: ast.Module) -> None:
        self._body = tree.body
        self._bindings: dict[str, list[_Binding]] = collections.defaultdict(list)
        self._modules: set[str] = set()
        self._imported: set[str] = set()
        self.reads: set[str] = set()
        pending: list[tuple[Any, Any, Any]] = [(child, tree, tree) for child in tree.body]
        while pending:
            node, parent, scope = pending.pop()
            self._note(node, parent, scope)
            inner = node if isinstance(node, _SCOPES + _COMPREHENSIONS) else scope
            pending += [(child, node, inner) for child in ast.iter_child_nodes(node)]

    def _note(self, node: Any, parent: Any, scope: Any) -> None:
        bound: list[tuple[str, str]] = []
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound.append((alias.asname, alias.name) if alias.asname else (top, top))
                self._imported.add(alias.name)
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (node.module or "")
            bound = [(alias.asname or alias.name, f"{origin}.{alias.name}") for alias in node.names]
        elif isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                self.reads.add(node.id)
            else:
                bound = [(node.id, "")]
        elif isinstance(node, ast.Global):
            bound, scope = [(name, "") for name in node.names], None
        else:
            name = node.arg if isinstance(node, ast.arg) else getattr(node, "name", None)
            bound = [(name, "")] if isinstance(name, str) and not isinstance(node, ast.alias) else []
        for name, module in bound:
            first, last = getattr(scope, "lineno", 0), getattr(scope, "end_lineno", math.inf)
            plain = parent is scope and not isinstance(scope, ast.ClassDef)
            self._bindings[name].append(_Binding(module, node.lineno, first, last, plain))
            if module:
                self._modules.add(name)

    def _visible(self, name: str, line: int) -> list[_Binding]:
        return [binding for binding in self._bindings.get(name, ()) if binding.first <= line <= binding.last]

    def _means(self, name: str, module: str, line: int) -> bool:
        visible = self._visible(name, line)
        innermost = max((binding.first for binding in visible), default=0)
        own = [binding for binding in visible if binding.first == innermost]
        is_ready = any(binding.plain and binding.line < line for binding in own)
        return is_ready and all(binding.module == module for binding in own)

    def spell(self, dotted: str, line: int) -> tuple[str, str | None]:
        """The spelling of a name at `line`, and the import statement that it needs, if any."""
        separate = next((module for module in _SEPARATE if dotted.startswith(f"{module}.")), None)
        if separate and self._is_free("jax", "jax", line):
            is_ready = separate in self._imported and self._means("jax", "jax", line)
            return dotted, None if is_ready else f"import {separate}"
        parts = dotted.split(".")
        for cut in range(len(parts), 0, -1):
            module = ".".join(parts[:cut])
            for name in sorted(self._modules):
                if self._means(name, module, line) and (not separate or module.startswith(separate)):
                    return ".".join([name, *parts[cut:]]), None
        module = separate or next(module for module in _ALIASES if f"{dotted}.".startswith(f"{module}."))
        choices = (
            *_ALIASES.get(module, ()),
            *(module.replace(".", "_") + "_" * count for count in range(1, 99)),
        )
        name = next(choice for choice in choices if self._is_free(choice, module, line))
        return name + dotted[
            len(module) :
        ], f"import {module}" if name == module else f"import {module} as {name}"

    def _is_free(self, name: str, module: str, line: int) -> bool:
        """Whether a new top-level import may take the name."""
        if name not in self._bindings:
            return name not in self.reads  # it may come from a star import
        return all(binding.module == module and not binding.first for binding in self._visible(name, line))

    def import_place(self, needed_at: int) -> tuple[int, bool]:
        """A line, and whether to go after it: the last top-level import above `needed_at`, if any."""
        body = self._body
        has_docstring = isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant)
        choice = _first_line(body[min(has_docstring, len(body) - 1)]), False
        for statement, following in zip(body, body[1:]):
            end = statement.end_lineno or statement.lineno
            if end >= needed_at:
                break
            if isinstance(statement, (ast.Import, ast.ImportFrom)) and end < _first_line(following):
                choice = end, True
        return choice


def _first_line(statement: ast.stmt) -> int:
    return min([statement.lineno, *(node.lineno for node in getattr(statement, "decorator_list", ()))])
