"""The linter's rules under flake8."""

from __future__ import annotations

import ast
from collections.abc import Iterator


class Plugin:
    name = "jaxcompat"

    # flake8 chooses what to pass by these names, and `tree` asks for one call for each file.
    def __init__(self, tree: ast.AST, filename: str, lines: list[str]) -> None:
        self._filename, self._lines = filename, lines

    def run(self) -> Iterator[tuple[int, int, str, type]]:
        from jaxcompat.lint.rules import RULES
        from jaxcompat.lint.runner import Linter
        from jaxcompat.lint.settings import Configuration, Settings
        from jaxcompat.lint.sources.source import Source

        # flake8 has decoded the file already, so the BOM overrides any coding comment.
        source = Source(self._filename, "".join(self._lines).encode("utf-8-sig", "replace"))
        for result in Linter(Configuration(Settings(), RULES)).check([source]).values():
            for finding in result.findings:
                place = finding.location
                yield place.line, place.column - 1, f"{finding.code} {finding.message}", Plugin
