"""What to report and how to fix it: `[tool.jaxcompat]` in the nearest pyproject.toml, then the flags."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from jaxcompat._dating import choices, pins
from jaxcompat._dating.evidence import Evidence
from jaxcompat._history import versions
from jaxcompat._history.versions import Version
from jaxcompat.lint.confidence import Confidence

KEYS = ("select", "ignore", "exclude", "min-confidence", "as-of", "target-version")


@dataclasses.dataclass(frozen=True)
class Settings:
    """None stands for a setting that was not given."""

    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    min_confidence: Confidence | None = None
    as_of: choices.Choices = dataclasses.field(default_factory=dict)
    target_version: Version | None = None
    # Patterns as in .gitignore, relative to `folder`.
    exclude: tuple[str, ...] = ()
    folder: str = ""

    def date_of(self, package: str) -> Evidence | None:
        """What the user said of the code in a top-level package."""
        keys = (choices.key(package), choices.PROGRAM, choices.BARE)
        return next((self.as_of[key] for key in keys if key in self.as_of), None)

    def wants(self, code: str, confidence: Confidence) -> bool:
        def longest(prefixes: tuple[str, ...]) -> int:
            return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)

        # As in ruff, the more specific of the two wins.
        is_selected = longest(("JC",) if self.select is None else self.select) > longest(self.ignore)
        return is_selected and confidence >= (self.min_confidence or Confidence.LIKELY)


class Configuration:
    """The settings of each folder."""

    def __init__(self, flags: Settings, codes: Collection[str]) -> None:
        self.flags, self._codes = flags, codes
        self._by_folder: dict[str, Settings] = {}

    def for_file(self, path: str) -> Settings:
        file, flags = self._of_folder(os.path.dirname(os.path.abspath(path))), self.flags
        return dataclasses.replace(
            file,
            # --select starts afresh, and --ignore adds to the file's.
            select=file.select if flags.select is None else flags.select,
            ignore=(file.ignore if flags.select is None else ()) + flags.ignore,
            min_confidence=flags.min_confidence or file.min_confidence,
            as_of=choices.merge(file.as_of, flags.as_of),
            target_version=flags.target_version or file.target_version,
        )

    def _of_folder(self, folder: str) -> Settings:
        if folder not in self._by_folder:
            parent = os.path.dirname(folder)
            self._by_folder[folder] = _read(folder, self._codes) or (
                Settings() if parent == folder else self._of_folder(parent)
            )
        return self._by_folder[folder]


def parse_codes(values: Iterable[str], origin: str, codes: Collection[str]) -> tuple[str, ...]:
    """The prefixes in lists such as "JC1,JC301". `origin` names the flag or setting in an error."""
    prefixes = [part.strip().upper() for value in values for part in value.split(",") if part.strip()]
    prefixes = ["JC" if prefix == "ALL" else prefix for prefix in prefixes]
    for prefix in prefixes:
        if not any(code.startswith(prefix) for code in codes):
            raise ValueError(
                f"{origin} names {prefix}, which matches no rule. The rules: {', '.join(codes)}."
            )
    return tuple(prefixes)


def parse_version(value: object, origin: str) -> Version | None:
    try:
        return None if value is None else versions.parse(str(value))
    except ValueError as error:
        raise ValueError(f"{origin}: {error}") from None


def parse_confidence(value: object, origin: str) -> Confidence | None:
    if value is not None and str(value).upper() not in Confidence.__members__:
        raise ValueError(f"{origin} must be certain, likely or possible, not {value!r}.")
    return None if value is None else Confidence[str(value).upper()]


def parse_dates(value: object, origin: str) -> choices.Choices:
    return choices.parse(value if isinstance(value, dict) else str(value), origin) if value else {}


def _read(folder: str, codes: Collection[str]) -> Settings | None:
    path = Path(folder, "pyproject.toml")
    text = path.read_text(encoding="utf-8-sig", errors="replace") if os.path.isfile(path) else ""
    if "jaxcompat" not in text:
        return None  # so a broken file that holds none of our settings stops nothing
    try:
        tools = pins.parse_toml(text).get("tool")
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    table = tools.get("jaxcompat") if isinstance(tools, dict) else None
    if table is None:
        return None
    if not isinstance(table, dict):
        raise ValueError(f"tool.jaxcompat in {path} must be a table.")
    values = {key.replace("_", "-"): value for key, value in table.items()}
    for key in values:
        if key not in KEYS:
            raise ValueError(f"{key} in {path} is not a setting. The settings: {', '.join(KEYS)}.")

    def strings(key: str) -> tuple[str, ...]:
        value = values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f"{key} in {path} must be a list of strings.")
        return tuple(value)

    return Settings(
        select=parse_codes(strings("select"), f"select in {path}", codes) if "select" in values else None,
        ignore=parse_codes(strings("ignore"), f"ignore in {path}", codes),
        min_confidence=parse_confidence(values.get("min-confidence"), f"min-confidence in {path}"),
        as_of=parse_dates(values.get("as-of"), f"as-of in {path}"),
        target_version=parse_version(values.get("target-version"), f"target-version in {path}"),
        exclude=strings("exclude"),
        folder=folder,
    )
