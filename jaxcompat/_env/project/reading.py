"""Gather a project's files into one list of what it needs."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from jaxcompat._env import libraries
from jaxcompat._env.project import imports, manifests, requirements
from jaxcompat._env.project.imports import Import
from jaxcompat._env.project.manifests import Manifest
from jaxcompat._env.project.requirements import Requirement, Unusable

# A folder with more is not one project, and reading it would take minutes.
MOST_FILES = 5000
_NOT_THE_PROJECT = ("site-packages", "node_modules", "__pycache__", "build", "dist", "docs", "doc")
_FOR_OTHER_WORK = re.compile(r"dev|test|doc|lint|example|extra|optional|ci\b|mac|win")


class Project(NamedTuple):
    folder: Path
    # The files that declared a requirement.
    files: list[str]
    required: list[Requirement]
    # Versions that hold for a package if anything needs it.
    constraints: list[Requirement]
    # Every mention of JAX and of an accelerator's packages, the one with most authority first.
    platform: list[Requirement]
    unusable: list[Unusable]
    imports: list[Import]
    # Folders to install in place: the project itself, and packages that it holds.
    packages: list[str]
    # Whether its code imports the folder itself, as a package that is found in the folder above.
    is_package: bool
    # What runs its tests and notebooks.
    tools: list[str]
    trees: list[ast.Module]


def read(folder: Path, files: Sequence[str] = (), lines: Sequence[str] = ()) -> Project:
    """`files` and `lines` are the user's requirement files and requirements. They outrank the project's."""
    paths = list(_walk(folder))
    code = [path for path in paths if path.suffix in (".py", ".ipynb") and path.name not in libraries.SCRIPTS]
    if len(code) > MOST_FILES:
        raise ValueError(f"{folder} holds more than {MOST_FILES} Python files. Name one project's folder.")
    trees = imports.parse(code)
    imported = imports.outside(trees, folder)

    given = [added(lines), *(_given(file, folder) for file in files)]
    ranked = [(len(p.parts), rank, len(p.name), p) for p in paths if (rank := manifests.rank(p)) is not None]
    found = [manifests.read(path, path.relative_to(folder).as_posix()) for *_, path in sorted(ranked)]
    main = [*given, *_main(found, folder, bool(files))]
    for each in main:
        # Without its pins the project would get another date, and other numbers.
        if each.error and (each in given or not any(other.required for other in main[1:])):
            raise ValueError(
                f"{each.origin} cannot be read: {each.error}. Correct it, or name a list with -r."
            )
    packages = [folder] if any(each.package and each.path.parent == folder for each in found) else []
    for entry in (entry for each in main for entry in each.required if entry.url.startswith("file:")):
        packages += [path for path in [_path(entry.url)] if path.is_dir() and path not in packages]
    main += [each for each in found if each.package and each.path.parent in packages and each not in main]
    every = [*main, *(each for each in found if each not in main)]

    own: set[str] = {canonicalize_name(each.package) for each in every if each.path.parent in packages}
    own |= {canonicalize_name(path.name) for path in packages}
    mentioned = [
        entry
        for each in every
        for entry in _usable([*each.constraints, *each.required, *each.optional], own)
        if not entry.url.startswith("file:") or _path(entry.url).is_file()
    ]
    declared = _usable([entry for each in main for entry in each.required], own)
    required = {entry.name for entry in declared}
    chosen = [entry for entry in mentioned if entry in declared]
    chosen += _for_imports(imported, mentioned, required)
    wanted = {entry.name for entry in chosen}
    pins = [*_usable([entry for each in main for entry in (*each.constraints, *each.optional)], own)]
    merged = _merge([entry for entry in mentioned if entry in chosen or entry in pins] + chosen)
    return Project(
        folder,
        list(dict.fromkeys(entry.origin for entry in mentioned if entry in chosen)),
        [entry for entry in merged if entry.name in wanted],
        [entry for entry in merged if entry.name not in wanted and entry.specifier and not entry.url],
        [entry for entry in mentioned if libraries.is_jax(entry.name) or libraries.is_driver(entry.name)],
        list(dict.fromkeys(entry for each in main for entry in each.unusable)),
        imported,
        list(map(str, packages)),
        imports.of_the_folder(trees, folder),
        [tool for tool, pattern in libraries.TOOLS.items() if any(re.search(pattern, p.name) for p in code)],
        list(trees.values()),
    )


def _walk(top: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(top):
        if "pyvenv.cfg" in files or "conda-meta" in children:
            children.clear()
            continue
        children[:] = sorted(name for name in children if name[0] != "." and name not in _NOT_THE_PROJECT)
        yield from (
            path for name in sorted(files) if name[0] != "." and (path := Path(folder, name)).is_file()
        )


def _path(url: str) -> Path:
    from urllib.request import url2pathname

    return Path(url2pathname(url.removeprefix("file://")))


def added(lines: Sequence[str]) -> Manifest:
    manifest = Manifest(Path.cwd() / "--with", "--with")
    manifest.add((requirements.parse(line, "--with", Path.cwd()), False) for line in lines)
    if manifest.unusable:
        raise ValueError(
            f"--with takes a requirement such as 'flax==0.4.0', not {manifest.unusable[0].text!r}."
        )
    return manifest


def _given(file: str, folder: Path) -> Manifest:
    if not (folder / file).is_file():
        raise ValueError(f"-r {file}: there is no such file.")
    return manifests.read(folder / file, file)


def _main(found: list[Manifest], folder: Path, has_given: bool) -> list[Manifest]:
    """The files whose requirements are installed whether or not the code imports them."""
    top = [each for each in found if each.path.parent in (folder, folder / "requirements")]
    lists = [each for each in top if each.path.suffix in (".txt", ".in", ".yml", ".yaml")]
    usable = [each for each in lists if not _FOR_OTHER_WORK.search(each.path.stem.lower())]
    usable = [each for each in usable if each.required or each.optional or each.unusable]
    # Of several lists of one format, such as those for CPU and GPU, the first has the plainest name.
    first = {each.path.suffix in (".txt", ".in"): each for each in reversed(usable) if not has_given}
    return [each for each in top if each not in lists or each in first.values()]


def _usable(entries: list[Requirement], own: set[str]) -> list[Requirement]:
    renamed = [entry._replace(name=libraries.RENAMED.get(entry.name, entry.name)) for entry in entries]
    return [
        entry
        for entry in renamed
        if entry.name not in own
        and (entry.name not in libraries.NOT_LIBRARIES or entry.origin == "--with")
        # The project's Python is not known, so a requirement for any recent one counts.
        and any(_applies(entry, minor) for minor in range(8, sys.version_info[1] + 1))
    ]


def _applies(entry: Requirement, minor: int = sys.version_info[1]) -> bool:
    python = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.9", "extra": ""}
    return not entry.marker or Marker(entry.marker).evaluate(python)


def _for_imports(
    imported: list[Import], mentioned: list[Requirement], required: set[str]
) -> list[Requirement]:
    """A name is installed only if it is a known library or the project's files name it. None is guessed."""
    chosen = []
    for each in imported:
        name = libraries.distribution_of(each.name)
        guess = name or canonicalize_name(each.top)
        named = [entry for entry in mentioned if entry.name == guess]
        if required.isdisjoint({guess, *libraries.SAME_IMPORT.get(guess, ())}):
            if named:
                chosen += named
            elif name and (each.is_certain or not required):
                chosen.append(Requirement(name, requirements.FROM_IMPORT + each.origin))
    return chosen


def _merge(entries: list[Requirement]) -> list[Requirement]:
    """One requirement for each name. The first exact pin wins, or else the first that says anything."""
    by_name: dict[str, list[Requirement]] = {}
    for entry in entries:
        by_name.setdefault(entry.name, []).append(entry)
    merged = []
    for same in by_name.values():
        first = min(
            same,
            key=lambda each: (
                each.origin != "--with" or not (each.url or each.specifier),
                not _applies(each),
                not (each.pin or each.url),
                not each.specifier,
            ),
        )
        extras = tuple(sorted({extra for each in same for extra in each.extras}))
        origin = "--with" if same[0].origin == "--with" else first.origin
        merged.append(first._replace(extras=extras, origin=origin))
    return merged
