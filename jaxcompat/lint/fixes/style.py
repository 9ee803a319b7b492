"""A file's own style, which fixes follow: its quotes, its indentation and its line length."""

from __future__ import annotations

import ast
import functools
import os
import re
from contextlib import suppress
from pathlib import Path

from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.sources.source import Source

_STRING = re.compile(r"""(?s:\"\"\".*?\"\"\"|'''.*?''')|#.*|(?P<quote>["']).*?(?P=quote)""")
_SETTINGS_FILES = (
    "ruff.toml",
    ".ruff.toml",
    "pyproject.toml",
    ".flake8",
    "setup.cfg",
    "tox.ini",
    ".pylintrc",
)
_LENGTH_SETTING = re.compile(r"^\s*(?:max[-_])?line[-_]length\s*=\s*(\d+)", re.MULTILINE)
_USUAL_LENGTHS = (79, 80, 88, 100, 110, 120)
# A shorter file says too little about its limit, and gets that of black and ruff at least.
_TELLING_LINES, _DEFAULT_LENGTH = 60, 88


@functools.lru_cache(maxsize=1)
def quote(source: Source) -> str:
    used = [match["quote"] for match in _STRING.finditer(source.code)]
    return "'" if used.count("'") > used.count('"') else '"'


def indent(module: Module) -> str:
    """One level of indentation."""
    for statement in module.tree.body:
        for inner in getattr(statement, "body", [])[:1]:
            if isinstance(inner, ast.stmt) and inner.lineno > statement.lineno:
                outer, line = (margin(module.source.lines[each.lineno - 1]) for each in (statement, inner))
                return line.removeprefix(outer) or "    "
    return "    "


def reindent(code: str, module: Module) -> str:
    """Code that is indented by four spaces, indented as the module is."""
    unit = indent(module)
    return re.sub(r"(?m)^( {4})+", lambda found: unit * (len(found[0]) // 4), code)


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def line_length(source: Source) -> int:
    """What the project's formatter is set to, or else the usual limit that nearly every line keeps."""
    if configured := _configured_length(Path(os.path.abspath(source.path)).parent):
        return configured
    lengths = sorted(len(line.rstrip()) for line in source.lines if "#" not in line) or [0]
    longest = lengths[-1 - len(lengths) // 100]
    if len(lengths) < _TELLING_LINES:
        longest = max(longest, _DEFAULT_LENGTH)
    return next((limit for limit in _USUAL_LENGTHS if longest <= limit), longest)


def _configured_length(folder: Path) -> int | None:
    for each in (folder, *folder.parents):
        for name in _SETTINGS_FILES:
            with suppress(OSError):
                if match := _LENGTH_SETTING.search((each / name).read_text("utf-8", "replace")):
                    return int(match[1])
        if os.path.exists(each / ".git"):
            break
    return None
