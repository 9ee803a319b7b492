"""JC301: modules and names that do not resolve."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jaxcompat._history import rewrites, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.versions import Version
from jaxcompat.lint.codes import Confidence
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.facts.guards import Guards
from jaxcompat.lint.facts.project import Project, full_name, is_jax
from jaxcompat.lint.facts.references import Chain, Import, References
from jaxcompat.lint.findings import Finding, finding_at
from jaxcompat.lint.rules import wording
from jaxcompat.lint.rules.subjects import RemovedImport, RemovedName


def check(references: References, project: Project, guards: Guards, release: Version) -> Iterator[Finding]:
    for each in references.imports:
        yield from _import(each, guards, release)
    supplied = references.patched  # a program may put a name back itself
    for chain in references.chains:
        found = [_missing(chain, name, project, release, supplied) for name in chain.names]
        if all(found) and found[0] and not _is_guarded(chain, found[0][0], project, guards, release):
            node, name = found[0]
            yield _finding(node, name, release, len(project.origins(node)) == 1)
    for probe in references.probes:
        for owner in filter(is_jax, project.dotted_names(probe.call.args[0])[:1] if probe.raises else ()):
            name = f"{owner}.{probe.attribute}"
            if _is_missing(name, release) and not guards.protect(probe.call, "AttributeError"):
                yield _finding(probe.call, name, release, True)
    for call in references.import_calls:
        name = syntax.text_of(call.args[0]) or ""
        if _is_missing(name, release) and not guards.protect(call, "ImportError", "ModuleNotFoundError"):
            yield _finding(call, name, release, False, can_be_fixed=False)


def _is_missing(name: str, release: Version) -> bool:
    entry = releases.entries(name)[-1]
    return releases.is_older_than_history(name) if entry is None else not entry.exists_in(release)


def _import(imported: Import, guards: Guards, release: Version) -> Iterator[Finding]:
    alias, name = imported
    statement = syntax.parent(alias)
    assert isinstance(statement, ast.stmt)
    module = (statement.module or "") if isinstance(statement, ast.ImportFrom) else name
    prefixes = [name.rsplit(".", cut)[0] for cut in range(name.count("."))]
    missing = next((each for each in prefixes if _is_missing(each, release)), None)
    if (missing is None and releases.is_importable(module, release)) or guards.protect_import(alias):
        return
    entry = releases.entries(missing or module)[-1]
    if missing is None:
        message = f"{module} is no longer a module; use `from jax import config`. jaxcompat.auto restores it."
        confidence = Confidence.CERTAIN
    else:
        confidence, message = _describe(missing, release)
    yield finding_at(statement, "JC301", confidence, message, entry and RemovedImport(alias, entry))


def _missing(
    chain: Chain, name: str, project: Project, release: Version, supplied: set[str]
) -> tuple[ast.expr, str] | None:
    """The longest part of a chain that does not resolve."""
    for node, part in chain.parts(name):
        # What the project's own module passes on is reported where that module takes it from JAX.
        is_from_jax = isinstance(node, ast.Attribute) and any(map(is_jax, project.dotted_names(node.value)))
        if is_from_jax and part not in supplied and _is_missing(part, release):
            return node, part
    variable = chain.nodes[0]
    own = name.rsplit(".", len(chain.nodes) - 1)[0]
    entry = releases.entries(own)[-1] if own in project.dotted_names(variable) else None
    if entry is None or entry.exists_in(release) or not isinstance(variable, ast.Name):
        return None
    # The import is reported. Its uses are too if they need a fix of their own, or if it is a star import.
    bindings = project.variables.bindings(variable)
    is_imported = all(isinstance(each, ast.alias) and is_jax(full_name(each)) for each in bindings)
    return (variable, own) if is_imported and (not bindings or _is_fixed_at_each_use(entry)) else None


def _is_fixed_at_each_use(entry: Entry) -> bool:
    is_array_class = entry.name.rpartition(".")[2] in rewrites.ARRAY_CLASSES
    return is_array_class or entry.name in rewrites.CALLS or entry.name in rewrites.VALUES


def _is_guarded(chain: Chain, node: ast.expr, project: Project, guards: Guards, release: Version) -> bool:
    variable = chain.nodes[0]
    bindings = project.variables.bindings(variable) if isinstance(variable, ast.Name) else []
    for binding in bindings:
        if isinstance(binding, ast.alias) and not releases.has(full_name(binding), release):
            if guards.protect_import(binding):
                return True
        elif isinstance(binding, ast.Name) and (value := syntax.assigned_value(binding)):
            is_gone = not all(releases.has(name, release) for name in project.dotted_names(value))
            if is_gone and guards.protect(value, "AttributeError", "ImportError"):
                return True
    return guards.protect(node, "AttributeError")


def _finding(
    node: ast.expr, name: str, release: Version, is_sure: bool, can_be_fixed: bool = True
) -> Finding:
    entry = releases.entries(name)[-1]
    confidence, message = _describe(name, release)
    subject = RemovedName(node, entry, is_sure) if entry and can_be_fixed else None
    return finding_at(node, "JC301", confidence, message, subject)


def _describe(name: str, release: Version) -> tuple[Confidence, str]:
    entry = releases.entries(name)[-1]
    if entry is None:
        oldest, newest = map(versions.show, (versions.OLDEST, versions.NEWEST))
        return (
            Confidence.LIKELY,
            f"No JAX from {oldest} to {newest} has {name}. jaxcompat.auto cannot restore it.",
        )
    if entry.added > release:
        return Confidence.CERTAIN, f"{name} needs JAX {versions.show(entry.added)} or later."
    return Confidence.CERTAIN, wording.removal(entry, release)
