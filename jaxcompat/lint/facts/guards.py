"""Whether code is kept from running, or from failing, on the JAX that is checked against."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto

from jaxcompat._history import catalogue, versions
from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import conditions, releases, syntax
from jaxcompat.lint.facts.project import Project, full_name, is_jax
from jaxcompat.lint.facts.syntax import last_name, parent

_MAX_HOPS = 4
_ABOUT_RELEASES = re.compile(r"(?i:version|(has|get)attr|find_spec|(^|_)(py|numpy|np|scipy)_?(\d|[lg][te]))")
_CATCH_ALLS = ("Exception", "BaseException")
_COMPARISONS: dict[type, Callable[[Version, Version], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class _Truth(Enum):
    """The outcome of a test on this JAX."""

    TRUE = auto()
    FALSE = auto()
    DEPENDS_ON_JAX = auto()  # in a way that cannot be worked out
    UNRELATED = auto()

    @property
    def opposite(self) -> _Truth:
        return {_Truth.TRUE: _Truth.FALSE, _Truth.FALSE: _Truth.TRUE}.get(self, self)

    @classmethod
    def of(cls, outcome: bool) -> _Truth:
        return cls.TRUE if outcome else cls.FALSE


class Guards:
    def __init__(self, project: Project, release: Version) -> None:
        self._project, self._release = project, release

    def protect(self, node: ast.AST, *errors: str) -> bool:
        """Whether a node that would raise one of these errors is guarded."""
        return self.skip(node) or self._is_handled(node, errors) or self._is_fallback(node)

    def protect_name(self, name: str, node: ast.AST, *errors: str) -> bool:
        """Likewise for the use of a name, which may be JAX's or another library's."""
        if is_jax(name) or self.skip(node):
            return self.protect(node, *errors)
        # Which release of another library runs is not known, so any test that may be about it is a guard.
        tests = (each.test for each in conditions.conditions(node) if not each.is_demand)
        return (
            self._is_handled(node, errors)
            or any(isinstance(holder, ast.ExceptHandler) for _, holder in syntax.ancestry(node))
            or any(map(self._asks_about_releases, tests))
        )

    def _asks_about_releases(self, test: ast.AST, hops: int = 0) -> bool:
        names = [node for node in ast.walk(test) if isinstance(node, (ast.Name, ast.Attribute))]
        return any(_ABOUT_RELEASES.search(last_name(node)) for node in names) or any(
            self._asks_about_releases(each, hops + 1)
            for node in names * (hops < _MAX_HOPS)
            for each in self._definitions(node)
        )

    def protect_import(self, alias: ast.alias) -> bool:
        statement = parent(alias)
        module = (statement.module or "") if isinstance(statement, ast.ImportFrom) else alias.name
        is_found = releases.has(module, self._release) and releases.is_importable(module, self._release)
        errors = ["ImportError", *["ModuleNotFoundError"] * (not is_found)]
        return self.protect_name(full_name(alias), alias, *errors)

    def skip(self, node: ast.AST) -> bool:
        """Whether a test of JAX's version or of a name keeps the node from running."""
        return any(
            self._truth(each.test) in (_Truth.of(not each.outcome), _Truth.DEPENDS_ON_JAX)
            for each in conditions.conditions(node)
            if not each.is_demand
        )

    def _is_handled(self, node: ast.AST, errors: tuple[str, ...]) -> bool:
        # `except Exception` around real work is there for other errors, and would only hide this one.
        statement = syntax.statement_of(node)
        only_asks = isinstance(node, ast.alias) or (
            isinstance(statement, (ast.Assign, ast.Expr))
            and (statement.value is node or syntax.is_import_call(node))
            and len(syntax.block_of(statement)) == 1
        )
        return not {*errors, *_CATCH_ALLS * only_asks}.isdisjoint(conditions.caught_around(node))

    def _is_fallback(self, node: ast.AST) -> bool:
        """Whether the node is in an `except` that never runs, because its `try` succeeds on this JAX."""
        for child, holder in syntax.ancestry(node):
            if isinstance(child, ast.ExceptHandler):
                body: list[ast.stmt] = getattr(holder, "body", [])
                tried = [name for each in body for part in ast.walk(each) for name in self._names(part)]
                caught = conditions.caught_by(child)
                is_for_names = {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"} & caught
                only_asks = all(
                    isinstance(each, (ast.Import, ast.ImportFrom))
                    or syntax.may_be_alias(getattr(each, "value", None))
                    for each in body
                )
                if (
                    tried
                    and (is_for_names or only_asks)
                    and all(releases.has(name, self._release) for name in tried)
                ):
                    return True
        return False

    def _names(self, node: ast.AST) -> list[str]:
        if isinstance(node, ast.alias):
            return list(filter(is_jax, [full_name(node)]))
        return (
            list(filter(is_jax, self._project.dotted_names(node))) if isinstance(node, ast.Attribute) else []
        )

    def _truth(self, test: ast.expr, hops: int = 0) -> _Truth:
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._truth(test.operand, hops).opposite
        if isinstance(test, ast.BoolOp):
            parts = {self._truth(each, hops) for each in test.values}
            decisive = _Truth.of(isinstance(test.op, ast.Or))
            ranked = (decisive, _Truth.DEPENDS_ON_JAX, _Truth.UNRELATED, *parts)
            return next(truth for truth in ranked if truth in parts)
        if (
            isinstance(test, ast.Call)
            and last_name(test.func) in ("hasattr", "getattr")
            and len(test.args) > 1
        ):
            return self._has_attribute(test.args[0], syntax.text_of(test.args[1]))
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            if (truth := self._comparison(test.left, test.ops[0], test.comparators[0], hops)) is not None:
                return truth
        elif hops < _MAX_HOPS and (definitions := list(self._definitions(test))):
            truths = set(filter(None, (self._flag(each, hops + 1) for each in definitions)))
            if len(truths) == 1 and _Truth.UNRELATED not in truths:
                return truths.pop()
        return _Truth.DEPENDS_ON_JAX if self._reads_version(test, hops) else _Truth.UNRELATED

    def _flag(self, value: ast.expr, hops: int) -> _Truth | None:
        """The value that one assignment gives a flag such as HAS_TREE. None if it never runs on this JAX."""
        if not isinstance(value, ast.Constant):
            return self._truth(value, hops)
        statement = syntax.statement_of(value)
        holder = parent(statement)
        attempt = parent(holder) if isinstance(holder, ast.ExceptHandler) else holder
        if isinstance(attempt, ast.Try):
            tried = [name for each in attempt.body for part in ast.walk(each) for name in self._names(part)]
            succeeds = all(releases.has(name, self._release) for name in tried)
            if tried:
                return _Truth.of(bool(value.value)) if succeeds == (attempt is holder) else None
        if isinstance(holder, ast.If) and (truth := self._truth(holder.test, hops)) in (
            _Truth.TRUE,
            _Truth.FALSE,
        ):
            return _Truth.of(bool(value.value)) if truth is _Truth.of(statement in holder.body) else None
        return _Truth.UNRELATED

    def _has_attribute(self, owner: ast.expr, attribute: str | None) -> _Truth:
        names = [f"{name}.{attribute}" for name in self._project.dotted_names(owner) if is_jax(name)]
        if not names and (entry := catalogue.lookup(f"jax.Array.{attribute}")):
            return _Truth.FALSE if entry.removed_by(self._release) else _Truth.UNRELATED
        if not names:
            return _Truth.UNRELATED
        if attribute is None or releases.entries(names[0])[-1] is None:
            return _Truth.DEPENDS_ON_JAX
        return _Truth.of(releases.has(names[0], self._release))

    def _comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr, hops: int) -> _Truth | None:
        if isinstance(right, ast.Call) and last_name(right.func) in ("dir", "vars") and right.args:
            truth = self._has_attribute(right.args[0], syntax.text_of(left))
            return truth if isinstance(sign, ast.In) else truth.opposite
        if last_name(getattr(left, "func", left)) == "getattr" and getattr(right, "value", ...) is None:
            truth = self._truth(left, hops)
            return truth if isinstance(sign, (ast.IsNot, ast.NotEq)) else truth.opposite
        for ours, theirs, order in ((left, right, 1), (right, left, -1)):
            bound = _literal_version(theirs)
            # Give up on bare strings, which compare letter by letter, and on slices such as version[1:].
            is_whole = not isinstance(theirs, ast.Constant) and "[1" not in ast.unparse(ours)
            if bound and is_whole and type(sign) in _COMPARISONS and self._reads_version(ours, hops):
                release = (
                    self._release[: len(bound)] if isinstance(sign, (ast.Eq, ast.NotEq)) else self._release
                )
                return _Truth.of(_COMPARISONS[type(sign)](*(release, bound)[::order]))
        return None

    def _reads_version(self, test: ast.AST, hops: int) -> bool:
        for node in ast.walk(test):
            if isinstance(node, ast.Call) and node.args and is_jax(syntax.text_of(node.args[0]) or ""):
                return True  # as in importlib.metadata.version("jax"), or find_spec
            if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
                names = self._project.dotted_names(node)
                if any(is_jax(name) and "version" in name.rpartition(".")[2] for name in names):
                    return True
                if hops < _MAX_HOPS and any(
                    self._reads_version(each, hops + 1) for each in self._definitions(node)
                ):
                    return True
        return False

    def _definitions(self, node: ast.expr) -> Iterator[ast.expr]:
        """What a variable was assigned, or what a function of the project returns."""
        for origin in self._project.origins(node.func if isinstance(node, ast.Call) else node):
            if isinstance(origin, ast.FunctionDef):
                yield from syntax.module_of(origin).scopes[origin].returned
            elif isinstance(origin, ast.Name):
                target = holder if isinstance(holder := parent(origin), ast.Tuple) else origin
                yield from filter(None, [syntax.assigned_value(target)])


def _literal_version(node: ast.expr) -> Version:
    """(0, 4, 1) for `(0, 4, 1)` or `Version("0.4.1")`, and () for anything else."""
    if isinstance(node, ast.Call) and len(node.args) == 1:
        return versions.of(syntax.text_of(node.args[0]) or "")
    numbers = [each.value for each in getattr(node, "elts", ()) if isinstance(each, ast.Constant)]
    whole = tuple(each for each in numbers if isinstance(each, int))
    return whole if len(whole) == len(getattr(node, "elts", ())) and whole[:1] == (0,) else ()
