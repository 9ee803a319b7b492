"""Take one object of any class apart, and make another like it from new parts.

`nodes` shows a tree as JAX sees it. That view sorts keys and drops attributes, so it makes no exact copy.
"""

from __future__ import annotations

import copy
import copyreg
import functools
import gc
import operator
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from types import MappingProxyType, MethodType
from typing import Any

import numpy as np

from jaxcompat._arrays import classes
from jaxcompat._arrays.classes import SCALARS
from jaxcompat._arrays.holders import object_views
from jaxcompat._arrays.nodes import RecordNode
from jaxcompat._base import paths


class Parts:
    """An object's parts. Its copy is created from copies of `arguments`, and then gets those of `contents`.

    The two stages let the contents refer back to the object.
    """

    source: Any
    arguments: Sequence[object] = ()
    contents: Sequence[object] = ()

    def create(self, arguments: list[Any]) -> object:
        raise NotImplementedError

    def fill(self, twin: Any, contents: list[Any]) -> None:
        """Does nothing for an immutable object."""

    def steps(self) -> list[str]:
        """How a path leads to each of the arguments and contents, such as `['w']` or `.bias`."""
        return [f"[{index}]" for index in range(len(self.arguments) + len(self.contents))]

    def is_unchanged(self, arguments: list[Any]) -> bool:
        return all(map(operator.is_, arguments, self.arguments))


class Dict(Parts):
    """The items of a dict, in its own order. Keys are parts only `with_keys`, and if any is an object."""

    def __init__(self, source: dict[Any, Any], with_keys: bool, base: Any = dict) -> None:
        self.source, self._base = source, base
        self._items = source.copy() if type(source) is dict else dict(base.items(source))
        self.contents = values = list(self._items.values())
        if with_keys and not SCALARS.issuperset(map(type, self._items)):
            values += self._items

    def create(self, arguments: list[Any]) -> object:
        return self._base.__new__(type(self.source))

    def fill(self, twin: Any, contents: list[Any]) -> None:
        items = zip(contents[len(self._items) :] or self._items, contents)
        if self._base is OrderedDict:  # its `update` would call a subclass's __setitem__
            for key, value in items:
                OrderedDict.__setitem__(twin, key, value)
        else:
            dict.update(twin, items)

    def steps(self) -> list[str]:
        return [*map(paths.item_step, self._items), *(f".keys()[{i}]" for i in range(len(self._items)))]


class Collection(Parts):
    """The items of a list, deque or set."""

    def __init__(self, source: object, base: Any = list) -> None:
        self.source, self._base, self.contents = source, base, list(base.__iter__(source))

    def create(self, arguments: list[Any]) -> object:
        return self._base.__new__(type(self.source))

    def fill(self, twin: Any, contents: list[Any]) -> None:
        self._base.__init__(twin, contents, *([self.source.maxlen] if self._base is deque else []))


class Frozen(Parts):
    """The items of a tuple or frozenset."""

    def __init__(self, source: object, base: Any = tuple) -> None:
        self.source, self._base, self.arguments = source, base, list(base.__iter__(source))

    def create(self, arguments: list[Any]) -> object:
        kind = type(self.source)
        is_same = not kind.__dictoffset__ and self.is_unchanged(arguments)
        return self.source if is_same else self._base.__new__(kind, arguments)


class Array(Parts):
    """The Python objects in a NumPy array."""

    def __init__(self, source: object) -> None:
        self.source = source
        self.contents = [item for view in object_views(np.asarray(source)) for item in view.flat]

    def create(self, arguments: list[Any]) -> object:
        return self.source.copy(order="K")

    def fill(self, twin: Any, contents: list[Any]) -> None:
        items = iter(contents)
        for view in object_views(np.asarray(twin)):
            for index in np.ndindex(view.shape):
                view[index] = next(items)

    def steps(self) -> list[str]:
        return [f".flat{step}" for step in super().steps()]


class Blank(Parts):
    """An object that has attributes and no items."""

    def __init__(self, source: object, base: Any) -> None:
        self.source, self._base = source, base

    def create(self, arguments: list[Any]) -> object:
        return self._base.__new__(type(self.source))


class Instance(Parts):
    """The parts of `items`, and the object's attributes besides. None of its class's code runs."""

    def __init__(self, items: Parts) -> None:
        self.source, self._items, self.arguments = items.source, items, items.arguments
        self.attributes = RecordNode(self.source)
        self.contents = [*items.contents, *self.attributes.children]

    def create(self, arguments: list[Any]) -> object:
        twin = self._items.create(arguments)
        # The idiom `self.__dict__ = self` lets a dict's items be read as attributes.
        if isinstance(self._items, Dict) and self.attributes.namespace is self.source:
            object.__setattr__(twin, "__dict__", twin)
        return twin

    def fill(self, twin: Any, contents: list[Any]) -> None:
        count = len(self._items.contents)
        self._items.fill(twin, contents[:count])
        self.attributes.fill(twin, contents[count:])

    def steps(self) -> list[str]:
        return (
            self._items.steps()[: len(self.arguments) + len(self._items.contents)] + self.attributes.steps()
        )


def open_builtin(source: Any, base: type, with_keys: bool) -> Parts:
    """The parts of an object whose class has this `classes.builtin_base`."""
    items: Parts
    if issubclass(base, dict):
        items = Dict(source, with_keys, base)
    elif base in (list, deque, set):
        items = Collection(source, base)
    elif base in (tuple, frozenset):
        items = Frozen(source, base)
    else:
        items = Blank(source, base)
    # A named tuple has no attributes.
    return items if base is tuple and not type(source).__dictoffset__ else Instance(items)


class Wrapper(Parts):
    """An immutable object that `build` makes from its named parts, such as a bound method."""

    def __init__(self, source: object, parts: dict[str, object], build: Callable[..., object]) -> None:
        self.source, self._steps, self.arguments, self._build = source, list(parts), [*parts.values()], build

    def create(self, arguments: list[Any]) -> object:
        return self.source if self.is_unchanged(arguments) else self._build(*arguments)

    def steps(self) -> list[str]:
        return self._steps


def open_wrapper(source: Any) -> Wrapper | None:
    """The parts of a bound method, a partial function or a read-only view of a dict."""
    if type(source) is MethodType:
        return Wrapper(source, {".__func__": source.__func__, ".__self__": source.__self__}, MethodType)
    if type(source) is MappingProxyType:
        return Wrapper(source, {"": gc.get_referents(source)[0]}, MappingProxyType)
    if not issubclass(type(source), functools.partial):
        return None
    keywords, attributes = dict(source.keywords), dict(vars(source))

    def build(function: Any, args: tuple[object, ...], *values: object) -> object:
        twin: Any = functools.partial.__new__(type(source), function)
        named = dict(zip(keywords, values)), dict(zip(attributes, values[len(keywords) :]))
        twin.__setstate__((function, args, *named))
        return twin

    parts = {".func": source.func, ".args": source.args}
    parts.update({f".keywords[{name!r}]": value for name, value in keywords.items()})
    parts.update({f".{name}": value for name, value in attributes.items()})
    return Wrapper(source, parts, build)


def open_weak_reference(source: weakref.ref[Any]) -> Wrapper:
    return Wrapper(source, {"()": source()}, weakref.ref)


class Reduced(Parts):
    """An object as it describes itself to pickle. Raises whatever its class does if it cannot."""

    def __init__(self, source: Any) -> None:
        self.source = source
        kind: Any = type(source)
        reduce = copyreg.dispatch_table.get(kind)
        found: Any = reduce(source) if reduce else kind.__reduce_ex__(source, 4)
        if isinstance(found, str):  # the name of a global, of which there is only one
            found = (lambda: source), ()
        padded: list[Any] = [*found, None, None, None, None]
        self._function, self.arguments, state, items, pairs, self._set_state = padded[:6]
        self.contents = [state, list(items or ()), list(pairs or ())]

    def create(self, arguments: list[Any]) -> object:
        return self._function(*arguments)

    def fill(self, twin: Any, contents: list[Any]) -> None:
        state, items, pairs = contents
        set_state = self._set_state or getattr(type(twin), "__setstate__", _set_attributes)
        if state is not None:
            set_state(twin, state)
        for item in items:
            twin.append(item)
        for key, value in pairs:
            twin[key] = value

    def steps(self) -> list[str]:
        arguments = [f".__reduce__()[1][{index}]" for index in range(len(self.arguments))]
        return [*arguments, ".__getstate__()", "", ".items()"]


def _set_attributes(twin: object, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(twin).update(attributes)
    for name, value in (slots or {}).items():
        object.__setattr__(twin, name, value)


class DeepCopied(Parts):
    """An object that copies itself. It finds the copies of `inner`, and all others so far, in `memo`."""

    def __init__(self, source: object, inner: list[object], memo: dict[int, Any]) -> None:
        self.source, self.arguments, self._memo = source, inner, memo

    def create(self, arguments: list[Any]) -> object:
        return copy.deepcopy(self.source, self._memo)

    def steps(self) -> list[str]:
        return ["..."] * len(self.arguments)


def has_own_attributes(array: object) -> bool:
    """Whether a NumPy array is of a user's subclass, whose attributes `ndarray.copy` would lose."""
    return classes.package_of(type(array)) not in ("numpy", "jax") and bool(getattr(array, "__dict__", None))
