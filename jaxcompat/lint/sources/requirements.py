"""Which releases of JAX a project's requirement and lock files allow."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jaxcompat._history import versions
from jaxcompat._history.versions import Version
from jaxcompat.lint.settings import parse_toml

_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
_DECLARING_FILES = (
    *("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", "PKG-INFO", "*environment*.y*ml"),
    *("*requirements*.txt", "requirements*.in", "requirements/*.txt", "requirements/*.in"),
)
_ROOT_MARKS = (".git", "pyproject.toml", "setup.py", "setup.cfg")
_CLAUSE = r"[<>=!~]=?=?\s*\d+\.[\d.*]+"
_REQUIREMENT = re.compile(
    rf"(?<![\w.-])jax\s*(?:\[[^\]]*\])?\s*\(?({_CLAUSE}(?:\s*,\s*{_CLAUSE})*)", re.IGNORECASE
)


class Requirement(NamedTuple):
    path: str
    # None where there is no bound.
    oldest: Version | None
    newest: Version | None
    is_lock: bool


class ProjectRoot(NamedTuple):
    folder: Path
    requirements: list[Requirement]


class Roots:
    """Finds the project that each folder belongs to."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, ProjectRoot | None] = {}

    def of(self, folder: Path) -> ProjectRoot | None:
        """The nearest folder, at or above this absolute one, that requires JAX or is a project's top."""
        if folder not in self._by_folder:
            is_package = os.path.isfile(folder / "__init__.py")
            requirements = list(_requirements(folder))
            is_top = os.path.exists(folder / ".git") or (
                not is_package and any(os.path.exists(folder / mark) for mark in _ROOT_MARKS)
            )
            if requirements or is_top:
                self._by_folder[folder] = ProjectRoot(folder, requirements)
            else:
                self._by_folder[folder] = None if folder.parent == folder else self.of(folder.parent)
        return self._by_folder[folder]


def _requirements(folder: Path) -> Iterator[Requirement]:
    paths = [path for pattern in (*_LOCK_FILES, *_DECLARING_FILES) for path in sorted(folder.glob(pattern))]
    # An unpacked wheel. Among several, none speaks for the whole folder.
    wheels = list(folder.glob("*.dist-info/METADATA"))
    for path in paths + wheels * (len(wheels) == 1):
        # A file that cannot be read says nothing, and the summary shows where the age came from.
        with suppress(OSError, ValueError):
            text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
            yield from [_bounds(path, specifier) for specifier in _specifiers(path.name, text)]


def _specifiers(name: str, text: str) -> Iterator[str]:
    if name == "Pipfile.lock":
        return _in_document(json.loads(text or "{}"))
    if name in (*_LOCK_FILES, "pyproject.toml", "Pipfile"):
        return _in_document(parse_toml(text))
    if name in ("PKG-INFO", "METADATA"):
        text = "\n".join(re.findall(r"^Requires-Dist:.*", text, re.MULTILINE))
    return iter(_REQUIREMENT.findall(re.sub(r"#.*", "", text)))


def _in_document(value: object) -> Iterator[str]:
    """The specifiers for JAX anywhere in a TOML or JSON document."""
    if isinstance(value, str) and (match := _REQUIREMENT.match(value)):
        yield match[1]
    elif isinstance(value, list):
        for item in value:
            yield from _in_document(item)
    elif isinstance(value, dict) and "name" in value and "version" in value and value["name"] == "jax":
        yield str(value["version"])
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "jax" and not isinstance(item, list):
                yield str(item.get("version", "*") if isinstance(item, dict) else item)
            elif "source" not in value and "files" not in value:  # what a locked package needs is not ours
                yield from _in_document(item)


def _bounds(path: Path, specifier: str) -> Requirement:
    """Raises ValueError for a specifier that is not valid."""
    from packaging.specifiers import SpecifierSet  # slow to import

    # Poetry's and conda's spellings. JAX's major version is 0, so ^ and ~ both hold the minor one.
    specifier = re.sub(r"^[\^~]\s*(\d+\.\d+)([\d.]*)", r">=\1\2,==\1.*", specifier.strip())
    specifier = re.sub(r"^=?(?=\d)", "==", specifier).removeprefix("*")
    named = [(*map(int, text.split(".")), 0)[:3] for text in re.findall(r"\d+(?:\.\d+)+", specifier)]
    # The extremes show whether there is a bound at all.
    lowest, highest = (0, 0, 0), (999, 0, 0)
    candidates = sorted({lowest, *versions.RELEASES, *named, highest})
    allows = SpecifierSet(specifier).contains
    allowed = [version for version in candidates if allows(versions.show(version))] or [lowest, highest]
    oldest, newest = allowed[0], allowed[-1]
    return Requirement(
        str(path),
        None if oldest == lowest else oldest,
        None if newest == highest else newest,
        path.name in _LOCK_FILES,
    )
