"""The names that source code cannot run without, and the JAX releases that have them all."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress

from jaxcompat._dating.evidence import Evidence
from jaxcompat._history import catalogue, versions

# Words in a condition, or in a handler's exceptions, which show that the code is ready for several releases.
_ASKS = re.compile(r"version|hasattr|getattr|find_spec|\bdir\b|TYPE_CHECKING|jax_|_jax", re.IGNORECASE)
_HANDLES = re.compile(r"ImportError|ModuleNotFoundError|AttributeError|\b(Base)?Exception\b")


def parse(source: str | bytes) -> ast.Module:
    """Source that Python cannot parse needs nothing. Python reports it, if it is ever imported."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)
    return ast.Module([], [])


def imported(tree: ast.Module) -> Iterator[tuple[str, int]]:
    """Each dotted name that is imported, with the number of leading dots of a relative import."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((f"{node.module or ''}.{alias.name}".lstrip("."), node.level) for alias in node.names)


def needed(trees: Iterable[ast.Module]) -> set[str]:
    """The dotted names that these modules use without a guard, with each of their prefixes."""
    used: set[str] = set()
    optional: set[str] = set()
    for tree in trees:
        reader = _Reader()
        with suppress(RecursionError):
            reader.block(tree.body, False)
        used.update(reader.names(reader.used))
        optional.update(reader.names(reader.asked_for))
    return {prefix for name in used if optional.isdisjoint(_prefixes(name)) for prefix in _prefixes(name)}


def _prefixes(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def limits(names: Iterable[str]) -> list[list[str]]:
    """The name that came last and the name that went first, each with that release, or empty strings."""
    # The catalogue reads Python source, which shows late what `jax.lib` took from compiled code.
    telling = sorted(name for name in names if name.startswith("jax.") and not name.startswith("jax.lib."))
    entries = [entry for entry in map(catalogue.lookup, telling) if entry]
    added = [(entry.added, entry.name) for entry in entries if "._" not in entry.name]
    removed = [(entry.removed, entry.name) for entry in entries if entry.removed]
    found = (max(added, default=((), "")), min(removed, default=((), "")))
    return [[versions.show(release), name] for release, name in found]


def evidence(found: list[list[str]]) -> Iterator[Evidence]:
    """What the result of `limits` says. Names that no one release had give only a lower bound."""
    (added, newcomer), (removed, departed) = found
    if added:
        yield Evidence(f"it uses {newcomer}, which came in JAX {added}", versions.of(added))
    if removed and versions.of(removed) > versions.of(added):
        last = versions.before(versions.of(removed))
        yield Evidence(f"it uses {departed}, which JAX {removed} removed", newest=last)


class _Reader:
    """Collects chains such as ("jnp", "linalg", "norm"). It ignores scopes, to be quick."""

    def __init__(self) -> None:
        self.used: list[tuple[str, ...]] = []
        # Names that the code tests for, or assigns itself.
        self.asked_for: list[tuple[str, ...]] = []
        # What each variable stands for. None if it is also bound in another way, or under a guard.
        self._aliases: dict[str, str | None] = {}
        self._reads_annotations = True

    def names(self, chains: list[tuple[str, ...]]) -> Iterator[str]:
        for first, *rest in chains:
            if origin := self._aliases.get(first) if first else rest.pop(0):
                yield ".".join([origin, *rest])

    def block(self, statements: list[ast.stmt], guarded: bool) -> None:
        for statement in statements:
            self._visit(statement, guarded)
            # After `if new_jax: return ...`, the rest is the other branch.
            if isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return):
                guarded = guarded or _is_guard(statement.test)

    def _bind(self, variable: str, origin: str | None) -> None:
        self._aliases[variable] = origin if self._aliases.get(variable, origin) == origin else None

    def _import(self, variable: str, origin: str, name: str, guarded: bool) -> None:
        # `try: import jax` makes JAX optional, and not the names that are then taken from it.
        is_certain = not guarded or origin in ("jax", "jax.numpy", "numpy")
        self._bind(variable, origin if is_certain else None)
        self.used += [] if guarded else [("", name)]

    def _visit(self, node: ast.AST, guarded: bool) -> None:
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                self._bind(node.id, None)
        elif isinstance(node, ast.Attribute) and (chain := _chain(node)):
            if not isinstance(node.ctx, ast.Load):
                self.asked_for.append(chain)
            elif not guarded:
                self.used.append(chain)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                origin = alias.name if alias.asname else alias.name.partition(".")[0]
                self._import(alias.asname or origin, origin, alias.name, guarded)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                name = f"{'.' * node.level}{node.module or ''}.{alias.name}"
                self._reads_annotations &= name != "__future__.annotations"
                self._import(alias.asname or alias.name, name, name, guarded)
        elif isinstance(node, ast.Assign) and getattr(node.value, "value", ...) is None:
            pass  # `jax = None` after a failed import leaves the name its meaning
        elif not isinstance(node, ast.Constant):
            self._visit_parts(node, guarded or _guards_its_parts(node))

    def _visit_parts(self, node: ast.AST, guarded: bool) -> None:
        if isinstance(node, ast.arg):
            self._bind(node.arg, None)
        elif isinstance(node, ast.Call) and _chain(node.func) in (("hasattr",), ("getattr",)):
            owner, name, *_ = (*node.args, None, None)
            if isinstance(name, ast.Constant) and (chain := _chain(owner)):
                self.asked_for.append((*chain, str(name.value)))
        for field, value in ast.iter_fields(node):
            if field in ("annotation", "returns") and not self._reads_annotations:
                continue
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                self.block(value, guarded)
            else:
                for part in value if isinstance(value, list) else [value]:
                    if isinstance(part, ast.AST):
                        self._visit(part, guarded)


def _chain(node: ast.AST | None) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute):
        owner = _chain(node.value)
        return (*owner, node.attr) if owner else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def _words(node: ast.AST) -> str:
    return " ".join(getattr(part, "id", "") or getattr(part, "attr", "") for part in ast.walk(node))


def _is_guard(test: ast.expr) -> bool:
    """Whether a condition asks about JAX, or is a constant such as HAS_TREE that was probably set so."""
    flag = test.operand if isinstance(test, ast.UnaryOp) else test
    return bool(_ASKS.search(_words(test))) or "".join(_chain(flag)[-1:]).isupper()


def _guards_its_parts(node: ast.AST) -> bool:
    if isinstance(node, (ast.If, ast.IfExp)):
        return _is_guard(node.test)
    if isinstance(node, ast.BoolOp):
        return _is_guard(node.values[0])
    if isinstance(node, ast.With):
        return any(_HANDLES.search(_words(item)) for item in node.items)
    return isinstance(node, ast.Try) and any(
        (handler.type is None or _HANDLES.search(_words(handler.type)))
        # A handler that ends by raising or exiting has no other way to go on.
        and not _gives_up(handler.body[-1])
        for handler in node.handlers
    )


def _gives_up(statement: ast.stmt) -> bool:
    call = getattr(statement, "value", None)
    return isinstance(statement, ast.Raise) or (isinstance(call, ast.Call) and "exit" in _chain(call.func))
