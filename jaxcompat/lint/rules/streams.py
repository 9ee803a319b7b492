"""JC403: code from before JAX 0.5 that draws random numbers."""

from __future__ import annotations

import ast
import functools
import os
import re
from collections.abc import Iterator

from jaxcompat._history import changes
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import syntax
from jaxcompat.lint.facts.project import top_package
from jaxcompat.lint.facts.syntax import Module
from jaxcompat.lint.findings import Finding, Fix, finding_at
from jaxcompat.lint.fixes import style
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.rules import _wording
from jaxcompat.lint.rules.base import Analysis, File, rule

_CHANGE = changes.BEHAVIOURS["random.streams"]
_OPTION = "jax_threefry_partitionable"
_DRAWS = re.compile(
    r"jax\.(random\.(?!\w*KeyArray|key_)|nn\.initializers\.(?!zeros|ones|constant))\w+|haiku\.PRNGSequence"
    r"|flax\.nnx\.Rngs|numpyro\.handlers\.seed|objax\.(random|nn)\..*"
)
_MESSAGE = (
    f"This project is from before JAX {_CHANGE.release} and draws random numbers. Each seed now gives other "
    f'numbers; jax.config.update("{_OPTION}", False) keeps the old ones. {_wording.RESTORED}'
)


@rule(
    "JC403",
    "Seeded random numbers differ from those of the code's time",
    """
    Since JAX 0.5.0, each seed gives other numbers. The project gets one finding, unless it sets
    `jax_threefry_partitionable` itself. The fix turns that option off in the `__init__.py` of each package
    that draws, and in each script that draws without importing such a package. The option holds for the whole
    process, so if your package is a library, move the line to the programs that use it.
    """,
    """
     # jaxcompat lint --as-of 0.4.30
     import jax
    +
    +jax.config.update("jax_threefry_partitionable", False)
    +
     noise = jax.random.normal(jax.random.PRNGKey(0))
    """,
)
def check(file: File) -> Iterator[Finding]:
    is_old = file.age.is_before(_CHANGE.changed)
    if is_old is False or file.release < _CHANGE.changed:
        return
    if (draw := file.analysis.once(_entry_points).get(file.module)) is not None:
        finding = finding_at(draw, Confidence.CERTAIN, _MESSAGE, functools.partial(_fix, file, draw))
        finding.group = _CHANGE.id
        finding.depends_on_age = not is_old and not _is_traced(file.analysis)
        yield finding


def _is_traced(analysis: Analysis) -> bool:
    return any(event.name == _CHANGE.id for event in analysis.trace.events)


def _first_draw(analysis: Analysis, module: Module) -> ast.expr | ast.stmt | None:
    names = analysis.project.outside_names(module)
    found: list[ast.expr | ast.stmt] = [
        node for node, name in names if "." in name and _DRAWS.fullmatch(name)
    ]
    occurrences = analysis.trace.occurrences(module.source)
    for line in (each.lines[0] for each in occurrences if each.event.name == _CHANGE.id):
        found += [each for each in module.tree.body if each.lineno <= line <= (each.end_lineno or 0)]
    return min(found, key=lambda node: node.lineno, default=None)


def _entry_points(analysis: Analysis) -> dict[Module, ast.expr | ast.stmt]:
    """The modules that must set the option, each with the place that its finding points at."""
    project = analysis.project
    draws = {module: draw for module in project.modules if (draw := _first_draw(analysis, module))}
    if not draws or any(
        _OPTION in module.source.code.lower() and _sets_option(module) for module in project.modules
    ):
        return {}
    by_path, entries = {module.path: module for module in project.modules}, {}
    for folder in {os.path.dirname(module.path): None for module in draws}:
        if (top := by_path.get(os.path.join(top_package(folder), "__init__.py"))) is not None:
            entries[top] = draws.get(top) or next(iter(top.tree.body[-1:]), None)
    packages = {top for top, place in entries.items() if place}
    scripts = [each for each in project.modules if not _is_in(each, packages)]
    imported = {script: set(project.imported_by(script)) for script in scripts}
    for script, loaded in imported.items():
        is_run = "__main__" in script.source.code or not any(
            script in others and other not in loaded for other, others in imported.items()
        )
        if is_run and loaded & draws.keys() and not any(_is_in(each, packages) for each in loaded):
            entries[script] = draws.get(script) or script.tree.body[-1]
    # An empty `__init__.py` has no line to report or to edit, so its modules take the option.
    covered = {module for script in imported if script in entries for module in imported[script]}
    entries.update({m: draw for m, draw in draws.items() if m not in covered and not _is_in(m, packages)})
    # An import comes before the line that sets the option, so a module that draws as it loads needs it too.
    entries.update({module: draw for module, draw in draws.items() if _draws_on_import(analysis, module)})
    return {module: place for module, place in entries.items() if place}


def _draws_on_import(analysis: Analysis, module: Module) -> bool:
    return any(
        name.startswith("jax.random.") and not name.endswith(("PRNGKey", ".key")) and _DRAWS.fullmatch(name)
        for node, name in analysis.project.outside_names(module)
        if syntax.call_of(node) and syntax.scope_of(node).running() is module.scope
    )


def _is_in(module: Module, packages: set[Module]) -> bool:
    return any(module.path.startswith(top.path.removesuffix("__init__.py")) for top in packages)


def _sets_option(module: Module) -> bool:
    texts = (syntax.text_of(node) or syntax.last_name(node) for node in ast.walk(module.tree))
    return any(text.lower() == _OPTION for text in texts)


def _fix(file: File, draw: ast.expr | ast.stmt) -> Fix | None:
    top = next(child for child, holder in syntax.ancestry(draw) if holder is file.module.tree)
    assert isinstance(top, ast.stmt)
    draft, quote = Draft(file.context, top, is_safe=False), style.quote(file.module.source)
    draft.define(f"{draft.name('jax.config.update')}({quote}{_OPTION}{quote}, False)")
    return draft.finish()
