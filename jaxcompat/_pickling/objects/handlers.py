"""Our own functions, which a load calls in place of those that it must not or cannot call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format.stubs import Name


class Handler(Name):
    """A name in a pickle whose calls go to a function of ours."""

    __slots__ = ("make",)

    def __init__(self, module: str, name: str, make: Callable[..., Any]) -> None:
        super().__init__(module, name)
        self.make = make


class ArrayHandler(Handler):
    """A handler whose large byte strings are array data, which an unpickler may leave in the file."""

    __slots__ = ()


class Unfinished:
    """Holds an object's place until BUILD brings its state. Then `finish(state)` replaces it."""

    __slots__ = ("finish", "memo_key", "takes_array_data")

    def __init__(self, finish: Callable[[Any], Any], takes_array_data: bool = False) -> None:
        self.finish, self.takes_array_data, self.memo_key = finish, takes_array_data, 0


class NotPlain(Exception):
    """Only the code that the file names could make this object. The text says what the object is."""


def checked(value: Any, kind: type) -> Any:
    """`value`, if it is of exactly this type. The methods of any other could be the file's own choice."""
    if type(value) is not kind:
        raise damaged(f"it has a {type(value).__name__} where a {kind.__name__} belongs")
    return value
