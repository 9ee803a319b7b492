"""Installed distributions and projects on disk, as an installer or a user leaves them."""

import textwrap

from jaxcompat._dating import choices
from jaxcompat._dating.dates import Dates
from jaxcompat._dating.program import Program
from jaxcompat._history import versions

RUNNING = (0, 12, 1)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def install(site, name, source="import jax", requires=("jax",), version="1.0", package=None):
    info, package = f"{name.replace('-', '_')}-{version}.dist-info", package or name
    write(site / package / "__init__.py", source)
    fields = "".join(f"Requires-Dist: {each}\n" for each in requires)
    write(site / info / "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{fields}")
    write(site / info / "RECORD", f"{package}/__init__.py,,\n{info}/METADATA,,\n")


def dates(project, as_of=None, **started):
    started = started or {"script": str(project / "main.py")}
    chosen = choices.merge(choices.in_files(str(project)), choices.parse(as_of, "as_of") if as_of else {})
    return Dates(RUNNING, Program(str(project), **started), chosen)


def shown(package):
    if package.release is None:
        return "unknown"
    return "current" if package.release == RUNNING else versions.show(package.release)
