"""Abstract values. A value is the set of things that an expression may be, each one an atom."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jaxcompat.lint.analysis.sites import Site


class Kind(Enum):
    UNKNOWN = auto()
    JAX = auto()  # an array; with data TREE, an array or any pytree of them
    NUMPY = auto()  # data is FLOAT64 where that is known
    CONTAINER = auto()  # data is a Container
    CONSTANT = auto()  # data is the literal, or None for any scalar or text
    NAME = auto()  # something imported from outside the project; data is its dotted name
    HOST = auto()  # an object of a host library; data is the library
    PICKLED = auto()  # data is the value that was pickled
    VERSION = auto()  # anything that tells JAX versions apart
    MODULE = auto()  # data is (its path less the suffix, a name imported from it or "")
    DEFERRED = auto()  # a function or class of a module that has not been run; data is as for MODULE
    RECORD_TYPE = auto()  # a namedtuple class; data is its field names
    CLASS = auto()
    INSTANCE = auto()  # data is the Class
    FUNCTION = auto()  # data is (Function, arguments already bound, keywords already bound)
    TRANSFORM = auto()  # data is a Transform

    __hash__ = object.__hash__  # Enum's own is written in Python, and atoms are hashed all the time


TREE, FLOAT64 = "tree", "float64"
_MAX_ATOMS, _MAX_DEPTH, _MAX_ITEMS = 12, 4, 32


class Mark(NamedTuple):
    """Says that a value comes from a copy or a view, and was NumPy under old JAX."""

    site: Site
    # Whether the source was a JAX array: True for certain, False for likely, None if nothing is known.
    sure: bool | None
    # Made from the copy by arithmetic or the like, so that writing to it leaves the copy alone.
    fresh: bool = False
    # A part of what was copied, not the copy itself.
    nested: bool = False


class Atom(NamedTuple):
    kind: Kind
    data: Any = None
    sure: bool = True
    mark: Mark | None = None


Value = frozenset[Atom]


class Container(NamedTuple):
    flavor: str  # "dict", "list", "tuple", "set", "record", "queue" or "future"
    element: Value
    # The values by key or position, where a literal gave them.
    items: tuple[tuple[Any, Value], ...] = ()
    depth: int = 1


class Transform(NamedTuple):
    name: str
    function: Value
    donates: bool = False
    has_aux: bool = False
    has_argnums: bool = False


def one(kind: Kind, data: Any = None, sure: bool = True) -> Value:
    return frozenset((tuple.__new__(Atom, (kind, data, sure, None)),))  # twice as fast as Atom(...)


NOTHING: Value = frozenset()
UNKNOWN, ARRAY, NUMPY, SCALAR, VERSION = map(
    one, (Kind.UNKNOWN, Kind.JAX, Kind.NUMPY, Kind.CONSTANT, Kind.VERSION)
)
ARRAY_TREE = one(Kind.JAX, TREE, sure=False)


def join(values: Iterable[Value]) -> Value:
    result = NOTHING.union(*values)
    if len(result) <= _MAX_ATOMS:
        return result
    # Forget detail, so that loops and long functions stay cheap.
    rest = {atom for atom in result if atom.kind not in (Kind.CONTAINER, Kind.CONSTANT)}
    if any(atom.kind is Kind.CONSTANT for atom in result):
        rest |= SCALAR
    boxes = [atom.data for atom in result if atom.kind is Kind.CONTAINER]
    for flavor in {box.flavor for box in boxes}:
        rest |= container(flavor, join(box.element for box in boxes if box.flavor == flavor))
    if len(rest) > 8 * _MAX_ATOMS:
        return (
            frozenset(atom._replace(mark=None) for atom in rest if atom.kind in (Kind.JAX, Kind.NUMPY))
            | UNKNOWN
        )
    return frozenset(rest)


def container(flavor: str, element: Value, items: Iterable[tuple[Any, Value]] = ()) -> Value:
    depth = 1 + max((atom.data.depth for atom in element if atom.kind is Kind.CONTAINER), default=0)
    if depth > _MAX_DEPTH:
        return one(Kind.CONTAINER, Container(flavor, UNKNOWN))
    known = tuple(items)
    return one(Kind.CONTAINER, Container(flavor, element, known if len(known) <= _MAX_ITEMS else (), depth))


def literal(flavor: str, items: Iterable[tuple[Any, Value]]) -> Value:
    known = list(items)
    return container(flavor, join(value for _, value in known), known)


def record(fields: Iterable[str], positional: list[Value], named: dict[str, Value]) -> Value:
    """A tuple whose items are also known by name."""
    by_name = {**dict(zip(fields, positional)), **named}
    by_position = [(position, by_name[name]) for position, name in enumerate(fields) if name in by_name]
    return literal("record", [*by_position, *by_name.items()])


def pair(*values: Value) -> Value:
    return literal("tuple", enumerate(values))


def constant(value: Value) -> Any:
    """The literal, if the value is exactly one."""
    return (
        next((atom.data for atom in value if atom.kind is Kind.CONSTANT), None) if len(value) == 1 else None
    )


def has(value: Value, kind: Kind) -> bool:
    for atom in value:  # noqa: SIM110  (the analysis's hottest loop, and any() takes three times as long)
        if atom.kind is kind:
            return True
    return False


def names(value: Value) -> list[str]:
    """The outside names in a value, or in a tuple of them as `isinstance` takes."""
    return [atom.data for atom in leaves(value) if atom.kind is Kind.NAME]


def leaves(value: Value) -> Value:
    """The atoms of a value and of everything in its containers."""
    if not has(value, Kind.CONTAINER):
        return value
    return NOTHING.union(
        *(leaves(atom.data.element) if atom.kind is Kind.CONTAINER else (atom,) for atom in value)
    )


def map_leaves(value: Value, change: Any) -> Value:
    """`change` takes a value without containers."""
    plain = frozenset(atom for atom in value if atom.kind is not Kind.CONTAINER)
    parts = [change(plain)] if plain else []
    for box in (atom.data for atom in value - plain):
        if box.items:
            parts.append(literal(box.flavor, [(key, map_leaves(item, change)) for key, item in box.items]))
        else:
            parts.append(container(box.flavor, map_leaves(box.element, change)))
    return join(parts)


def derived(atom: Atom, fresh: bool) -> Atom:
    """A view of an array, or with `fresh` a new array computed from it."""
    mark = atom.mark
    if mark is not None and fresh:
        mark = None if mark.site.is_view else mark._replace(fresh=True)
    return Atom(atom.kind, atom.data, atom.sure, mark)


def item(value: Value, key: Any = None, iterating: bool = False) -> Value:
    """What indexing by the literal `key` gives, or iterating."""
    parts = []
    for atom in value:
        if atom.kind is Kind.CONTAINER:
            box = atom.data
            if iterating and box.flavor == "dict":
                parts.append(SCALAR)
                continue
            position = key + len(box.items) if type(key) is int and key < 0 and box.flavor != "dict" else key
            known = next((found for name, found in box.items if name == position), None)
            parts.append(box.element if key is None or known is None else known)
        elif atom.kind in (Kind.JAX, Kind.NUMPY, Kind.UNKNOWN, Kind.HOST, Kind.VERSION):
            parts.append(frozenset((atom,)))
        else:
            parts.append(SCALAR if atom.kind is Kind.CONSTANT else UNKNOWN)
    return join(parts)
