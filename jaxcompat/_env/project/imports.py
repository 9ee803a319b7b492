"""The modules that a project's code imports from outside itself."""

from __future__ import annotations

import ast
import importlib.machinery
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxcompat._env import libraries
from jaxcompat.lint.sources.discovery import load
from jaxcompat.lint.sources.source import Unreadable

_GIVES_UP = (ast.Raise, ast.Assert)


class Import(NamedTuple):
    # Such as "flax.linen" for `from flax import linen`. The last part may be an attribute.
    name: str
    origin: str
    # False inside a function or under a condition, where the program may never reach it.
    is_certain: bool

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]


def parse(files: list[Path]) -> dict[Path, ast.Module]:
    trees = {}
    for path in files:
        try:
            trees[path] = load(str(path)).parse()
        except Unreadable:
            continue  # Python could not import it either.
    return trees


def outside(trees: dict[Path, ast.Module], folder: Path) -> list[Import]:
    """Imports that the code is ready to see fail are left out."""
    paths = [path.relative_to(folder) for path in trees if path.suffix == ".py"]
    # Scripts extend sys.path freely, so a module anywhere in the project may be the one that is meant.
    anywhere = {part for path in paths for part in path.with_suffix("").parts} | {folder.name}
    found: dict[str, Import] = {}
    for path, tree in trees.items():
        beside = [] if (path.parent / "__init__.py").exists() else [path.parent]
        for name, is_certain in _statements(tree.body, True):
            each = Import(name, path.relative_to(folder).as_posix(), is_certain)
            if _is_standard(each.top):
                continue
            if each.top in anywhere and (
                each.top not in libraries.BY_IMPORT
                or any(_provides(place, each.top) for place in (folder, folder / "src", *beside))
            ):
                continue
            if name not in found or (is_certain and not found[name].is_certain):
                found[name] = each
    return sorted(found.values())


def of_the_folder(trees: dict[Path, ast.Module], folder: Path) -> bool:
    """Whether the code imports the project's folder by its name, and means no module in it."""
    is_inside = any(folder.name in path.relative_to(folder).with_suffix("").parts for path in trees)
    tops = {name.partition(".")[0] for tree in trees.values() for name, _ in _statements(tree.body, True)}
    return folder.name in tops and not is_inside and folder.name not in libraries.BY_IMPORT


def _provides(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()


def _is_standard(name: str) -> bool:
    if sys.version_info >= (3, 10):
        return name in sys.stdlib_module_names or name == "__main__"
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_config_var("DESTSHARED") or "."]
    return name in sys.builtin_module_names or bool(importlib.machinery.PathFinder.find_spec(name, folders))


def _statements(body: list[ast.stmt], is_certain: bool) -> Iterator[tuple[str, bool]]:
    for node in body:
        if isinstance(node, ast.Import):
            yield from ((alias.name, is_certain) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (
                (f"{node.module}.{alias.name}".removesuffix(".*"), is_certain) for alias in node.names
            )
        elif isinstance(node, ast.Try) and any(not isinstance(h.body[-1], _GIVES_UP) for h in node.handlers):
            continue
        elif not isinstance(node, ast.If) or "TYPE_CHECKING" not in ast.dump(node.test):
            is_main = isinstance(node, ast.If) and "__main__" in ast.dump(node.test)
            runs = is_main or isinstance(node, (ast.Try, ast.With, ast.ClassDef))
            for block in ("body", "orelse"):
                yield from _statements(getattr(node, block, []), is_certain and runs)
