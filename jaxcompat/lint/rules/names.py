"""JC301 and JC308: modules and names that no longer resolve, in JAX and in the libraries under it."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator

from jaxcompat._history import catalogue, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.records import Rewrite, Subclass
from jaxcompat._history.versions import Version
from jaxcompat.lint.confidence import Confidence
from jaxcompat.lint.facts import releases, syntax
from jaxcompat.lint.facts.project import full_name, is_jax
from jaxcompat.lint.facts.references import Chain, Probe
from jaxcompat.lint.findings import Finding, Fix, finding_at
from jaxcompat.lint.fixes import classes, imports, names, rewriting
from jaxcompat.lint.fixes.draft import Draft
from jaxcompat.lint.fixes.imports import Removed
from jaxcompat.lint.rules import _wording, keywords, options
from jaxcompat.lint.rules.base import File, rule


@rule(
    "JC301",
    "A module or name that JAX has removed",
    """
    Public and private names are checked wherever they stand: in imports, in annotations, and in `getattr`
    with a literal or with the items of a literal list. The message says what replaced the name, and whether
    the compatibility layer restores it.

    The fix writes today's public spelling, and adds a small function to the file where one expression would
    be too long. If only a private spelling is left, the fix is unsafe and the run says so. In an annotation,
    a name that has no public successor becomes `Any`. An import that has no fix moves into the functions that
    use it, where it is still reported, so that the rest of the module can run.
    """,
    """
    -y = jax.ops.index_update(x, jax.ops.index[1:], 0)
    -sizes = jax.tree_map(len, [x])
    +y = x.at[1:].set(0)
    +sizes = jax.tree.map(len, [x])
    """,
)
def check_jax(file: File) -> Iterator[Finding]:
    return _Names(file, is_jax).check()


@rule(
    "JC308",
    "Something that NumPy, SciPy or Python has removed",
    """
    Today's JAX needs recent releases of all three, so old code also meets the modules, names and keywords
    that they have removed. A use is left alone behind any test of a version or an attribute.
    """,
    """
    -total = np.product(np.ones(2, np.float))
    +total = np.prod(np.ones(2, float))
    """,
)
def check_libraries(file: File) -> Iterator[Finding]:
    def is_library(name: str) -> bool:
        # A build always has setuptools, which provides distutils.
        is_for_build = name.startswith("distutils") and file.module.path.endswith("setup.py")
        return name.partition(".")[0] in releases.LIBRARIES and not is_for_build

    yield from _Names(file, is_library).check()
    yield from keywords.removed(file, is_library)


class _Names:
    def __init__(self, file: File, is_wanted: Callable[[str], bool]) -> None:
        self._file, self._project, self._is_wanted = file, file.project, is_wanted
        self._uses: dict[ast.AST, Removed] = {}
        self._imports: dict[ast.stmt, dict[ast.alias, Removed]] = {}
        # The removed classes in each call of `isinstance`.
        self._tests: dict[ast.Call, dict[ast.expr, Subclass]] = {}
        self._fix_test = functools.cache(
            lambda call: classes.narrow_test(call, self._tests[call], file.context)
        )

    def check(self) -> Iterator[Finding]:
        references, guards, release = self._file.references, self._file.guards, self._file.release
        for chain in references.chains:
            wanted = list(filter(self._is_wanted, chain.names))
            # A variable that stands for one of several libraries may never reach NumPy here.
            if not wanted or (not is_jax(wanted[0]) and self._project.origins(chain.nodes[-1])[1:]):
                continue
            found = [self._missing_part(chain, name) for name in wanted]
            if all(found) and found[0] and not self._is_guarded(chain, found[0][0]):
                yield self._use(*found[0])
        for probe in (each for each in references.probes if each.raises):
            for owner in filter(self._is_wanted, self._project.dotted_names(probe.call.args[0])[:1]):
                name = f"{owner}.{probe.attribute}"
                if _is_missing(name, release) and not guards.protect_name(name, probe.call, "AttributeError"):
                    is_listed = probe.literal is not probe.call.args[1]
                    yield self._listed(probe, name) if is_listed else self._use(probe.call, name)
        for call in references.import_calls:
            name, errors = syntax.text_of(call.args[0]) or "", ("ImportError", "ModuleNotFoundError")
            if self._is_wanted(name) and _is_missing(name, release):
                yield from [] if guards.protect_name(name, call, *errors) else [self._finding(call, name)]
        # Imports come last, since their fixes build on those of their uses.
        for alias, name in references.imports:
            yield from self._import(alias, name) if self._is_wanted(name) else ()

    def _missing_part(self, chain: Chain, name: str) -> tuple[ast.expr, str] | None:
        """The longest part of a chain that does not resolve."""
        project, release = self._project, self._file.release
        for node, part in chain.parts(name):
            # A program may put a name back itself.
            is_gone = _is_missing(part, release) and part not in self._file.references.patched
            # What the project's own module passes on is reported where that module imports it.
            if is_gone and any(map(self._is_wanted, project.dotted_names(getattr(node, "value", node)))):
                return node, part
        variable, own = chain.nodes[0], name.rsplit(".", len(chain.nodes) - 1)[0]
        entry = releases.entries(own)[-1]
        if entry is None or entry.exists_in(release) or not isinstance(variable, ast.Name):
            return None
        # The import is reported. So are its uses if they need a fix of their own, or after a star import.
        bindings, record = project.variables.bindings(variable), releases.record(entry)
        is_imported = all(
            isinstance(each, ast.alias) and self._is_wanted(full_name(each)) for each in bindings
        )
        needs_fix = record is not None and bool(record.rewrite or getattr(record, "subclass", None))
        if not needs_fix and not entry.is_module and not releases.is_public(entry.moved_to or "._"):
            needs_fix = syntax.in_annotation(variable)
        is_used = is_imported and own in project.dotted_names(variable) and (needs_fix or not bindings)
        return (variable, own) if is_used else None

    def _is_guarded(self, chain: Chain, node: ast.expr) -> bool:
        variable, guards, release = chain.nodes[0], self._file.guards, self._file.release
        for binding in self._project.variables.bindings(variable) if isinstance(variable, ast.Name) else []:
            if isinstance(binding, ast.alias) and not releases.has(full_name(binding), release):
                if guards.protect_import(binding):
                    return True
            elif isinstance(binding, ast.Name) and (value := syntax.assigned_value(binding)):
                is_gone = not all(releases.has(name, release) for name in self._project.dotted_names(value))
                if is_gone and guards.protect_name(chain.names[0], value, "AttributeError", "ImportError"):
                    return True
        return guards.protect_name(chain.names[0], node, "AttributeError")

    def _finding(self, node: ast.expr | ast.stmt, name: str) -> Finding:
        entry, release = releases.entries(name)[-1], self._file.release
        if entry is None:
            oldest, newest = map(versions.show, (versions.OLDEST, versions.NEWEST))
            message = f"No JAX from {oldest} to {newest} has {name}. {_wording.NOT_RESTORED}"
            return finding_at(node, Confidence.LIKELY, message)
        is_too_new = entry.added > release
        message = f"{name} needs JAX {versions.show(entry.added)} or later." if is_too_new else ""
        return finding_at(node, Confidence.CERTAIN, message or _wording.removal(entry, release))

    def _use(self, node: ast.expr, name: str) -> Finding:
        file, finding, entry = self._file, self._finding(node, name), releases.entries(name)[-1]
        # A variable that also stands for NumPy, or for another module, has no one spelling.
        if entry is None or (not isinstance(node, ast.Call) and len(self._project.origins(node)) != 1):
            return finding
        self._uses[node] = Removed(finding, entry)
        subclass, holder = getattr(releases.record(entry), "subclass", None), syntax.parent(node)
        if subclass and (test := classes.instance_test(node)):
            self._tests.setdefault(test, {})[node] = subclass
            finding.make_fix = functools.partial(self._fix_test, test)
        elif name.endswith(".config.FLAGS") and isinstance(holder, ast.Attribute):
            finding.make_fix = functools.partial(self._fix_flag, holder)
        elif name.startswith("jax.config.") and catalogue.option(name.rpartition(".")[2]):
            finding.make_fix = functools.partial(options.fix_reading, file, node, name.rpartition(".")[2])
        else:
            finding.make_fix = functools.partial(names.respell, node, entry, file.context, file.evaluator)
        return finding

    def _fix_flag(self, flag: ast.Attribute) -> Fix | None:
        """`FLAGS.name`, read or assigned."""
        file, holder, option = self._file, syntax.parent(flag), catalogue.option(flag.attr)
        if option is None or not option.exists_in(file.release):
            return options.fix_reading(file, flag, flag.attr)
        if isinstance(holder, ast.Assign) and holder.targets == [flag]:
            found = rewriting.match(flag, "")._replace(node=holder, parts={"value": holder.value})
            rewrite = Rewrite(f'jax.config.update("{flag.attr}", {{value}})')
        else:
            found, rewrite = rewriting.match(flag, ""), Rewrite(f'jax.config.values["{flag.attr}"]', False)
        is_possible = isinstance(flag.ctx, ast.Load) or found.node is holder
        return rewriting.apply(found, [rewrite], file.context, file.evaluator) if is_possible else None

    def _listed(self, probe: Probe, name: str) -> Finding:
        """For `getattr(module, name)` in a loop over literal names."""
        context, finding, variable = (
            self._file.context,
            self._finding(probe.literal, name),
            probe.call.args[1],
        )

        def rename() -> Fix | None:
            entry = releases.entries(name)[-1]
            module, _, today = ((entry and names.new_name(entry, context)) or "").rpartition(".")
            bindings = self._project.variables.bindings(variable) if isinstance(variable, ast.Name) else []
            # Where the loop uses the text for something else too, such as a key, it must stay.
            is_only_use = [self._project.variables.reads(each) for each in bindings] == [[variable]]
            if not (
                entry and is_only_use and names.is_exact(entry, context) and name.startswith(f"{module}.")
            ):
                return None
            draft = Draft(context, probe.literal, is_safe=False)
            if syntax.text_of(probe.literal) == probe.attribute and name == f"{module}.{probe.attribute}":
                draft.replace(probe.literal, draft.text(probe.literal).replace(probe.attribute, today))
            return draft.finish()

        finding.make_fix = rename
        return finding

    def _import(self, alias: ast.alias, name: str) -> Iterator[Finding]:
        statement, release = syntax.parent(alias), self._file.release
        assert isinstance(statement, ast.stmt)
        module = (statement.module or "") if isinstance(statement, ast.ImportFrom) else name
        prefixes = [name.rsplit(".", cut)[0] for cut in range(name.count(".") + (not is_jax(name)))]
        missing = next((each for each in prefixes if _is_missing(each, release)), None)
        if missing is None and releases.is_importable(module, release):
            return
        if self._file.guards.protect_import(alias):
            return
        if missing is None:
            message = f"{module} is no longer a module; use `from jax import config`. {_wording.RESTORED}"
            finding = finding_at(statement, Confidence.CERTAIN, message)
        else:
            finding = self._finding(statement, missing)
        if entry := releases.entries(missing or module)[-1]:
            self._imports.setdefault(statement, {})[alias] = Removed(finding, entry)
            finding.make_fix = functools.partial(self._fix_import, statement, finding)
        yield finding

    def _fix_import(self, statement: ast.stmt, finding: Finding) -> Fix | None:
        if removed := self._imports.pop(statement, None):  # all the statement's findings are fixed at once
            imports.mend(statement, removed, self._uses, self._file.context)
        return finding.fix


@functools.cache
def _is_missing(name: str, release: Version) -> bool:
    entry: Entry | None = releases.entries(name)[-1]
    return releases.is_older_than_history(name) if entry is None else not entry.exists_in(release)
