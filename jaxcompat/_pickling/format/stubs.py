"""What stands for a class, a function or an object that a load did not import or make."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from jaxcompat._base import paths
from jaxcompat._jax import trees
from jaxcompat._jax.trees import Step
from jaxcompat._pickling.format.labels import FieldValues

_serials = itertools.count()


class Name:
    """A class or function that a file names."""

    __slots__ = ("module", "name")

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __call__(self, *arguments: Any, **keywords: Any) -> object:
        raise _not_callable(self)

    def __repr__(self) -> str:
        return paths.printable(f"{self.module}.{self.name}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Name) and (self.module, self.name) == (other.module, other.name)

    def __hash__(self) -> int:
        return hash((self.module, self.name))

    def __lt__(self, other: object) -> bool:  # JAX sorts a dict's keys
        return repr(self) < repr(other)


class Stub:
    """An object that was not made, with all that pickle would have made it from. It is a pytree.

    Saved attributes and items are read as on the object itself: `stub.scale`, `stub["w"]`, `stub[0]`.
    Its own attributes start with `stub_`, so that they hide none of the saved ones.
    """

    __slots__ = (
        *("stub_class", "stub_args", "stub_keywords", "stub_items", "stub_entries", "stub_state"),
        *("stub_setter", "stub_ancestors", "stub_serial"),
    )

    def __init__(self, cls: Any, args: tuple[Any, ...], keywords: dict[str, Any] | None = None) -> None:
        # `keywords` is a dict if pickle would call `cls.__new__`, and None if it would call `cls`.
        self.stub_class, self.stub_args, self.stub_keywords = cls, args, keywords
        self.stub_items: list[Any] = []
        self.stub_entries: list[tuple[Any, Any]] = []
        self.stub_state: Any = None
        # The function that would take the state in place of `__setstate__`.
        self.stub_setter: Any = None
        # The values among its own that contain it, by id. They are no children of the pytree.
        self.stub_ancestors: dict[int, object] = {}
        self.stub_serial = next(_serials)

    @property
    def stub_name(self) -> str:
        """The full name of the class or function that would have made it."""
        cls = self.stub_args[0] if is_member_by_name(self) else self.stub_class
        if not isinstance(cls, Stub):
            return name_of(cls)
        # cloudpickle and dill save a script's class by value, as a call that takes its name.
        name = next((value for value in cls.stub_args[:4] if type(value) is str), "a class saved by value")
        return paths.printable(paths.shortened(name, 200))

    @property
    def stub_attributes(self) -> dict[Any, Any]:
        return {name: value for part in _attribute_dicts(self.stub_state) for name, value in part.items()}

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("stub_", "__")):
            raise AttributeError(name)
        try:
            return member(self, name)
        except KeyError:
            entries = {step.key: value for step, value in contents(self) if step.kind == "key"}
            if entries and name in ("keys", "values", "items", "get"):
                return getattr(entries, name)
            raise AttributeError(f"The stub of {self.stub_name} has no attribute {name!r}.") from None

    def __getitem__(self, key: Any) -> Any:
        return member(self, key)

    def __iter__(self) -> Iterator[Any]:
        return (step.key if step.kind == "key" else value for step, value in _items(self))

    def __len__(self) -> int:
        return len(_items(self))

    def __bool__(self) -> bool:
        return True

    def __call__(self, *arguments: Any, **keywords: Any) -> object:
        raise _not_callable(self)

    def __lt__(self, other: Stub) -> bool:  # JAX sorts a dict's keys
        return self.stub_serial < other.stub_serial

    def __repr__(self) -> str:
        return f"<stub of {self.stub_name}>"


def is_member_by_name(stub: Stub) -> bool:
    """Whether it is `getattr(cls, name)`, as `dump` and Python 3.11 save a member of an enum."""
    function, arguments = stub.stub_class, stub.stub_args
    is_getattr = isinstance(function, Name) and (function.module, function.name) == ("builtins", "getattr")
    return is_getattr and len(arguments) == 2 and type(arguments[0]) is Name and type(arguments[1]) is str


def _not_callable(value: Name | Stub) -> TypeError:
    return TypeError(f"{value} was not imported. Load the file with allow=, or with weights_only=False.")


def find_imported(module: str, name: str) -> object | None:
    """Looks only in namespaces, so that no import, lazy module or `__getattr__` runs."""
    found: object = sys.modules.get(module)
    for depth, part in enumerate(name.split(".")):
        if not issubclass(type(found), type if depth else ModuleType):
            return None
        found = (type.__getattribute__ if depth else object.__getattribute__)(found, "__dict__").get(part)
    return found


def name_of(function: object) -> str:
    """The dotted name of a class or function, real or not."""
    if isinstance(function, (Name, Stub)):
        return repr(function)
    name = getattr(function, "__qualname__", type(function).__name__)
    return f"{getattr(function, '__module__', None)}.{name}"


def _attribute_dicts(state: Any) -> list[dict[Any, Any]]:
    """Pickle's usual state is an object's `__dict__`, or a pair of that and its slots."""
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict:
        return [state[0] or {}, state[1]] if state[0] is None or type(state[0]) is dict else []
    return [state] if type(state) in (dict, FieldValues) else []


def field_names(stub: Stub) -> tuple[Any, ...]:
    """A named tuple's fields. `dump` and dill save them. Else its class may be imported already."""
    if stub.stub_keywords and not stub.stub_args:
        return tuple(stub.stub_keywords)
    cls = stub.stub_class
    if isinstance(cls, Name):
        cls = find_imported(cls.module, cls.name)
    if not isinstance(cls, Stub):
        fields = getattr(cls, "_fields", ()) if isinstance(cls, type) and issubclass(cls, tuple) else ()
    elif isinstance(cls.stub_class, Name) and cls.stub_class.name == "_create_namedtuple":
        fields = next(iter(cls.stub_args[1:]), ())
    else:
        # cloudpickle saves a class's attributes as its state, or the first part of that.
        state = cls.stub_state[0] if type(cls.stub_state) is tuple and cls.stub_state else cls.stub_state
        fields = state.get("_fields", ()) if type(state) is dict else ()
    is_sound = type(fields) is tuple and len(fields) == len(stub.stub_args)
    return fields if is_sound and all(type(field) is str for field in fields) else ()


def tuple_values(stub: Stub) -> tuple[Any, ...]:
    """A named tuple's values, whether they were saved by position or by name."""
    return stub.stub_args or tuple((stub.stub_keywords or {}).values())


def parts(stub: Stub) -> list[tuple[Step, Any]]:
    """Every argument, item and attribute, in the order in which pickle uses them."""
    steps = [Step("attribute", name) for name in field_names(stub)]
    steps = steps or [Step("index", index) for index in range(len(stub.stub_args))]
    found = list(zip(steps, stub.stub_args))
    found += [(Step("index", index), value) for index, value in enumerate(stub.stub_items, len(found))]
    found += [(Step("attribute", name), value) for name, value in (stub.stub_keywords or {}).items()]
    found += [(Step("key", key), value) for key, value in stub.stub_entries]
    dicts = _attribute_dicts(stub.stub_state)
    if not dicts and stub.stub_state is not None:
        return [*found, (Step("attribute", "stub_state"), stub.stub_state)]
    return found + [(Step("attribute", name), value) for part in dicts for name, value in part.items()]


def contents(stub: Stub) -> list[tuple[Step, Any]]:
    """Like `parts`, but it sees through a class that only wraps a dict, as flax's FrozenDict does."""
    found = parts(stub)
    inner = _wrapped(stub, found)
    return found if inner is None else [(Step("key", key), value) for key, value in inner.items()]


def _wrapped(stub: Stub, found: list[tuple[Step, Any]]) -> dict[Any, Any] | None:
    if len(found) != 1 or not isinstance(found[0][1], dict):
        return None
    step, is_call = found[0][0], stub.stub_keywords is None
    return found[0][1] if (is_call and step.kind == "index") or _is_private(step) else None


def _is_private(step: Step) -> bool:
    return step.kind == "attribute" and type(step.key) is str and step.key.startswith("_")


def members(stub: Stub) -> dict[Any, Any]:
    """All that the object would give by name, key or position, as far as its pickle shows."""
    found: dict[Any, Any] = {}
    for step, value in parts(stub):
        # A class that acts as a mapping keeps its items in a private dict.
        if _is_private(step) and isinstance(value, Mapping):
            found.update(value)
    for step, value in (*parts(stub), *contents(stub)):
        found[step.key] = value
    if field_names(stub):
        found.update(enumerate(tuple_values(stub)))
    return found


def member(stub: Stub, key: object) -> Any:
    found = parts(stub)
    if (inner := _wrapped(stub, found)) is not None and key in inner:
        return inner[key]
    if type(key) is int and key < 0 and not stub.stub_entries:
        key += len(tuple_values(stub)) + len(stub.stub_items)
    return members(stub)[key]


def _items(stub: Stub) -> list[tuple[Step, Any]]:
    found = contents(stub)
    return (
        found if field_names(stub) else [(step, value) for step, value in found if step.kind != "attribute"]
    )


class _Shape(NamedTuple):
    """A stub without its children. `stub` is left out of comparisons, as JAX needs of equal structures."""

    name: str
    steps: tuple[Step, ...]
    stub: _Ignored


class _Ignored:
    def __init__(self, value: Stub) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Ignored)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "..."


def is_child(stub: Stub, value: object) -> bool:
    # A setter's state is that of a function or class saved by value, which is code and not data.
    return id(value) not in stub.stub_ancestors and stub.stub_setter is None


def _flatten(stub: Stub) -> tuple[list[tuple[Step, Any]], _Shape]:
    children = [(step, value) for step, value in parts(stub) if is_child(stub, value)]
    # The copy has the places for new children, and keeps none of the old ones alive.
    hollow = _refilled(stub, itertools.repeat(...))
    return children, _Shape(stub.stub_name, tuple(step for step, _ in children), _Ignored(hollow))


def _unflatten(shape: _Shape, children: Any) -> Stub:
    return _refilled(shape.stub.value, iter(children))


def _refilled(stub: Stub, children: Iterator[Any]) -> Stub:
    """A copy that takes its children from an iterator, in the order of `parts`."""

    def new(value: object) -> Any:
        return next(children) if is_child(stub, value) else value

    def new_dict(old: dict[Any, Any] | None) -> Any:
        return None if old is None else type(old)((name, new(value)) for name, value in old.items())

    copy = Stub(stub.stub_class, tuple(map(new, stub.stub_args)))
    copy.stub_items = list(map(new, stub.stub_items))
    copy.stub_keywords = new_dict(stub.stub_keywords)
    copy.stub_entries = [(key, new(value)) for key, value in stub.stub_entries]
    state = stub.stub_state
    if _attribute_dicts(state):
        copy.stub_state = tuple(map(new_dict, state)) if type(state) is tuple else new_dict(state)
    elif state is not None:
        copy.stub_state = new(state)
    copy.stub_setter, copy.stub_ancestors = stub.stub_setter, stub.stub_ancestors
    return copy


trees.register(Stub, _flatten, _unflatten)
