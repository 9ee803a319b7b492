"""What a reader uses in place of a function or class that it must not, or cannot, call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaxcompat._pickling.stubs import Name


class StandIn(Name):
    """A name whose calls go to a function of ours."""

    __slots__ = ("make",)

    def __init__(self, module: str, name: str, make: Callable[..., Any]) -> None:
        super().__init__(module, name)
        self.make = make

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.make(*arguments, **keywords)


class TakesArrayData(StandIn):
    """One whose large byte strings are an array's, so that a reader may leave them in the file."""

    __slots__ = ()


class Unfinished:
    """Holds an object's place until BUILD brings its state. Then the reader swaps in `finish(state)`."""

    __slots__ = ("finish", "memo_key", "takes_array_data")

    def __init__(self, finish: Callable[[Any], Any], takes_array_data: bool = False) -> None:
        self.finish, self.takes_array_data, self.memo_key = finish, takes_array_data, 0


class NotPlain(Exception):
    """A stand-in was given something that only the real class could take. The text says what."""
