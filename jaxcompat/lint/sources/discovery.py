"""Find and load the files that a list of paths stands for."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jaxcompat.lint.settings import Configuration
from jaxcompat.lint.sources.notebook import MAX_NOTEBOOK_BYTES, Notebook
from jaxcompat.lint.sources.source import MAX_BYTES, Source, Unreadable, read_bytes

if TYPE_CHECKING:
    from pathspec import RegexPattern

_SKIPPED = frozenset(
    {".git", ".hg", ".svn", ".nox", ".tox", ".venv", ".eggs", ".ipynb_checkpoints"}
    | {"__pycache__", "node_modules", "site-packages"}
)


class _IgnoreFile(NamedTuple):
    folder: Path
    lines: tuple[str, ...]


def load(path: str, data: bytes | None = None) -> Source:
    """A Python file or a notebook, by its name."""
    if path.lower().endswith(".ipynb"):
        return Notebook(path, read_bytes(path, MAX_NOTEBOOK_BYTES) if data is None else data)
    return Source(path, read_bytes(path, MAX_BYTES) if data is None else data)


def discover(
    paths: Iterable[str], configuration: Configuration, force_exclude: bool, on_error: Callable[[str], None]
) -> list[str]:
    """The files to check, each once.

    In a folder, ignored and excluded files are left out. A file that is named is taken, unless `--exclude`
    matches it, or the setting does and `force_exclude` is true.
    """
    by_flag = _IgnoreFile(Path.cwd(), configuration.flags.exclude)

    def by_setting(path: str) -> _IgnoreFile:
        settings = configuration.for_file(path)
        return _IgnoreFile(Path(settings.folder), settings.exclude)

    def walk(folder: str, ignored: list[_IgnoreFile], flagged: list[_IgnoreFile]) -> Iterator[str]:
        ignored = [*ignored, _read(Path(os.path.abspath(folder)))]
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            on_error(f"{folder}: cannot be read: {error.strerror}")
            return
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if not is_folder and not entry.name.lower().endswith((".py", ".ipynb")):
                continue
            if any(_matches(entry.path, files) for files in (ignored, flagged, [by_setting(entry.path)])):
                continue
            if not is_folder:
                yield entry.path
            elif entry.name not in _SKIPPED and not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
                yield from walk(entry.path, ignored, flagged)

    found: dict[str, str] = {}
    for path in paths:
        absolute = Path(os.path.abspath(path))
        flagged = [
            by_flag if absolute.is_relative_to(by_flag.folder) else by_flag._replace(folder=absolute.parent)
        ]
        if _matches_on_the_way(absolute, flagged) or (
            force_exclude and _matches_on_the_way(absolute, [by_setting(path)])
        ):
            continue
        for file in walk(path, _inherited(absolute), flagged) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(file), os.path.normpath(file))
    return list(found.values())


def check_inside(path: str, given: Iterable[str]) -> None:
    """Raises Unreadable for a link that leads out of the folders that the user named."""
    real = Path(os.path.realpath(path))
    # A link that is named itself may come from a pattern or a hook, so it must stay in its own folder.
    folders = (each if os.path.isdir(each) else os.path.dirname(each) for each in given)
    if not any(real.is_relative_to(os.path.realpath(folder)) for folder in folders):
        raise Unreadable(f"{path}: was not changed, because it links to {real}, outside the given folders")


def _read(folder: Path, name: str = ".gitignore") -> _IgnoreFile:
    try:
        text = (folder / name).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        text = ""
    return _IgnoreFile(folder, tuple(text.splitlines()))


def _inherited(folder: Path) -> list[_IgnoreFile]:
    """The ignore files above a folder, if it is inside a repository that does not ignore it."""
    root = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
    if root is None:
        return []
    above = [each for each in reversed(folder.parents) if each.is_relative_to(root)]
    files = [_read(root, ".git/info/exclude"), *map(_read, above)]
    return [] if _matches_on_the_way(folder, files) else files


def _matches_on_the_way(path: Path, files: list[_IgnoreFile]) -> bool:
    return any(_matches(str(each), files) for each in (path, *path.parents))


def _matches(path: str, files: list[_IgnoreFile]) -> bool:
    """Whether the path itself is ignored. As in git, the last pattern that matches decides."""
    for folder, lines in reversed(files):
        if not lines or folder not in (absolute := Path(os.path.abspath(path))).parents:
            continue
        relative, is_folder = absolute.relative_to(folder).as_posix(), os.path.isdir(path)
        for pattern, only_folders in reversed(_compile(lines)):
            match = pattern.regex.search(relative) if pattern.regex else None
            # A match that ends early is one of a folder above, which has had its own turn.
            if match and match.end() == len(relative) and (is_folder or not only_folders):
                return bool(pattern.include)
    return False


@functools.cache
def _compile(lines: tuple[str, ...]) -> list[tuple[RegexPattern, bool]]:
    from pathspec import GitIgnoreSpec  # slow to import, and many runs meet no pattern

    patterns: list[tuple[RegexPattern, bool]] = []
    for line in lines:
        only_folders = line.rstrip().endswith("/")
        with suppress(ValueError):  # git passes over a bad pattern too
            text = line.rstrip()[:-1] if only_folders else line
            spec = GitIgnoreSpec.from_lines([f"{text}/*" if text.endswith("/**") else text])
            patterns += [(pattern, only_folders) for pattern in spec.patterns]
    return patterns
