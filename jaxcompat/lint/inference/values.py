"""Abstract values. A `Value` is a tuple of alternatives, and each alternative is an `Atom`."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Union

from jaxcompat.lint.facts.project import OwnModule
from jaxcompat.lint.facts.syntax import Scope

_MAX_ATOMS, _MAX_DEPTH, _MAX_ITEMS = 24, 4, 32


class Kind(IntEnum):
    UNKNOWN = auto()  # anything at all
    NUMPY = auto()
    JAX = auto()
    TREE = auto()  # a JAX array, or any pytree of them


class Certainty(IntEnum):
    """How well the code shows an array's kind."""

    ONE_BACKEND = auto()  # it is so under one of several backends, or on one side of a test
    PRESUMED = auto()  # by an annotation, or through code that cannot be seen
    CALLED_WITH = auto()  # by the calls in the checked code, though there may be others
    PROVEN = auto()


class Relation(IntEnum):
    """How an array stands to the copy that it came from."""

    SAME = auto()  # the copy, or a view of it
    ITEM = auto()  # a row or a single element
    COMPUTED = auto()  # a new array, so that writing to it leaves the copy alone


@dataclass(frozen=True)
class Mark:
    """Says that a value comes from a copy or a host view."""

    # The call, or the name of the function where that is handed to a tree map.
    site: ast.expr
    is_view: bool = False
    relation: Relation = Relation.SAME
    # Whether it is a leaf of what was copied, and not the whole.
    is_leaf: bool = False


@dataclass(frozen=True)
class Array:
    kind: Kind
    certainty: Certainty = Certainty.PROVEN
    mark: Mark | None = None
    is_float64: bool = False

    @property
    def is_jax(self) -> bool:
        return self.kind in (Kind.JAX, Kind.TREE)


@dataclass(frozen=True)
class Container:
    # "dict", "list", "tuple", "set" or "record"; "tree" for any nesting; "pickle" for bytes.
    flavor: str
    # Every value in it.
    element: Value
    # The values by key, position or field, where the code gave them.
    items: tuple[tuple[object, Value], ...] = ()
    depth: int = 1


@dataclass(frozen=True)
class Constant:
    # Ellipsis stands for any number or text.
    literal: object = ...


@dataclass(frozen=True)
class Outside:
    """Something from outside the project. "()" in its name stands for the result of a call."""

    name: str


# Arguments are worked out only if something asks for them.
Lazy = Callable[[], "Value"]


@dataclass(eq=False)
class Arguments:
    # The expression that causes the call.
    node: ast.expr
    positional: list[Lazy] = field(default_factory=list)
    keywords: dict[str, Lazy] = field(default_factory=dict)
    # What a parameter gets if it is not listed: None for its default, else a value, as after *args.
    rest: Value | None = None

    def get(self, position: int, name: str = "") -> Value:
        """Empty if the argument was not given."""
        if position < len(self.positional):
            return self.positional[position]()
        return self.keywords[name]() if name in self.keywords else self.rest or ()

    def keyword(self, name: str) -> Value:
        return self.keywords[name]() if name in self.keywords else ()


@dataclass(eq=False)
class Frame:
    """One call of a function. Code outside any frame is worked out for all of its callers at once."""

    function: Scope
    parameters: dict[str, Lazy]
    # The frame that the function was defined in.
    enclosing: Frame | None
    depth: int


@dataclass(frozen=True)
class Function:
    scope: Scope
    enclosing: Frame | None = None
    receiver: Instance | Class | None = None


@dataclass(frozen=True)
class Wrapped:
    """A function under a transformation such as "jit", under "partial", or under an "unknown" decorator."""

    wrapper: str
    function: Value
    options: Arguments


@dataclass(frozen=True)
class Class:
    scope: Scope


@dataclass(frozen=True)
class Instance:
    scope: Scope
    # Those of its constructor, where the code shows them.
    arguments: Arguments | None = None
    mark: Mark | None = None


Atom = Union[Array, Container, Constant, Outside, OwnModule, Function, Wrapped, Class, Instance]
Value = tuple[Atom, ...]

UNKNOWN: Value = (Array(Kind.UNKNOWN),)
JAX: Value = (Array(Kind.JAX),)
NUMPY: Value = (Array(Kind.NUMPY),)
TREE: Value = (Array(Kind.TREE, Certainty.PRESUMED),)
SCALAR: Value = (Constant(),)


def join(values: Iterable[Value]) -> Value:
    atoms = [atom for value in values for atom in value]
    if len(atoms) < 2:
        return tuple(atoms)
    distinct = tuple(dict.fromkeys(atoms))
    if len(distinct) <= _MAX_ATOMS:
        return distinct
    # Forget detail, so that large tables stay cheap.
    boxes = [atom for atom in distinct if isinstance(atom, Container)]
    merged = [
        container(flavor, join(box.element for box in boxes if box.flavor == flavor))[0]
        for flavor in dict.fromkeys(box.flavor for box in boxes)
    ]
    rest = [atom for atom in distinct if not isinstance(atom, (Container, Constant))]
    return (*merged, *rest[:_MAX_ATOMS], *(UNKNOWN if rest[_MAX_ATOMS:] else SCALAR))


def join_alternatives(values: Iterable[Value]) -> Value:
    """Joins what different backends give. If some give JAX and others NumPy, neither is to be relied on."""
    joined = join(values)
    kinds = {array.kind for array in arrays(leaves(joined))}
    return capped(joined, Certainty.ONE_BACKEND) if Kind.NUMPY in kinds and len(kinds) > 1 else joined


def container(flavor: str, element: Value, items: Iterable[tuple[object, Value]] = ()) -> Value:
    depth = 1 + max((atom.depth for atom in element if isinstance(atom, Container)), default=0)
    if depth > _MAX_DEPTH:
        return (Container(flavor, UNKNOWN),)
    known = tuple(items)
    return (Container(flavor, element, known if len(known) <= _MAX_ITEMS else (), depth),)


def literal(flavor: str, items: Iterable[tuple[object, Value]]) -> Value:
    known = list(items)
    return container(flavor, join(value for _, value in known), known)


def tuple_of(*values: Value) -> Value:
    return literal("tuple", enumerate(values))


def constant(value: Value) -> object:
    """The literal that a value is, or Ellipsis if it is not exactly one."""
    return value[0].literal if len(value) == 1 and isinstance(value[0], Constant) else ...


def arrays(value: Value) -> list[Array]:
    return [atom for atom in value if isinstance(atom, Array)]


def is_known_array(atom: Atom) -> bool:
    return isinstance(atom, Array) and atom.kind in (Kind.JAX, Kind.NUMPY)


def outside_names(value: Value) -> list[str]:
    """The outside names in a value, or in a tuple of them as `isinstance` takes."""
    return [atom.name for atom in leaves(value) if isinstance(atom, Outside)]


def leaves(value: Value) -> Value:
    """The atoms of a value, with each container replaced by what it holds."""
    if not any(isinstance(atom, Container) for atom in value):
        return value
    return join(leaves(atom.element) if isinstance(atom, Container) else (atom,) for atom in value)


def map_leaves(value: Value, change: Callable[[Atom], Value]) -> Value:
    def mapped(atom: Atom) -> Value:
        if not isinstance(atom, Container):
            return change(atom)
        items = [(key, map_leaves(item, change)) for key, item in atom.items]
        return (
            literal(atom.flavor, items) if items else container(atom.flavor, map_leaves(atom.element, change))
        )

    return join(map(mapped, value))


def capped(value: Value, certainty: Certainty) -> Value:
    """The same value, with no array in it surer than `certainty`."""

    def is_surer(atom: Atom) -> bool:
        return isinstance(atom, Array) and atom.kind is not Kind.UNKNOWN and atom.certainty > certainty

    def cap(atom: Atom) -> Value:
        return (
            dataclasses.replace(atom, certainty=certainty)
            if isinstance(atom, Array) and is_surer(atom)
            else atom,
        )

    return map_leaves(value, cap) if any(map(is_surer, leaves(value))) else value


def on_device(value: Value) -> Value:
    """What a value becomes when it passes through a transformation: each leaf is a JAX array."""

    def convert(atom: Atom) -> Value:
        if isinstance(atom, Array):
            if atom.kind in (Kind.JAX, Kind.NUMPY):
                return (Array(Kind.JAX, max(atom.certainty, Certainty.PRESUMED)),)
            return TREE
        if isinstance(atom, Constant) and (atom.literal is ... or isinstance(atom.literal, (int, float))):
            return (Array(Kind.JAX, Certainty.PRESUMED),)
        return (atom,)

    return map_leaves(value, convert)


def derived(array: Array, relation: Relation) -> Array:
    """A part of an array, or a new array that is computed from it."""
    mark = array.mark
    if mark is None or mark.relation >= relation:
        return array
    is_own = mark.is_view and relation is Relation.COMPUTED  # NumPy's results are writable
    return dataclasses.replace(array, mark=None if is_own else dataclasses.replace(mark, relation=relation))


def item(value: Value, key: object = ..., relation: Relation = Relation.ITEM) -> Value:
    """What indexing gives. `key` is the literal index, if there is one."""

    def of(atom: Atom) -> Value:
        if isinstance(atom, Container):
            if atom.flavor == "tree":
                return (atom, *atom.element)
            is_from_end = isinstance(key, int) and key < 0 and atom.flavor in ("list", "tuple")
            wanted = key + len(atom.items) if isinstance(key, int) and is_from_end else key
            return next(
                (found for name, found in atom.items if name == wanted and key is not ...), atom.element
            )
        if isinstance(atom, Array) and isinstance(key, str):  # so it is a tree, and this is a part of it
            mark = atom.mark and dataclasses.replace(atom.mark, is_leaf=True)
            return UNKNOWN if atom.kind in (Kind.JAX, Kind.NUMPY) else (dataclasses.replace(atom, mark=mark),)
        if isinstance(atom, Array):
            return (derived(atom, relation),)
        return (atom,) if isinstance(atom, Outside) else SCALAR if isinstance(atom, Constant) else UNKNOWN

    return join(map(of, value))


def iterated(value: Value) -> Value:
    """What a loop over a value gets."""
    return join(
        SCALAR if isinstance(atom, Container) and atom.flavor == "dict" else item((atom,)) for atom in value
    )
