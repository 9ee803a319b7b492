"""The files that a list of paths stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from jaxcompat.lint.settings import Configuration

SUFFIXES = (".py", ".ipynb")
_SKIPPED = frozenset(
    {".git", ".hg", ".svn", ".nox", ".tox", ".venv", ".eggs", ".ipynb_checkpoints"}
    | {"__pycache__", "node_modules", "site-packages"}
)
# A folder, and the patterns that apply below it, each with whether it ignores or brings back.
Rules = list[tuple[str, list[tuple[re.Pattern[str], bool]]]]
_WILDCARDS = {"**/": "(?:.*/)?", "/**": "/.+", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"(?<![^/])\*\*/|/\*\*$|\\.|\[[^\]]+\]|.")


def discover(
    paths: Iterable[str], configuration: Configuration, on_error: Callable[[str], None]
) -> list[str]:
    """A file that is named is always taken. In a folder, ignored and excluded ones are left out."""
    found: dict[str, str] = {}
    for path in paths:
        files = _walk(path, _inherited(path), configuration, on_error) if os.path.isdir(path) else [path]
        for file in files:
            found.setdefault(os.path.realpath(file), os.path.normpath(file))
    return list(found.values())


def _compile(folder: str, lines: Iterable[str]) -> Rules:
    patterns = []
    for line in lines:
        line = re.sub(r"(?<!\\) +$", "", line)
        if line and not line.startswith("#"):
            with suppress(re.error):  # git passes over a bad pattern too
                patterns.append((_regex(line.removeprefix("!")), not line.startswith("!")))
    return [(os.path.abspath(folder), patterns)]


def _regex(pattern: str) -> re.Pattern[str]:
    """For a path relative to the pattern's folder, which ends in a slash if it is a folder itself."""

    def translate(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("[") and len(token) > 1:
            return "[^" + token[2:] if token[1] == "!" else token
        return _WILDCARDS.get(token) or re.escape(token[-1])

    body = pattern.removesuffix("/")
    anywhere = "" if "/" in body else _WILDCARDS["**/"]
    return re.compile(
        anywhere + _TOKEN.sub(translate, body.removeprefix("/")) + ("/" if body != pattern else "/?")
    )


def _gitignore(folder: str, name: str = ".gitignore") -> Rules:
    try:
        with open(os.path.join(folder, name), encoding="utf-8-sig", errors="replace") as file:
            return _compile(folder, file.read().splitlines())
    except OSError:
        return []


def _inherited(path: str) -> Rules:
    """The rules of the folders above `path`, if it is inside a repository that does not ignore it."""
    above, folder = [], os.path.abspath(path)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return []
        folder = os.path.dirname(folder)
        above.append(folder)
    rules = _gitignore(folder, ".git/info/exclude")
    rules += [rule for parent in reversed(above) for rule in _gitignore(parent)]
    folders = [os.path.abspath(path), *above[:-1]]
    return [] if any(_is_ignored(f"{folder}/", rules) for folder in folders) else rules


def _is_ignored(path: str, rules: Rules) -> bool:
    for folder, patterns in reversed(rules):
        if not path.startswith(folder):
            continue
        relative = path[len(folder) :].replace(os.sep, "/").lstrip("/")
        for pattern, ignores in reversed(patterns):
            if pattern.fullmatch(relative):
                return ignores
    return False


def _walk(
    folder: str, rules: Rules, configuration: Configuration, on_error: Callable[[str], None]
) -> Iterator[str]:
    settings = configuration.for_folder(folder)
    rules = rules + _gitignore(folder)
    excluded = _compile(settings.folder, settings.exclude) if settings.exclude else []
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        on_error(f"{folder}: cannot be read: {error.strerror}")
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if not is_folder and not entry.name.endswith(SUFFIXES):
            continue
        full = os.path.abspath(entry.path) + ("/" if is_folder else "")
        if _is_ignored(full, rules) or _is_ignored(full, excluded):
            continue
        if not is_folder:
            yield entry.path
        elif entry.name not in _SKIPPED and not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
            yield from _walk(entry.path, rules, configuration, on_error)
