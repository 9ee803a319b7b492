"""One walk over a module, which links each node to its parent and scope and indexes the names."""

from __future__ import annotations

import ast
import collections
import os
from collections.abc import Iterator
from contextlib import suppress

from jaxcompat.lint.sources.source import Source, parse, too_deep

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# These fields hold no node, or one that the parser shares between parents.
_SKIPPED_FIELDS = {"ctx", "op", "ops", "attr", "id", "kind", "type_comment", "type_ignores"}
_SCOPES = frozenset({*FUNCTIONS, ast.ClassDef, *COMPREHENSIONS})
# Common nodes that `_note` has nothing to do for. Skipping it for them saves time.
_PLAIN = frozenset(
    {
        ast.Call,
        ast.keyword,
        ast.Assign,
        ast.Expr,
        ast.If,
        ast.BinOp,
        ast.UnaryOp,
        ast.Subscript,
        ast.Tuple,
        ast.List,
    }
)
_CHILD_FIELDS: dict[type, list[str]] = {}


class Scope:
    """A module, class, function or comprehension."""

    def __init__(self, node: ast.AST, outer: Scope | None, module: Module) -> None:
        self.node, self.outer, self.module = node, outer, module
        self.inner: list[Scope] = []
        # The nodes that bind each name: targets, parameters, import aliases and definitions.
        self.bindings: dict[str, list[ast.AST]] = {}
        self.reads: dict[str, list[ast.Name]] = collections.defaultdict(list)
        # The names of `global` and `nonlocal` statements, and the scope where the search for each starts.
        self.declared: dict[str, Scope] = {}
        self.returned: list[ast.expr] = []
        self.yielded: list[ast.Yield | ast.YieldFrom] = []
        if outer is not None:
            outer.inner.append(self)

    def owner(self, name: str) -> Scope | None:
        """The scope whose variable a name means here. None for a builtin or a star import."""
        scope: Scope | None = self.declared.get(name, self)
        while scope is not None:
            if name in scope.bindings and (scope is self or not isinstance(scope.node, ast.ClassDef)):
                return scope
            scope = scope.outer
        return None

    def running(self) -> Scope:
        """The nearest enclosing function or module. A class body or a comprehension runs as part of it."""
        return self if self.outer is None or isinstance(self.node, FUNCTIONS) else self.outer.running()


class Module:
    def __init__(self, source: Source) -> None:
        self.source, self.path = source, os.path.abspath(source.path)
        self.tree = source.parse()
        self.scope = Scope(self.tree, None, self)
        self.scopes: dict[ast.AST, Scope] = {self.tree: self.scope}
        self.reads: dict[str, list[ast.Name]] = collections.defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = collections.defaultdict(list)
        self.imports: list[ast.alias] = []
        self.star_imports: list[ast.ImportFrom] = []
        self.comparisons: list[ast.Compare] = []
        # The names that an import or a plain assignment may have made stand for a module or its member.
        self.aliases: dict[str, None] = {}
        try:
            self._visit(self.tree, self.tree, self.scope)
        except RecursionError:
            raise too_deep(source.path) from None

    def _visit(self, node: ast.AST, holder: ast.AST, scope: Scope) -> None:
        node.linked_parent, node.linked_scope = holder, scope  # type: ignore[attr-defined]
        if type(node) is ast.Name:
            if type(node.ctx) is ast.Store:
                self._bind_target(node, holder, scope)
            if type(node.ctx) is not ast.Store or type(holder) is ast.AugAssign:
                scope.reads[node.id].append(node)
                self.reads[node.id].append(node)
        elif type(node) is ast.Attribute:
            self.attributes[node.attr].append(node)
            self._visit(node.value, node, scope)
        elif type(node) is ast.Constant:
            pass
        elif type(node) in _SCOPES:
            self._enter(node, scope)
        else:
            if type(node) not in _PLAIN:
                self._note(node, holder, scope)
            kind = type(node)
            if kind not in _CHILD_FIELDS:
                _CHILD_FIELDS[kind] = [field for field in kind._fields if field not in _SKIPPED_FIELDS]
            for field in _CHILD_FIELDS[kind]:
                value = getattr(node, field, None)
                for child in value if type(value) is list else (value,):
                    if isinstance(child, ast.AST):
                        self._visit(child, node, scope)
            if type(node) is ast.AnnAssign:
                self._visit_quoted(node.annotation, scope)

    def _note(self, node: ast.AST, holder: ast.AST, scope: Scope) -> None:
        if type(node) is ast.Compare:
            self.comparisons.append(node)
        elif type(node) is ast.Return and node.value:
            scope.returned.append(node.value)
        elif type(node) is ast.alias:
            self.imports.append(node)
            if isinstance(holder, ast.ImportFrom) and node.name == "*":
                self.star_imports.append(holder)
            else:
                self.aliases[bound_name(node)] = None
                _bind(node, scope)
        elif isinstance(node, (ast.Yield, ast.YieldFrom)):
            scope.running().yielded.append(node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)) and scope.outer:
            start = self.scope if isinstance(node, ast.Global) else scope.outer.running()
            scope.declared.update(dict.fromkeys(node.names, start))
        elif not isinstance(node, (ast.expr, ast.stmt)) and bound_name(node):
            _bind(node, scope)  # an `except ... as`, or a capture in a pattern

    def _bind_target(self, node: ast.Name, holder: ast.AST, scope: Scope) -> None:
        while isinstance(holder, ast.NamedExpr) and isinstance(scope.node, COMPREHENSIONS) and scope.outer:
            scope = scope.outer
        if isinstance(holder, (ast.Assign, ast.AnnAssign)) and may_be_alias(holder.value):
            self.aliases[node.id] = None
        _bind(node, scope)

    def _enter(self, node: ast.AST, scope: Scope) -> None:
        inner = self.scopes[node] = Scope(node, scope, self)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            _bind(node, scope)
        if isinstance(node, ast.Lambda):
            inner.returned.append(node.body)
        for field, value in ast.iter_fields(node):
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, ast.arguments):
                    self._visit_signature(child, inner, scope)
                elif isinstance(child, ast.comprehension):
                    child.linked_parent, child.linked_scope = node, inner  # type: ignore[attr-defined]
                    self._visit(child.iter, child, scope if child is value[0] else inner)
                    for part in (child.target, *child.ifs):
                        self._visit(part, child, inner)
                elif isinstance(child, ast.AST):
                    self._visit(child, node, inner if field in ("body", "elt", "key", "value") else scope)
                    if field == "returns":
                        self._visit_quoted(child, scope)

    def _visit_signature(self, signature: ast.arguments, inner: Scope, outer: Scope) -> None:
        for child in ast.iter_child_nodes(signature):
            if not isinstance(child, ast.arg):
                self._visit(child, inner.node, outer)
                continue
            child.linked_parent, child.linked_scope = inner.node, inner  # type: ignore[attr-defined]
            _bind(child, inner)
            if child.annotation:
                self._visit(child.annotation, child, outer)
                self._visit_quoted(child.annotation, outer)

    def _visit_quoted(self, node: ast.AST, scope: Scope) -> None:
        """Parses the strings in an annotation, and places their nodes where the text stands."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            is_verbatim = (node.end_col_offset or 0) - node.col_offset == len(node.value) + 2
            with suppress(SyntaxError, ValueError):
                (statement,) = parse(node.value).body
                if is_verbatim and isinstance(statement, ast.Expr):
                    for part in ast.walk(statement.value):
                        if isinstance(part, (ast.expr, ast.keyword)):
                            part.lineno = part.end_lineno = node.lineno
                            part.col_offset += node.col_offset + 1
                            part.end_col_offset = (part.end_col_offset or 0) + node.col_offset + 1
                    node.linked_quote = statement.value  # type: ignore[attr-defined]
                    self._visit(statement.value, node, scope)
        elif not (isinstance(node, ast.Subscript) and last_name(node.value) == "Literal"):
            for child in ast.iter_child_nodes(node):
                self._visit_quoted(child, scope)


def _bind(node: ast.AST, scope: Scope) -> None:
    name = bound_name(node)
    scope.declared.get(name, scope).bindings.setdefault(name, []).append(node)


def parent(node: ast.AST) -> ast.AST:
    """The node that holds this one. A module is its own parent."""
    holder: ast.AST = node.linked_parent  # type: ignore[attr-defined]
    return holder


def scope_of(node: ast.AST) -> Scope:
    """The scope in which a node is evaluated."""
    scope: Scope = node.linked_scope  # type: ignore[attr-defined]
    return scope


def module_of(node: ast.AST) -> Module:
    return scope_of(node).module


def unquoted(annotation: ast.expr) -> ast.expr:
    """The expression inside a quoted annotation, or the annotation itself."""
    return getattr(annotation, "linked_quote", annotation)


def ancestry(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each (child, parent) on the way from a node up to its module."""
    while not isinstance(node, ast.Module):
        yield node, parent(node)
        node = parent(node)


def statement_of(node: ast.AST) -> ast.stmt:
    return next(child for child, _ in ancestry(node) if isinstance(child, ast.stmt))


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    """The list of statements that holds this one."""
    blocks = (getattr(parent(statement), field, ()) for field in ("body", "orelse", "finalbody"))
    return next(block for block in blocks if isinstance(block, list) and statement in block)


def call_of(node: ast.AST) -> ast.Call | None:
    """The call of this expression, if it stands as the callee."""
    holder = parent(node)
    return holder if isinstance(holder, ast.Call) and holder.func is node else None


def call_taking(node: ast.AST) -> ast.Call | None:
    """The call that has this expression as an argument."""
    holder = parent(node)
    if isinstance(holder, (ast.keyword, ast.Starred)):
        holder = parent(holder)
    return holder if isinstance(holder, ast.Call) and holder.func is not node else None


def in_annotation(node: ast.AST) -> bool:
    return any(
        child is getattr(holder, "annotation", None) or child is getattr(holder, "returns", None)
        for child, holder in ancestry(node)
    )


def bound_name(node: ast.AST) -> str:
    """The variable that a node binds, or ""."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    name = node.arg if isinstance(node, ast.arg) else getattr(node, "name", getattr(node, "rest", None))
    return name if isinstance(name, str) else ""


def assigned_value(binding: ast.AST) -> ast.expr | None:
    """The right-hand side, if the binding is the whole target of an assignment."""
    holder = parent(binding)
    return holder.value if isinstance(holder, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) else None


def last_name(node: ast.AST) -> str:
    """`c` for both `c` and `a.b.c`, and "" for any other expression."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def text_of(node: ast.AST | None) -> str | None:
    """The value of a string literal."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_import_call(node: ast.AST | None) -> bool:
    """Whether the node is a call such as `importlib.import_module("name")`."""
    return (
        isinstance(node, ast.Call)
        and last_name(node.func) in ("import_module", "importorskip")
        and bool(node.args and text_of(node.args[0]))
    )


def may_be_alias(value: ast.expr | None) -> bool:
    return isinstance(value, (ast.Name, ast.Attribute)) or is_import_call(value)
