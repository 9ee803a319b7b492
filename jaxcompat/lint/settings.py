"""What to report: `[tool.jaxcompat]` in the nearest pyproject.toml, then the command line."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from jaxcompat.lint.findings import RULES, Confidence, Finding

_NOQA = re.compile(r"#\s*noqa\b(?:\s*:\s*((?:[A-Z]+\d+[\s,]*)+))?", re.IGNORECASE)


class Settings(NamedTuple):
    select: tuple[str, ...] = ("JC",)
    ignore: tuple[str, ...] = ()
    min_confidence: Confidence = Confidence.LIKELY
    # Patterns as in .gitignore, relative to `folder`.
    exclude: tuple[str, ...] = ()
    folder: str = ""

    def wants(self, finding: Finding) -> bool:
        def longest(prefixes: tuple[str, ...]) -> int:
            return max((len(prefix) for prefix in prefixes if finding.code.startswith(prefix)), default=-1)

        # As in ruff, the more specific of the two wins.
        return finding.confidence >= self.min_confidence and longest(self.select) > longest(self.ignore)


def codes(values: Iterable[str], origin: str) -> tuple[str, ...]:
    prefixes = [part.strip().upper() for value in values for part in value.split(",") if part.strip()]
    prefixes = ["JC" if prefix == "ALL" else prefix for prefix in prefixes]
    for prefix in prefixes:
        if not any(code.startswith(prefix) for code in RULES):
            raise ValueError(
                f"{origin} names {prefix}, which matches no rule. The rules: {', '.join(RULES)}."
            )
    return tuple(prefixes)


def is_silenced(code: str, comments: Iterable[str]) -> bool:
    matches = [match for comment in comments for match in _NOQA.finditer(comment)]
    return any(
        not match[1] or code.startswith(tuple(re.findall(r"\w+", match[1].upper()))) for match in matches
    )


class Configuration:
    def __init__(self, overrides: dict[str, Any]) -> None:
        self._overrides = overrides
        self._by_folder: dict[str, Settings] = {}

    def for_folder(self, folder: str) -> Settings:
        folder = os.path.abspath(folder)
        if folder not in self._by_folder:
            settings, parent = _read(folder), os.path.dirname(folder)
            if settings is None:
                settings = Settings() if parent == folder else self.for_folder(parent)
            # --select starts afresh, and --ignore adds to the file's.
            ignore = (() if "select" in self._overrides else settings.ignore) + self._overrides.get(
                "ignore", ()
            )
            self._by_folder[folder] = settings._replace(**{**self._overrides, "ignore": ignore})
        return self._by_folder[folder]


def _read(folder: str) -> Settings | None:
    path = os.path.join(folder, "pyproject.toml")
    if not os.path.isfile(path):
        return None
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read()
    if "jaxcompat" not in text:
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        table = tomllib.loads(text).get("tool", {}).get("jaxcompat")
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    if table is None:
        return None
    if not isinstance(table, dict):
        raise ValueError(f"tool.jaxcompat in {path} must be a table.")
    fields = {key.replace("-", "_"): _value(key, value, f"{key} in {path}") for key, value in table.items()}
    return Settings(folder=folder, **fields)


def _value(key: str, value: Any, origin: str) -> Any:
    if key.replace("_", "-") == "min-confidence":
        if str(value).upper() not in Confidence.__members__:
            raise ValueError(f"{origin} must be certain, likely or possible, not {value!r}.")
        return Confidence[value.upper()]
    if key not in ("select", "ignore", "exclude"):
        raise ValueError(f"{origin} is not a setting. There are select, ignore, exclude and min-confidence.")
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"{origin} must be a list of strings.")
    return tuple(value) if key == "exclude" else codes(value, origin)
