"""The evidence gathered about each call that copies or views an array."""

from __future__ import annotations

import ast
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxcompat.lint.analysis import values
from jaxcompat.lint.analysis.values import Atom, Kind, Mark, Value

if TYPE_CHECKING:
    from jaxcompat.lint.analysis.program import Function, Module

METHOD, FUNCTION, PICKLE, VIEW, TENSOR = "method", "function", "pickle", "view", "tensor"
COPIED_AGAIN = "is at once copied again, as one did to get a writable array"
TYPE_TEST = "is tested for being NumPy"


class Effect(IntEnum):
    """What a use says about a copy, weakest first."""

    HINT = 1  # it may want NumPy
    ESCAPE = 2  # it leaves for code that cannot be seen
    HOST = 3  # it is meant for the host, though a JAX array may get by
    BREAKS = 4  # a JAX array raises or gives another result
    WRITE = 5  # it is changed in place
    TORCH = 6  # torch shares its memory


class Use(NamedTuple):
    effect: Effect
    mark: Mark
    what: str
    module: Module
    node: Any
    # For a return: the function, which makes it an escape only if nobody is seen to call it.
    function: Function | None = None


class Site:
    def __init__(self, kind: str, module: Module, node: ast.Call, callee: str = "") -> None:
        self.kind, self.module, self.node, self.callee = kind, module, node, callee
        self.is_view = kind in (VIEW, TENSOR)
        # Only `.copy()` is ever reported without knowing that its source is a JAX array.
        self._follows_unknowns = kind == METHOD or bool(module.events) or not module.project.follows_calls
        # Every kind of source that the call was seen with.
        self.sources: set[tuple[Kind, bool]] = set()
        self.uses: dict[tuple[Any, ...], Use] = {}
        self.of_tree = self.of_instance = self.leaves_function = False
        # Whether it was only ever seen under jit and its like.
        self.in_trace = True
        self.on_device = self.donated = self.used_as_container = False

    def mark(self, source: Value, nested: bool = False) -> Value:
        """`source` with this site's mark on whatever is, or may be, a JAX array."""
        atoms: list[Atom] = []
        others = any(atom.kind is not Kind.JAX and atom != _NONE for atom in source)
        for atom in source:
            if atom.kind is Kind.CONTAINER and self.kind != METHOD and self.callee != "copy.copy":
                self.of_tree = True
                atoms += values.map_leaves(frozenset((atom,)), lambda leaf: self.mark(leaf, nested=True))
                continue
            if atom != _NONE:
                self.sources.add((atom.kind, atom.sure and not others))
            if atom.kind is Kind.JAX or (atom.kind is Kind.UNKNOWN and self._follows_unknowns):
                sure = atom.sure and not others if atom.kind is Kind.JAX else None
                self.of_tree |= atom.data == values.TREE and self.kind != METHOD
                kind = Kind.NUMPY if self.is_view else atom.kind
                # A view of a copy, or a second copy of it, is mended at the first.
                if atom.mark is not None and self.is_view and not atom.mark.site.is_view:
                    atoms.append(Atom(kind, None, atom.sure, atom.mark))
                    continue
                atom = Atom(kind, atom.data, atom.sure, Mark(self, sure, nested=nested))
            elif atom.kind is Kind.INSTANCE and self.kind != METHOD and self.callee != "copy.copy":
                self.of_instance = True
                atom = atom._replace(mark=Mark(self, True, nested=True))
            elif atom.kind is Kind.NUMPY and not self.is_view:
                atom = values.derived(atom, fresh=True)
            atoms.append(atom)
        return frozenset(atoms)


_NONE = Atom(Kind.CONSTANT, "None")
NONE: Value = frozenset((_NONE,))


def marks(value: Value) -> list[Mark]:
    return [atom.mark for atom in value if atom.mark is not None and atom.kind is not Kind.INSTANCE]


def use(
    value: Value, effect: Effect, what: str, module: Module, node: Any, function: Function | None = None
) -> None:
    for atom in value:
        mark = atom.mark
        # Once converted it is NumPy again, and only being read-only can hurt.
        if mark is None or atom.kind is Kind.INSTANCE or (atom.kind is Kind.NUMPY and effect < Effect.WRITE):
            continue
        mark.site.uses[effect, mark, id(node)] = Use(effect, mark, what, module, node, function)


def let_out(value: Value) -> bool:
    """Notes that a value is returned. Returns whether it holds a copy."""
    found = [atom.mark for atom in values.leaves(value) if atom.mark is not None]
    for mark in found:
        mark.site.leaves_function = True
    return bool(found)


def use_on_device(value: Value, donated: bool = False) -> None:
    for mark in marks(values.leaves(value)):
        mark.site.on_device = True
        mark.site.donated |= donated


def use_as_container(value: Value) -> None:
    for mark in marks(value):
        mark.site.used_as_container = True
