"""Which bindings of a variable can reach each place that reads it."""

from __future__ import annotations

import ast
import collections
import math
from collections.abc import Iterator

from jaxcompat.lint.facts.syntax import Scope, ancestry, bound_name, parent, scope_of

# An ordered set, so that results do not depend on memory addresses.
_Live = dict[ast.AST, None]


class Variables:
    def __init__(self) -> None:
        self._histories: dict[tuple[Scope, str], _History] = {}

    def bindings(self, read: ast.Name) -> list[ast.AST]:
        """The bindings whose value a read may get. Empty for a builtin or a star import."""
        owner = scope_of(read).owner(read.id)
        if owner is None:
            return []
        is_class = isinstance(owner.node, ast.ClassDef)
        if len(owner.bindings[read.id]) == 1 and not is_class:
            return owner.bindings[read.id]
        found = list(self._history(owner, read.id).reaching.get(read, ()))
        # A class body that has not bound the name yet sees the variable outside.
        if not found and is_class and owner.outer and (outer := owner.outer.owner(read.id)):
            return outer.bindings[read.id]
        return found

    def reads(self, binding: ast.AST) -> list[ast.Name]:
        """The places in its module that may get a binding's value."""
        name = bound_name(binding)
        owner = scope_of(binding).owner(name)
        if owner is None:
            return []
        if len(owner.bindings[name]) == 1 and not isinstance(owner.node, ast.ClassDef):
            return list(_reads(owner, name))
        return [read for read, live in self._history(owner, name).reaching.items() if binding in live]

    def final(self, scope: Scope, name: str) -> list[ast.AST]:
        """The bindings that may hold once a module or class body has run."""
        found = scope.bindings.get(name, [])
        return found if len(found) < 2 else list(self._history(scope, name).final)

    def _history(self, scope: Scope, name: str) -> _History:
        if (scope, name) not in self._histories:
            self._histories[scope, name] = _History(scope, name)
        return self._histories[scope, name]


def _reads(owner: Scope, name: str) -> Iterator[ast.Name]:
    scopes = [owner]
    for scope in scopes:
        scopes += scope.inner
        if name in scope.reads and scope.owner(name) is owner:
            yield from scope.reads[name]


class _History:
    """Runs a scope's statements for one variable."""

    def __init__(self, scope: Scope, name: str) -> None:
        self._scope = scope
        self.reaching: dict[ast.Name, _Live] = {read: {} for read in _reads(scope, name)}
        bindings = scope.bindings[name]
        body = getattr(scope.node, "body", None)
        self.final: _Live = dict.fromkeys(bindings)
        if not isinstance(body, list):
            self.reaching = dict.fromkeys(self.reaching, self.final)
            return
        # Each statement's reads and bindings, with whether each one binds.
        self._events: dict[ast.AST, list[tuple[ast.AST, bool]]] = collections.defaultdict(list)
        self._breaks: list[_Live] = []
        self._continues: list[_Live] = []
        # Another function may rebind the variable at any time.
        foreign = dict.fromkeys(each for each in bindings if scope_of(each).running() is not scope.running())
        own = [each for each in bindings if each not in foreign and not _is_bare_annotation(each)]
        events = [(read, False) for read in self.reaching] + [(each, True) for each in own]
        for node, binds in sorted(events, key=_order):
            if not isinstance(node, ast.arg):
                self._events[self._statement(node)].append((node, binds))
        self.final = self._run(body, {each: None for each in own if isinstance(each, ast.arg)}) | foreign
        for read, live in self.reaching.items():
            live |= foreign
            if (
                scope_of(read).running() is not scope.running()
            ):  # a nested function may be called at any later time
                live |= {
                    each: None for each in own if self._statement(each).lineno >= self._statement(read).lineno
                }

    def _statement(self, node: ast.AST) -> ast.stmt:
        if isinstance(node, ast.arg) and isinstance(self._scope.node, ast.stmt):
            return self._scope.node
        statements = [child for child, _ in ancestry(node) if isinstance(child, ast.stmt)]
        return next((each for each in statements if scope_of(each) is self._scope), statements[0])

    def _run(self, block: list[ast.stmt], live: _Live) -> _Live:
        for statement in block:
            if isinstance(statement, (ast.For, ast.AsyncFor, ast.While)):
                live = self._run_loop(statement, live)
                continue
            before, live = live, self._apply(statement, live)
            if isinstance(statement, ast.If):
                live = self._run(statement.body, live) | self._run(statement.orelse, live)
            elif isinstance(statement, (ast.With, ast.AsyncWith)):
                live = self._run(statement.body, live)
            elif isinstance(statement, ast.Try) or hasattr(statement, "handlers"):
                live = self._run_try(statement, before, live)  # type: ignore[arg-type]
            elif isinstance(statement, (ast.Return, ast.Raise, ast.Break, ast.Continue)):
                if isinstance(statement, (ast.Break, ast.Continue)):
                    (self._breaks if isinstance(statement, ast.Break) else self._continues).append(live)
                live = {}
            elif cases := getattr(statement, "cases", None):
                live = _union([before, *(self._run(case.body, before | live) for case in cases)])
        return live

    def _apply(self, statement: ast.stmt, live: _Live) -> _Live:
        for node, binds in self._events.get(statement, ()):
            if binds:
                live = {node: None}
            elif isinstance(node, ast.Name):
                self.reaching[node] |= live
        return live

    def _run_loop(self, loop: ast.For | ast.AsyncFor | ast.While, live: _Live) -> _Live:
        outer, self._breaks, self._continues = (self._breaks, self._continues), [], []
        while True:
            again = _union([live, self._run(loop.body, self._apply(loop, live)), *self._continues])
            if len(again) == len(live):
                break
            live = again
        broken, (self._breaks, self._continues) = self._breaks, outer
        return _union([self._run(loop.orelse, live), *broken])

    def _run_try(self, statement: ast.Try, before: _Live, caught: _Live) -> _Live:
        live, interrupted = before, before | caught
        for step in statement.body:
            live = self._run([step], live)
            interrupted = interrupted | live
        ends = [self._run(statement.orelse, live)]
        ends += [self._run(handler.body, interrupted) for handler in statement.handlers]
        self._run(statement.finalbody, interrupted)
        return self._run(statement.finalbody, _union(ends))


def _union(parts: list[_Live]) -> _Live:
    return {binding: None for part in parts for binding in part}


def _is_bare_annotation(binding: ast.AST) -> bool:
    holder = parent(binding)
    return isinstance(holder, ast.AnnAssign) and holder.value is None


def _order(event: tuple[ast.AST, bool]) -> tuple[float, float]:
    """When an event happens within its statement. Most bindings come after every read."""
    node, binds = event
    holder = parent(node)
    if isinstance(holder, ast.NamedExpr) and binds:
        return holder.end_lineno or 0, holder.end_col_offset or 0
    if isinstance(node, ast.Name) and (not binds or isinstance(holder, ast.withitem)):
        return node.lineno, node.col_offset
    return math.inf, 0
