"""What there is to say about an error: which JAX the code was run as, and what has changed since."""

from __future__ import annotations

import ast
import json
import linecache
import os
import re
import sys
import traceback
from collections.abc import Iterator
from types import FrameType, ModuleType

from jaxcompat._base.callers import package_of
from jaxcompat._dating import distributions, names, pins
from jaxcompat._dating.choices import ENVIRONMENT_RECORD, PROGRAM
from jaxcompat._dating.dates import Package
from jaxcompat._history import additions, catalogue, changes, python_modules, tables, versions
from jaxcompat._history.versions import Version

# More than this many would no longer be a note.
_MOST_CHANGES = 3
_RECORD = os.path.join(sys.prefix, ENVIRONMENT_RECORD)
_MISSING = (
    r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'",
    r"(?:ArrayImpl'|Tracer'?)(?P<module>)(?: object)? has no attribute '?(?P<name>\w+)",
    r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
    r"No module named '(?P<module>[\w.]+)\.(?P<name>\w+)'",
    r"(?P<module>jax[\w.]*)\.(?P<name>\w+) (?:was removed|is deprecated|is gone)",
)


def about(error: BaseException) -> list[str]:
    """The lines of the note. There are none for current code, or for an error that is the program's own."""
    frames = list(traceback.walk_tb(error.__traceback__))
    missing = _missing_name(error)
    at_fault = missing.partition(".")[0] or (package_of(frames[-1][0]) if frames else "")
    undated = [*_of_python(error), *_of_moved_library(at_fault)]
    if "jax" not in sys.modules:
        return undated
    from jaxcompat.legacy import _callers

    dated = [(package, *each) for each in frames if (package := _callers.of_globals(each[0].f_globals))]
    users = [each for each in dated if each[0].uses_jax and each[0] is not _callers.STOCK]
    old = [each for each in users if not _callers.is_current(each[0])]
    if not old:
        return undated
    package, frame, line = old[-1]
    # A current library that raises has not been given an old JAX, whoever called it.
    of_jax = list(_of_jax(error, missing, frame, line, package)) if old[-1] is users[-1] else []
    facts = [*undated, *of_jax[:_MOST_CHANGES], *_of_newer_library(at_fault, missing, package)]
    is_outside = not package.is_own or package_of(frames[-1][0]) in ("jax", "jaxlib", "jaxcompat")
    return [_heading(package), *facts] if facts or (package.release and is_outside) else []


def _dated(release: Version) -> str:
    day = versions.RELEASES.get(release)
    return f"JAX {versions.show(release)}" + (f" ({day[:7]})" if day else "")


def _heading(package: Package) -> str:
    installed = _distribution(package.name)
    who = f"{package.name} {installed.version}" if installed else package.name
    who = f"this program ({PROGRAM})" if package.name == PROGRAM else who
    if package.release is None:
        return f"{who} has no date, so it got today's JAX. `jaxcompat run --as-of` gives it one."
    return f"{who} was run as {_dated(package.release)}, because {package.reason}."


def _missing_name(error: BaseException) -> str:
    found = next(filter(None, (re.search(pattern, str(error)) for pattern in _MISSING)), None)
    return f"{found['module'] or 'jax.Array'}.{found['name']}" if found else ""


def _of_python(error: BaseException) -> Iterator[str]:
    if isinstance(error, ModuleNotFoundError) and (module := python_modules.REMOVED.get(error.name or "")):
        yield f"{error.name} went with {module.removed_by}. `pip install {module.requirement}` restores it."


def _of_jax(
    error: BaseException, missing: str, frame: FrameType, line: int, package: Package
) -> Iterator[str]:
    used = [missing] if missing.startswith("jax") else _names_on(frame, line)
    for name in used:
        entry = catalogue.lookup(name)
        if entry and entry.removed and (name == missing or name in str(error)):
            advice = additions.advice(entry)
            yield f"{name} was removed in {_dated(entry.removed)}{f'; use {advice}' if advice else ''}."
        for keyword, entry in catalogue.keywords(name).items():
            if entry.removed and re.search(rf"\b{keyword}\b", str(error)):
                yield f"{name} lost its argument {keyword} in {_dated(entry.removed)}."
        # JAX refuses a call with one of these. Any other error came from elsewhere on the line.
        if isinstance(error, (TypeError, ValueError, IndexError, NotImplementedError)):
            yield from _of_function(name, package)


def _of_function(name: str, package: Package) -> Iterator[str]:
    from jaxcompat.legacy._restorer import gets

    found = [change for change in changes.BEHAVIOURS.values() if name in change.functions]
    if undone := sorted({change.changed for change in found if gets(change, package)}):
        releases = ", ".join(map(versions.show, undone))
        yield f"{name} changed in JAX {releases}. The layer undoes the changes that it knows of."
    for change in found:
        if change.kind == "refused" and not gets(change, package):
            yield f"Before {_dated(change.changed)}: {change.old}. Use {change.advice}, or an older --as-of."


def _names_on(frame: FrameType, line: int) -> list[str]:
    """The dotted names of JAX that the failing line spells, through its module's imports."""
    tree = names.parse("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals)))
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.lineno <= line <= (node.func.end_lineno or line):
            first, *rest = ast.unparse(node.func).split(".")
            value = frame.f_locals.get(first, frame.f_globals.get(first))
            if isinstance(value, ModuleType):
                found.append(".".join([value.__name__, *rest]))
            else:
                found += [name for name, _ in names.imported(tree) if name.endswith(f".{first}") and not rest]
    return [name for name in dict.fromkeys(found) if name.startswith("jax.")]


def _distribution(top: str) -> distributions.Distribution | None:
    if top in ("jax", "jaxlib", "jaxcompat"):
        return None
    folders = (distributions.in_folder(folder) for folder in sys.path if folder)
    return next((installed[top][0] for installed in folders if top in installed), None)


def _of_moved_library(top: str) -> Iterator[str]:
    """In an environment of `jaxcompat env`, whether this library is not the one that the project had."""
    if os.path.isfile(_RECORD) and (installed := _distribution(top)):
        for each in json.loads(pins.read_text(_RECORD)).get("plan", ()):
            if each["name"] == installed.name and each["was"]:
                yield (
                    f"The project had {installed.name} {each['was']} ({each['day'][:7]}). `jaxcompat env` "
                    f"moved it to {each['version']}: {each['reason']}."
                )


def _of_newer_library(top: str, missing: str, user: Package) -> Iterator[str]:
    """In any other, whether it may be newer than the code that uses it."""
    day = versions.RELEASES.get(user.release or ())
    if day and not os.path.isfile(_RECORD) and (installed := _distribution(top)):
        rows = [row for row in tables.rows("distributions", f"{installed.name}\t") if row[2] <= day]
        then = max((versions.of(row[1]) for row in rows), default=())
        if then < versions.of(installed.version) and (then or missing):
            was = f", and in {day[:7]} it was {versions.show(then)}" if then else ""
            yield (
                f"{installed.name} is {installed.version} here{was}. `jaxcompat env` makes an environment "
                "with the project's libraries as they were."
            )
