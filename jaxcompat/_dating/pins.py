"""Which releases of JAX a project's requirement and lock files allow."""

from __future__ import annotations

import fnmatch
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jaxcompat._dating.cache import cached
from jaxcompat._dating.evidence import Evidence
from jaxcompat._history import versions
from jaxcompat._history.versions import Version

_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
_DECLARING_FILES = (
    *("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", "PKG-INFO", "*env*.y*ml", "conda*.y*ml"),
    *("*requirements*.txt", "requirements*.in"),
)
_IS_READ = re.compile("|".join(map(fnmatch.translate, (*_LOCK_FILES, *_DECLARING_FILES))))
_ROOT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg")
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


class Project(NamedTuple):
    folder: str
    requirements: list[Requirement]


def project_of(folder: str) -> Project | None:
    """The nearest folder, at or above this absolute one, that requires JAX or is a project's top."""
    names = _listing(folder)
    requirements = _requirements(folder, names)
    is_top = ".git" in names or ("__init__.py" not in names and any(mark in names for mark in _ROOT_MARKS))
    if requirements or is_top:
        return Project(folder, requirements)
    parent = os.path.dirname(folder)
    return None if parent == folder else project_of(parent)


def evidence(requirements: list[Requirement]) -> Iterator[Evidence]:
    """A lock file comes first, since the code ran on what it names. Then exact pins, then ranges."""
    for each in sorted(requirements, key=lambda each: (not each.is_lock, each.oldest != each.newest)):
        oldest, newest = (each.oldest or versions.OLDEST), each.newest
        name = os.path.basename(each.path)
        if newest is None:
            yield Evidence(f"{name} requires at least JAX {versions.show(oldest)}", oldest)
        elif newest == each.oldest:
            yield Evidence.exactly(f"{name} pins JAX {versions.show(newest)}", newest)
        else:
            yield Evidence(f"{name} allows at most JAX {versions.show(newest)}", oldest, newest)


def _listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _requirements(folder: str, names: list[str]) -> list[Requirement]:
    found = list(filter(_IS_READ.match, names))
    listed = _listing(os.path.join(folder, "requirements"))
    found += [os.path.join("requirements", name) for name in listed if name.endswith((".txt", ".in"))]
    # An unpacked wheel. Among several, none speaks for the whole folder.
    wheels = fnmatch.filter(names, "*.dist-info")
    found += [os.path.join(wheels[0], "METADATA")] if len(wheels) == 1 else []
    return read([os.path.join(folder, name) for name in found])


def read(paths: list[str]) -> list[Requirement]:
    """What these files say of JAX. A file that cannot be read says nothing."""

    def compute() -> tuple[list[list[str]], list[str]]:
        rows: list[list[str]] = []
        for path in filter(os.path.isfile, paths):
            with suppress(OSError, ValueError):
                specifiers = _specifiers(os.path.basename(path), read_text(path))
                rows += [[path, *_bounds(specifier)] for specifier in specifiers]
        return rows, paths

    return [
        Requirement(path, versions.of(low) or None, versions.of(high) or None, Path(path).name in _LOCK_FILES)
        for path, low, high in (cached(("pins", paths), compute) if paths else ())
    ]


def read_text(path: str) -> str:
    data = Path(path).read_bytes()
    # PowerShell saves the output of `pip freeze` as UTF-16.
    return data.decode(json.detect_encoding(data), errors="replace")


def parse_toml(text: str) -> dict[str, object]:
    """Raises ValueError for text that is not TOML."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    document: dict[str, object] = tomllib.loads(text)
    return document


def _specifiers(name: str, text: str) -> Iterator[str]:
    if name == "Pipfile.lock":
        return _in_document(json.loads(text or "{}"))
    if name in (*_LOCK_FILES, "pyproject.toml", "Pipfile"):
        return _in_document(parse_toml(text))
    if name in ("PKG-INFO", "METADATA"):
        lines = re.findall(r"^Requires-Dist: *jax(?![\w.-]).*", text, re.MULTILINE | re.IGNORECASE)
        lines = [line for line in lines if not re.search("extra.*(test|dev|doc|bench|example)", line)]
        # What an extra asks for counts only if JAX itself is optional.
        text = "\n".join([line for line in lines if "extra" not in line] or lines)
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


def _bounds(specifier: str) -> tuple[str, str]:
    """The oldest and newest release allowed, or "". Raises ValueError for a specifier that is not valid."""
    from packaging.specifiers import SpecifierSet  # slow to import

    # Poetry's and conda's spellings. JAX's major version is 0, so ^ and ~ both hold the minor one.
    specifier = re.sub(r"^[\^~]\s*(\d+\.\d+)([\d.]*)", r">=\1\2,==\1.*", specifier.strip())
    specifier = re.sub(r"^=?(?=\d)", "==", specifier.rstrip(".")).removeprefix("*")
    named = [(*map(int, text.split(".")), 0)[:3] for text in re.findall(r"\d+(?:\.\d+)+", specifier)]
    # The extremes show whether there is a bound at all.
    lowest, highest = (0, 0, 0), (999, 0, 0)
    candidates = sorted({lowest, *versions.RELEASES, *named, highest})
    allows = SpecifierSet(specifier).contains
    allowed = [version for version in candidates if allows(versions.show(version))] or [lowest, highest]
    oldest, newest = allowed[0], allowed[-1]
    return versions.show(oldest) * (oldest != lowest), versions.show(newest) * (newest != highest)
