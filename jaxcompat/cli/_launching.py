"""Turn what follows `jaxcompat run` into a command line."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from jaxcompat._dating.choices import ENVIRONMENT_RECORD
from jaxcompat.cli import _notebook

_PYTHON_SUFFIXES = (".py", ".pyw", ".pyc", ".pyz", ".zip")
_SHELL_SUFFIXES = (".sh", ".bash")


class Python(NamedTuple):
    executable: str
    prefix: str

    @property
    def search_path(self) -> str:
        """With it, `python` and `pytest` are those of this environment even if it was not activated."""
        return os.pathsep.join([os.path.dirname(self.executable), *os.get_exec_path()])


def python_for(folder: Path) -> Python:
    """The environment that `jaxcompat env` made for the project in this folder, or else the running one."""
    if not Path(sys.prefix, ENVIRONMENT_RECORD).is_file():
        for venv in (each / ".venv" for each in (folder, *folder.parents)):
            executable = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
            if (venv / ENVIRONMENT_RECORD).is_file() and executable.is_file():
                return Python(str(executable), str(venv))
            if (venv.parent / ".git").exists():
                break
    return Python(sys.executable, sys.prefix)


def command_line(words: list[str], python: Python) -> list[str]:
    """Raises ValueError if the first word is nothing that can be run."""
    first, rest = words[0], words[1:]
    flags = [f"-W{option}" for option in sys.warnoptions] + ["-O"] * sys.flags.optimize
    interpreter = [python.executable, *flags]
    if (
        first.startswith("-")
        or first.lower().endswith(_PYTHON_SUFFIXES)
        or Path(first, "__main__.py").is_file()
    ):
        return [*interpreter, *words]
    if first.lower().endswith(".ipynb"):
        _notebook.cells(first)
        return [*interpreter, "-m", _notebook.__name__, *words]
    if os.path.isfile(first):
        with open(first, "rb") as file:
            line = file.readline(512)
        shebang = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
        if shebang and "python" not in " ".join(shebang):
            # A script in a clone or an archive has often lost its permission to be executed.
            return [_find(shebang[0], python), *shebang[1:], first, *rest]
        if first.endswith(_SHELL_SUFFIXES):
            return [_find("bash", python), *words]
        is_binary = b"\0" in line and os.access(first, os.X_OK)
        return [os.path.abspath(first), *rest] if is_binary else [*interpreter, *words]
    return [_find(first, python), *rest]


def _find(command: str, python: Python) -> str:
    found = shutil.which(command, path=python.search_path)
    if found is None:
        raise ValueError(f"{command!r} is not a file, nor a command in {python.prefix} or on the PATH.")
    return found
