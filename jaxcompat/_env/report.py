"""What `jaxcompat env` prints."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import get_args

from jaxcompat._env import libraries
from jaxcompat._env.building import Builder, Result
from jaxcompat._env.check import Broken
from jaxcompat._env.record import Package, Status

_WIDEST = 44


def heading(builder: Builder) -> Iterator[str]:
    project, date = builder.project, builder.date
    yield f"Project: {project.folder}, read from {', '.join([*project.files, 'its imports'])}."
    yield f"Date: {date.day}, with JAX {date.jax}: {date.reason}."
    if builder.accelerator:
        yield f"Accelerator: {builder.accelerator}"


def plan(builder: Builder, result: Result) -> Iterator[str]:
    """One row for each package, with those that need the user's attention last."""
    statuses = get_args(Status)
    packages = sorted(result.record.plan, key=lambda each: statuses.index(each.status))
    rows = [(each.status, _title(each), each.reason) for each in packages if each.status != "unmet"]
    rows += [("left out", each.text, each.reason) for each in builder.project.unusable]
    remedy = "Give another version or source with --with, or install it by hand."
    rows += [
        ("left out", each.name, f"{each.reason}. {remedy}") for each in packages if each.status == "unmet"
    ]
    width = min(max(len(title) for _, title, _ in rows), _WIDEST)
    yield ""
    yield from (f"  {status:8}  {title:{width}}  {reason}" for status, title, reason in rows)
    yield ""


def _title(package: Package) -> str:
    if package.url:
        return package.requirement
    return f"{package.name} {f'{package.was} -> ' if package.was else ''}{package.version}".strip()


def unknown_imports(builder: Builder, result: Result) -> Iterator[str]:
    """For a dry run: the imports that nothing in the plan is known to provide."""
    planned = " ".join(each.name for each in result.record.plan).replace("-", "_")
    unknown = {
        each.top: each.origin
        for each in builder.project.imports
        if each.is_certain and not libraries.distribution_of(each.name) and each.top.lower() not in planned
    }
    for name, origin in unknown.items():
        yield f"{origin} imports {name}. If no package above provides it, name one with --with."


def outcome(builder: Builder, result: Result) -> Iterator[str]:
    yield from result.problems
    origins = {each.name: each.origin for each in builder.project.imports}
    by_error: dict[str, Broken] = {}
    for each in result.broken:
        by_error.setdefault(each.error, each)
    for each in by_error.values():
        where = f" in {origins[each.name]}" if each.name in origins else ""
        remedy = "Name the package that provides it with --with."
        if each.suspects and not each.missing:
            remedy = f"No release of {each.suspects[0]} that was tried imports. Name one with --with."
        elif each.name.partition(".")[0] == "jax":
            remedy = "The compatibility layer does not restore this; `jaxcompat lint` may name a replacement."
        yield f"The import of {each.name}{where} fails: {each.error}. {remedy}"
    python = builder.environment.python
    shown = os.path.relpath(python) if python.is_relative_to(os.getcwd()) else str(python)
    state = "Everything else imports" if result.broken else "Every import works"
    yield f"{state}. Run the project with {shlex.quote(shown) if os.name == 'posix' else shown}"
