"""The source of a program, or of any other code that no distribution has installed."""

from __future__ import annotations

import ast
import itertools
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from jaxcompat._dating import names
from jaxcompat._dating.cache import cached

# A folder with more source than this is a workspace, and reading it all would delay every start.
MOST_FILES = 500
_NOT_SOURCE = ("venv", "env", "site-packages", "node_modules", "build", "dist", "third_party")
_LIBRARIES = ("jax", "jaxlib", "numpy", "scipy", "collections", "inspect")


class Facts(TypedDict):
    needed: list[str]
    limits: list[list[str]]
    # The top-level names that it imports from elsewhere.
    libraries: list[str]


class Sources(NamedTuple):
    """Files and text to start from. What they import from `folders` belongs to them too."""

    files: tuple[str, ...]
    folders: tuple[str, ...]
    text: str = ""

    def facts(self) -> Facts:
        return cached(("sources", self), self._read)

    def _read(self) -> tuple[Facts, list[str]]:
        trees: list[ast.Module] = []
        libraries: set[str] = set()
        # Paths that do not exist count too: a module that appears there changes the result.
        seen, pending = set(self.files), ["", *self.files]
        while pending and len(trees) <= MOST_FILES:
            path, source = pending.pop(), self.text.encode()
            with suppress(OSError):
                trees.append(_parse(path, Path(path).read_bytes() if path else source))
                for module, level in names.imported(trees[-1]):
                    folders = [str(Path(path, *[".."] * level))] if level else self.folders
                    candidates = {each for folder in folders for each in _candidates(folder, module)}
                    found = set(filter(os.path.isfile, candidates))
                    pending += found - seen
                    seen |= candidates
                    libraries.update([] if found or level else [module.partition(".")[0]])
        needed = sorted(name for name in names.needed(trees) if name.partition(".")[0] in _LIBRARIES)
        return Facts(needed=needed, limits=names.limits(needed), libraries=sorted(libraries)), sorted(seen)


def _parse(path: str, source: bytes) -> ast.Module:
    if not path.endswith(".ipynb"):
        return names.parse(source)
    cells = ("".join(cell["source"]) for cell in json.loads(source)["cells"] if cell["cell_type"] == "code")
    trees = (names.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", cell)) for cell in cells)
    return ast.Module([statement for tree in trees for statement in tree.body], [])


def _candidates(folder: str, module: str) -> Iterator[str]:
    """The files that importing `module` from this folder could run."""
    for part in module.split("."):
        folder = os.path.normpath(os.path.join(folder, part))
        yield from (f"{folder}.py", os.path.join(folder, "__init__.py"))
        if not os.path.isdir(folder):
            return


def _python_files(top: str) -> Iterator[str]:
    for folder, children, files in os.walk(top):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in children
        children[:] = sorted(
            name
            for name in children
            if not is_environment and name.isidentifier() and name not in _NOT_SOURCE
        )
        yield from (os.path.join(folder, name) for name in sorted(files) if name.endswith(".py"))


def of_folder(folder: str) -> Sources:
    """Every module in a folder, up to `MOST_FILES`."""
    return Sources(tuple(itertools.islice(_python_files(folder), MOST_FILES)), ())


class Program(NamedTuple):
    """How the program was started. At most one of `script`, `module` and `code` is set."""

    working_folder: str
    script: str = ""
    module: str = ""
    code: str = ""

    @classmethod
    def running(cls, working_folder: str) -> Program:
        # A worker of multiprocessing runs its parent's script under this other name.
        main = sys.modules.get("__mp_main__") or sys.modules.get("__main__")
        if module := getattr(getattr(main, "__spec__", None), "name", "").removesuffix("__main__"):
            return cls(working_folder, module=module.rstrip("."))
        if os.path.isfile(script := os.path.join(working_folder, getattr(main, "__file__", None) or "")):
            return cls(working_folder, script=os.path.realpath(script))
        # Python keeps the text after -c, and the module after -m until it is found, only here.
        arguments: list[str] = getattr(sys, "orig_argv", [])
        option, given = "".join(sys.argv[:1]), arguments[len(arguments) - len(sys.argv) :][:1]
        if given and option in ("-c", "-m"):
            return cls(working_folder, **{"code" if option == "-c" else "module": given[0]})
        return cls(working_folder)

    def _is_tool(self) -> bool:
        """Whether it is a console script, such as pytest, which runs the code in the working folder."""
        tools = (os.path.realpath(os.path.join(sys.prefix, name)) for name in ("bin", "Scripts"))
        return os.path.dirname(self.script) in tools

    @property
    def folder(self) -> str:
        """Where the search for its project starts."""
        return os.path.dirname(self.script) if self.script and not self._is_tool() else self.working_folder

    def sources(self, project: str | None) -> Sources:
        roots = [project, os.path.join(project, "src")] if project else []
        folders = tuple(dict.fromkeys([self.folder, *roots]))
        text = f"import {self.module}, {self.module}.__main__" if self.module else self.code
        is_own_module = any(
            os.path.isfile(path) for folder in folders for path in _candidates(folder, self.module or "-")
        )
        if self.code or is_own_module or (self.script and not self._is_tool()):
            return Sources((self.script,) * bool(self.script), folders, text)
        # Under a tool or at a prompt, any of the project's modules may be the one that runs.
        files = of_folder(project).files if project else ()
        return Sources((*files, *[self.script] * bool(self.script)), folders, text)
