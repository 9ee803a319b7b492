"""Variables, and the state of one running function."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from jaxcompat.lint.analysis import sites, values
from jaxcompat.lint.analysis.values import Value

if TYPE_CHECKING:
    from jaxcompat.lint.analysis.program import Function, Module


class Scope:
    """Also holds dotted names such as `self.weights`, from their assignment on."""

    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        self.variables: dict[str, Value] = {}
        self._journal: list[tuple[str, Value | None]] = []

    def get(self, name: str) -> Value | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.parent
        return None

    def owner(self, name: str) -> Scope:
        scope: Scope | None = self
        while scope is not None and name not in scope.variables:
            scope = scope.parent
        return scope or self

    def set(self, name: str, value: Value | None) -> None:
        self._journal.append((name, self.variables.get(name)))
        self._put(name, value)

    def _put(self, name: str, value: Value | None) -> None:
        if value is None:
            self.variables.pop(name, None)
        else:
            self.variables[name] = value

    def branch(self, paths: Iterable[Callable[[], Any]]) -> bool:
        """Runs each path from the same state and merges those that end. A path returns True if it leaves.

        Only changes are recorded and merged, so the cost does not grow with the number of variables.
        """
        outcomes = []
        for path in paths:
            start = len(self._journal)
            leaves = path() is True
            changes = {name: self.variables.get(name) for name, _ in self._journal[start:]}
            while len(self._journal) > start:
                self._put(*self._journal.pop())
            if not leaves:
                outcomes.append(changes)
        for name in {name for changes in outcomes for name in changes}:
            found = [changes.get(name, self.variables.get(name)) for changes in outcomes]
            known = [value for value in found if value is not None]
            # An attribute that only some paths set is again what its class says.
            self.set(name, values.join(known) if known and ("." not in name or None not in found) else None)
        return not outcomes


class Budget:
    """How many more lines of code one run may read only to learn what calls return."""

    def __init__(self) -> None:
        self.lines = 80


class Frame:
    def __init__(
        self, module: Module, scope: Scope, function: Function | None = None, depth: int = 0
    ) -> None:
        self.module, self.scope, self.function, self.depth = module, scope, function, depth
        self.returns: list[Value] = []
        self.yields: list[Value] = []
        # Inside jit and its like, where a copy stays on device on every JAX.
        self.traced = False
        # Behind a version check, where old names are intended.
        self.guarded = False
        self.loops = 0
        self.has_closures = False
        self.budget = Budget()
        # The expression whose result the current statement drops.
        self.discarded: Any = None
        # For a variable that holds an object which something else holds too: that other name, or "".
        self.aliases: dict[str, str] = {}
        # Variables taken from an array without a slice. They are often scalars, which `+=` only rebinds.
        self.elements: set[str] = set()
        self.outer_names: set[str] = set()
        # The dotted names in the scope, by their first part.
        self.dotted: dict[str, set[str]] = {}
        # Attributes assigned here: (class, attribute) by dotted name.
        self.assigned: dict[str, tuple[Any, str]] = {}

    def set_variable(self, name: str, value: Value) -> None:
        self.scope.set(name, value)
        if "." in name:
            self.dotted.setdefault(name.partition(".")[0], set()).add(name)

    def use(self, value: Value, effect: sites.Effect, what: str, node: Any) -> None:
        sites.use(value, effect, what, self.module, node)

    def site(self, kind: str, node: Any, callee: str = "") -> sites.Site:
        site = self.module.sites.get(node)
        if site is None:
            site = self.module.sites[node] = sites.Site(kind, self.module, node, callee)
        site.in_trace &= self.traced
        return site

    def publish_attributes(self) -> None:
        """Classes learn an attribute's value as it stands when a function leaves, not on the way."""
        for dotted, (owner, attribute) in self.assigned.items():
            if dotted in self.scope.variables:
                owner.add_field(attribute, self.scope.variables[dotted])
