"""Choose what to run.

Following calls is what costs time, and little code needs it. A survey runs each function that has a trigger
on its own, which settles removed names. Only what it leaves open is studied, together with its callers.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from jaxcompat.lint.analysis import definitions, imports, sites
from jaxcompat.lint.analysis.program import Function, Module
from jaxcompat.lint.analysis.values import Kind
from jaxcompat.lint.findings import lines_of

_CALLER_LEVELS = 5
_METHOD = re.compile(r"\.(\w+)\(")


def survey(module: Module, lines: list[int]) -> list[int]:
    """Runs the functions around the `lines` that have a trigger. Returns the lines that need study."""
    if not lines:
        return []
    imports.start(module)
    _run_until_stable(module, lambda function: function.spans(lines))
    return sorted(
        [*(site.node.lineno for site in module.sites.values() if _is_open(site)), *module.open_lines]
    )


def _is_open(site: sites.Site) -> bool:
    if not any(kind in (Kind.JAX, Kind.UNKNOWN, Kind.INSTANCE) for kind, _ in site.sources):
        return False
    if site.kind == sites.METHOD:
        return not site.used_as_container
    if site.kind == sites.PICKLE and "dump" not in site.module.source.code:
        return any(use.effect >= sites.Effect.BREAKS for use in site.uses.values())
    is_array = not site.is_view and any(kind in (Kind.JAX, Kind.INSTANCE) for kind, _ in site.sources)
    return (
        is_array
        or site.leaves_function
        or any(use.effect is not sites.Effect.ESCAPE for use in site.uses.values())
    )


def _run_functions(module: Module, is_wanted: Callable[[Function], bool]) -> None:
    done: set[Function] = set()
    # Running a function defines those nested in it. Later ones tend to call earlier ones, so they go first.
    while pending := [function for function in module.functions.values() if function not in done]:
        _run_setters(pending, is_wanted)
        for function in reversed(pending):
            done.add(function)
            if not function.results and is_wanted(function):
                definitions.run_alone(function)


def _run_setters(functions: list[Function], is_wanted: Callable[[Function], bool]) -> None:
    """Gives the global and nonlocal variables that wanted functions read their values first."""
    setters = [function for function in functions if function.outer_names and not function.results]
    read = set().union(*(function.words for function in functions if setters and is_wanted(function)))
    for setter in setters:
        if not read.isdisjoint(setter.outer_names):
            definitions.run_alone(setter)


def entry_names(module: Module) -> set[str]:
    """The names of the surveyed functions whose callers can settle a site: they pass or get its value."""

    def depends_on_callers(site: sites.Site, function: Function) -> bool:
        if site.kind == sites.METHOD or any(kind is Kind.JAX for kind, _ in site.sources):
            return True
        read = {node.id for node in ast.walk(site.node) if isinstance(node, ast.Name)} - {"self"}
        return site.kind != sites.PICKLE and any(arg.arg in read for arg in function.node.args.args)

    by_line = {site.node.lineno: site for site in module.sites.values() if _is_open(site)}
    return {
        _called_as(function)
        for function in (module.functions.values() if by_line else ())
        for line in lines_of(function.node)
        if line in by_line and depends_on_callers(by_line[line], function)
    }


def _called_as(function: Function) -> str:
    return function.owner.node.name if function.owner and function.name.startswith("__") else function.name


def called_from(module: Module, names: set[str]) -> set[str]:
    """Those of `names` that it may call in another module: after a dot, or by importing them."""
    # Searching for a few names is quicker than listing every call, and the other way round for many.
    if len(names) < 64 and not any(name in module.source.code for name in names):
        return set()
    imported = (name.rpartition(".")[2] for name in module.imports)
    return names.intersection([*_METHOD.findall(module.source.code), *imported])


def study(module: Module, callees: set[str]) -> None:
    """Runs the functions around its studied lines, and those that lead to them or to `callees`."""
    imports.start(module)
    found = {function for function in module.functions.values() if function.is_studied}
    names = callees | set(map(_called_as, found))
    # Callers of callers, as far as calls are followed.
    for _ in range(_CALLER_LEVELS):
        callers = {function for function in module.functions.values() if function.mentions(names)} - found
        found |= callers
        names = set(map(_called_as, callers))
    module.leading = found
    _run_until_stable(module, lambda function: function.is_studied)


def _run_until_stable(module: Module, is_wanted: Callable[[Function], bool]) -> None:
    """A copy that one function stores, another may use, also one that has run already."""
    for _ in range(3):
        module.has_stored_marks = False
        _run_functions(module, lambda function: is_wanted(function) or function.mentions(module.holders))
        if not module.has_stored_marks:
            break
        imports.restart(module)
