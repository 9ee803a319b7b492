"""A fix in the making: its edits, the imports that they need, and whether it is still safe."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from jaxcompat._history import rewrites
from jaxcompat._history.rewrites import Rewrite
from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.facts.project import Project, is_jax
from jaxcompat.lint.findings import Edit, Fix
from jaxcompat.lint.fixes import spelling
from jaxcompat.lint.sources.source import Placed, Span, parse

_DOTTED = re.compile(r"\b(?:jax|numpy|typing)(?:\.\w+)+")
_TIGHT = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.Constant)
_FIRST_WITH_ONE_ARRAY_CLASS = (0, 4, 1)


class Context(NamedTuple):
    project: Project
    # The fixed code must run on both of these.
    release: Version
    target: Version
    # A target that the user named is never given up. One from a requirement is, by an unsafe fix.
    is_target_firm: bool
    # The names of JAX that some checked module replaces. Under a new name, the patch would miss.
    patched: frozenset[str]


class Draft:
    def __init__(self, context: Context, place: Placed, is_safe: bool = True) -> None:
        self.context, self.is_safe = context, is_safe
        self._place, self.source = place, syntax.module_of(place).source
        self._edits: list[Edit] = []
        self._imports: dict[str, int] = {}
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
            self.is_safe &= releases.is_public(dotted)
            self.need(releases.has(dotted, self.context.target))

    def name(self, dotted: str, is_module: bool = False) -> str:
        """How to write a dotted name here. An import is added if one is needed."""
        if dotted == rewrites.ARRAY_CLASS[0] and self.context.target < _FIRST_WITH_ONE_ARRAY_CLASS:
            dotted = rewrites.ARRAY_CLASS[1]
        self.rely_on(dotted)
        text, statement = spelling.spell(
            self.context.project, self.context.release, dotted, is_module, self._place
        )
        if statement:
            self._imports[statement] = self._place.lineno
            # JAX may be optional in a module that does not import it at the top.
            self.is_safe &= not is_jax(dotted) or spelling.imports_jax_at_top(self._place)
        return text

    def fill(self, rewrite: Rewrite, *arguments: str, **parts: str) -> str:
        self.is_safe &= rewrite.is_exact
        self.need(rewrite.since <= self.context.target)
        template = _DOTTED.sub(lambda match: self.name(match[0]), rewrite.template)
        if not parts.get("rest"):
            template = template.replace(", {rest}", "")
        return template.format(*arguments, **parts)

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

    def put(self, start: int, end: int, text: str) -> None:
        if self.source.text[start:end].count("#") > text.count("#"):
            self.give_up()  # a comment would be lost
        # As in `in(a).copy()`.
        touches = start and re.fullmatch(r"\w\w", self.source.text[start - 1] + text[:1])
        self._edits.append(Edit(Span(start, end), f" {text}" if touches else text))

    def replace(self, node: Placed, text: str) -> None:
        self.put(*self.source.span(node), text)

    def wrap(self, node: ast.expr, opening: str, closing: str) -> None:
        start, end = self.source.span(node)
        self.put(start, start, opening)
        self._edits.append(Edit(Span(end, end), closing))

    def finish(self, after: tuple[Fix, ...] = ()) -> Fix | None:
        if not self._is_possible or not self._edits or not self._fits_its_string():
            return None
        return Fix(tuple(sorted(self._edits)), self.is_safe, tuple(self._imports.items()), after)

    def _fits_its_string(self) -> bool:
        """Inside an f-string, some characters end the field, and old Pythons misplace nodes."""
        if not any(isinstance(holder, ast.JoinedStr) for _, holder in syntax.ancestry(self._place)):
            return True
        for (start, end), text in self._edits:
            if set("'\"") & set(text) - set(self.source.text[start:end]) or "\n" in text:
                return False
        try:
            return ast.unparse(parse(f"_({self.text(self._place)})")) == f"_({ast.unparse(self._place)})"
        except (SyntaxError, ValueError, IndexError):
            return False
