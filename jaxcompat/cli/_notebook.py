"""Run the cells of a notebook in order, as a program. `jaxcompat run` starts this module."""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from pathlib import Path

# The notebook's own installs would put back the JAX of its time, which does not run here.
_INSTALL = re.compile(
    r"^([ \t]*)[!%]?[ \t]*(?:(?:\S*python\S*|\{sys.executable\}) +-m +|uv +|sudo +)?"
    r"(?:pip3?|conda|mamba|apt|apt-get) +(?:-\S+ +)*(?:un)?install\b(?:.*\\\n)*.*",
    re.MULTILINE,
)


def cells(path: str) -> list[tuple[int, str, bool]]:
    """The number and code of each code cell, and whether it is meant to raise. Raises ValueError."""
    try:
        document = json.loads(Path(path).read_bytes())
        language = document.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        found = [
            (number, "".join(cell["source"]), "raises-exception" in cell.get("metadata", {}).get("tags", ()))
            for number, cell in enumerate(document["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is not a notebook of format 4 ({type(error).__name__}: {error}). Save it in Jupyter."
        ) from None
    if "python" not in str(language).lower():
        raise ValueError(f"{path} is a notebook in {language}, and only Python can be run.")
    return found


def _skip(install: re.Match[str]) -> str:
    print(
        f"jaxcompat: not running `{install[0].strip()}`. `jaxcompat env` installs packages.", file=sys.stderr
    )
    return f"{install[1]}pass" + "\n" * install[0].count("\n")


def _main(path: str) -> int:
    try:
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config
    except ImportError:
        print(
            f"jaxcompat run: a notebook needs IPython. Install ipython for {sys.executable}.", file=sys.stderr
        )
        return 2
    from jaxcompat.legacy import _failure

    class Shell(InteractiveShell):  # type: ignore[misc, unused-ignore]
        def enable_gui(self, gui: object = None) -> None:
            """There is no window to keep alive, and `%matplotlib inline` must not fail."""

        def showtraceback(self, *arguments: object, **options: object) -> None:
            """IPython would print it in colour, to standard output."""

        showsyntaxerror = showindentationerror = showtraceback

    # As in Jupyter, the notebook's folder is the working folder, and its modules can be imported.
    path = os.path.abspath(path)
    os.chdir(os.path.dirname(path))
    sys.path[0] = os.getcwd()
    os.environ.setdefault("MPLBACKEND", "agg")
    settings = Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"cache_size": 0}})
    # The compatibility layer finds the program's source, and its project, through `__file__`.
    shell = Shell.instance(config=settings, user_ns={"__name__": "__main__", "__file__": path})
    shell.colors = "nocolor"
    for number, code, may_raise in cells(path):
        result = shell.run_cell(_INSTALL.sub(_skip, code), store_history=True)  # type: ignore[no-untyped-call, unused-ignore]
        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, SystemExit):
            raise error
        if error is not None:
            # The first frame is IPython's.
            frames = error.__traceback__ and error.__traceback__.tb_next
            sys.stdout.flush()
            print(f"In cell {number} of {path}:", file=sys.stderr)
            traceback.print_exception(type(error), error, frames if result.error_in_exec else None)
            _failure.print_note(error)
            if not may_raise:
                return 1
    return 0


if __name__ == "__main__":
    del sys.argv[0]
    sys.exit(_main(sys.argv[0]))
