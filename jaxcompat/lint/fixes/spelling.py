"""How a dotted name can be written at one place, with an import that holds there or with a new one."""

from __future__ import annotations

import ast
import itertools

from jaxcompat._history.versions import Version
from jaxcompat.lint.facts import conditions, releases, syntax, vocabulary
from jaxcompat.lint.facts.project import Project, full_name, is_jax
from jaxcompat.lint.sources.source import Placed

_USUAL_NAMES = {"numpy": ("np", "numpy", "onp"), "jax.numpy": ("jnp",)}
# The modules that `import jax` alone makes usable, on every JAX that has them.
_IMPORTED_WITH_JAX = frozenset(
    f"jax.{name}"
    for name in (
        *("numpy", "numpy.linalg", "numpy.fft", "lax", "lax.linalg", "nn", "nn.initializers", "random"),
        *("tree", "tree_util", "core", "sharding", "dtypes", "errors", "profiler", "debug", "stages"),
        *("ops", "image", "custom_batching", "experimental"),
        *(f"interpreters.{each}" for each in ("xla", "pxla", "ad", "batching", "partial_eval", "mlir")),
    )
)


def spell(
    project: Project, release: Version, dotted: str, is_module: bool, place: Placed
) -> tuple[str, str | None]:
    """The text for a name, and the import statement that it needs, if any."""
    package, _, member = dotted.partition(".")
    if package == "builtins" and syntax.scope_of(place).owner(member.partition(".")[0]) is None:
        return member, None
    module = dotted if is_module else _module_of(dotted)
    comes_with_jax = module == "jax" or module in _IMPORTED_WITH_JAX
    is_imported = comes_with_jax or any(
        f"{full_name(alias)}.".startswith(f"{module}.")
        and _holds(alias, place)
        and releases.has(full_name(alias), release)
        for alias in syntax.module_of(place).imports
    )
    usable = _usable_imports(project, release, place)
    for cut in range(dotted.count(".") + 1):
        prefix = dotted.rsplit(".", cut)[0]
        if prefix in usable and (is_imported or len(prefix) >= len(module)):
            return usable[prefix] + dotted[len(prefix) :], None
    top = dotted.partition(".")[0]
    if module not in _USUAL_NAMES and (usable.get(top) == top or _is_free(project, top, top, place)):
        return dotted, f"import {top if comes_with_jax else module}"
    spares = (module.replace(".", "_") + "_" * count for count in itertools.count(1))
    choices = itertools.chain(_USUAL_NAMES.get(module, ()), spares)
    name = next(choice for choice in choices if _is_free(project, choice, module, place))
    statement = f"import {module}" if name == module else f"import {module} as {name}"
    return name + dotted[len(module) :], statement


def imports_jax_at_top(place: Placed) -> bool:
    return any(
        full_name(alias).partition(".")[0] in vocabulary.BUILT_ON_JAX
        and isinstance(syntax.parent(syntax.parent(alias)), ast.Module)
        and _holds(alias, place)
        for alias in syntax.module_of(place).imports
    )


def _module_of(dotted: str) -> str:
    if dotted.startswith("jaxlib."):  # what lies deeper is compiled, and reached by attribute
        return ".".join(dotted.split(".")[:2])
    if dotted.startswith("numpy."):  # its submodules come with it
        return "numpy"
    owner = dotted.rpartition(".")[0] or dotted
    entry = releases.entries(owner)[-1] if is_jax(owner) else None
    return _module_of(owner) if entry and not entry.is_module else owner


def _holds(alias: ast.AST, place: Placed) -> bool:
    return conditions.has_run_before(syntax.statement_of(alias), place)


def _usable_imports(project: Project, release: Version, place: Placed) -> dict[str, str]:
    """Each outside name that a variable surely stands for at a place, and that variable."""
    found = {}
    for name in sorted(syntax.module_of(place).aliases, reverse=True):
        owner = syntax.scope_of(place).owner(name)
        bindings = owner.bindings[name] if owner else []
        origins = {origin for each in bindings for origin in project.origins(each)}
        is_ready = all(isinstance(each, ast.alias) for each in bindings) and any(
            _holds(each, place) for each in bindings
        )
        origin = origins.pop() if is_ready and len(origins) == 1 else None
        # One of the project's own aliases, such as PRNGKey for jax.Array, means something else to a reader.
        is_plain = is_ready and all(_names_its_origin(each, origin) for each in bindings)
        if isinstance(origin, str) and is_plain and releases.has(origin, release):
            found[origin] = name
    return found


def _names_its_origin(alias: ast.AST, origin: object) -> bool:
    imported = getattr(alias, "name", "")
    return (
        imported.partition(".")[0] == origin
        or f".{origin}".endswith(f".{imported}")
        or origin in _USUAL_NAMES
    )


def _is_free(project: Project, name: str, module: str, place: Placed) -> bool:
    """Whether a new import at the top may take a name."""
    home, owner = syntax.module_of(place), syntax.scope_of(place).owner(name)
    if owner is None:  # it may come from a star import
        return not any(syntax.scope_of(read).owner(name) is None for read in home.reads.get(name, ()))
    return owner is home.scope and all(project.origins(each) == [module] for each in owner.bindings[name])
