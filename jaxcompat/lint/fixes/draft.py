"""A fix that is being built: its edits, the imports and helpers that they need, and whether it is safe."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.facts.age import Age
from jaxcompat.lint.facts.project import Project, is_jax
from jaxcompat.lint.findings import Edit, Fix
from jaxcompat.lint.fixes import precedence, spelling
from jaxcompat.lint.sources.source import Placed, Span, parse

_TIGHT = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.Constant)
_FIRST_WITH_JAX_ARRAY = (0, 4, 1)


class Context(NamedTuple):
    project: Project
    # The fixed code must run on both of these: the JAX that is checked against, and the oldest supported.
    release: Version
    target: Version
    # An unsafe fix may need more than a requirement's lower bound, but never more than --target-version.
    is_target_firm: bool
    # The names of JAX that some checked module patches. Under a new name, the patch would have no effect.
    patched: frozenset[str]
    age: Age


class Draft:
    def __init__(self, context: Context, place: Placed, is_safe: bool = True) -> None:
        self.context, self.is_safe = context, is_safe
        self.place, self.source = place, syntax.module_of(place).source
        self._edits: list[Edit] = []
        self._imports: dict[str, int] = {}
        self._definitions: dict[str, int] = {}
        self._private_names: dict[str, None] = {}
        self._is_possible = True

    def give_up(self) -> None:
        self._is_possible = False

    def need(self, is_on_target: bool) -> None:
        """Notes whether the oldest JAX that is supported has what the fix writes."""
        if not is_on_target:
            self.is_safe = False
            self._is_possible &= not self.context.is_target_firm

    def rely_on(self, dotted: str) -> None:
        if is_jax(dotted):
            self._is_possible &= releases.has(dotted, self.context.release)
            self.need(releases.has(dotted, self.context.target))
            if not releases.is_public(dotted):
                self.is_safe, self._private_names[dotted] = False, None

    def name(self, dotted: str, is_module: bool = False, place: Placed | None = None) -> str:
        """How to write a dotted name at a place, by default the fix's own. An import is added if needed."""
        place = place or self.place
        if dotted == "jax.Array" and self.context.target < _FIRST_WITH_JAX_ARRAY:
            dotted = "jax.numpy.ndarray"
        self.rely_on(dotted)
        text, statement = spelling.spell(self.context.project, self.context.release, dotted, is_module, place)
        if statement:
            self._imports[statement] = self.place.lineno
            # JAX may be optional in a module that does not import it at the top.
            self.is_safe &= not is_jax(dotted) or spelling.imports_jax_at_top(place)
        return text

    def define(self, code: str) -> None:
        """Puts code below the module's imports."""
        self._definitions[code] = self.place.lineno

    def text(self, node: Placed) -> str:
        start, end = self.source.span(node)
        return self.source.text[start:end]

    def argument(self, node: ast.expr) -> str:
        """The text of a node, fit to stand among the arguments of a call."""
        return f"({self.text(node)})" if isinstance(node, (ast.Yield, ast.NamedExpr)) else self.text(node)

    def operand(self, node: ast.expr) -> str:
        """The text of a node, fit to stand before a dot."""
        is_tight = isinstance(node, _TIGHT) and node.lineno == node.end_lineno
        return self.text(node) if is_tight else f"({self.text(node)})"

    def brackets(self, node: ast.expr, new: str) -> tuple[str, str]:
        """What must stand around the expression `new`, or one of its form, in the place of `node`."""
        start, end = self.source.span(node)
        has_brackets = self.source.text[start - 1 : start] + self.source.text[end : end + 1] == "()"
        (statement,) = parse(f"({new})").body
        assert isinstance(statement, ast.Expr)
        is_needed = precedence.needs_brackets(statement.value, node, syntax.parent(node))
        return ("(", ")") if is_needed and not has_brackets else ("", "")

    def put(self, start: int, end: int, text: str) -> None:
        if self.source.text[start:end].count("#") > text.count("#"):
            self.give_up()  # a comment would be lost
        # Keep two words apart, as when `in(a).copy()` loses its bracket.
        touches = start and re.fullmatch(r"\w\w", self.source.text[start - 1] + text[:1])
        self._edits.append(Edit(Span(start, end), f" {text}" if touches else text))

    def replace(self, node: Placed, text: str) -> None:
        self.put(*self.source.span(node), text)

    def wrap(self, node: ast.expr, opening: str, closing: str) -> None:
        start, end = self.source.span(node)
        self.put(start, start, opening)
        self._edits.append(Edit(Span(end, end), closing))

    def finish(self, after: tuple[Fix, ...] = ()) -> Fix | None:
        if not self._is_possible or not (self._edits or self._definitions) or not self._fits_its_string():
            return None
        return Fix(
            tuple(sorted(self._edits, key=lambda edit: edit.span)),
            self.is_safe,
            tuple(self._imports.items()),
            tuple(self._definitions.items()),
            after,
            tuple(self._private_names),
        )

    def _fits_its_string(self) -> bool:
        """Inside an f-string, a quote can end the string, and Python before 3.12 can misplace nodes."""
        if not any(isinstance(holder, ast.JoinedStr) for _, holder in syntax.ancestry(self.place)):
            return True
        for (start, end), text in self._edits:
            if set("'\"") & set(text) - set(self.source.text[start:end]) or "\n" in text:
                return False
        try:
            return ast.unparse(parse(f"_({self.text(self.place)})")) == f"_({ast.unparse(self.place)})"
        except (SyntaxError, ValueError, IndexError):
            return False
