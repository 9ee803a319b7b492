"""The names in a pickle that only say how to read it, and mean the same to every reader."""

from __future__ import annotations

import copyreg
from collections.abc import Callable
from typing import Any

from jaxcompat._pickling.errors import refusal
from jaxcompat._pickling.readers.stand_ins import StandIn, TakesArrayData
from jaxcompat._pickling.receiving import Receiver
from jaxcompat._pickling.stubs import Name, Stub


class Spelling(StandIn):
    """A function of copyreg that only says another call: it gives that call's function and arguments."""

    __slots__ = ()


def _reconstructor(cls: Any, base: Any, state: Any) -> Any:
    if isinstance(cls, (Name, Stub)) or not isinstance(base, type):
        if base is dict or base is list:
            return cls, (state,), None
        return cls, () if state is None else state if base is tuple else (state,), {}
    return copyreg._reconstructor, (cls, base, state), None  # type: ignore[attr-defined]


def own_stand_in(module: str, name: str, receiver: Receiver, find: Callable[[str, str], Any]) -> Any:
    """What every reader has in place of the names that say how to read. None for any other name."""
    if (module, name) == ("jaxcompat", "_restore"):
        return TakesArrayData(module, name, receiver.restore)
    if (module, name) == ("pkgutil", "resolve_name"):
        return StandIn(module, name, lambda text: find(*text.split(":", 1)))
    if (module, name) == ("copyreg", "_reconstructor"):
        return Spelling(module, name, _reconstructor)
    if (module, name) == ("copyreg", "__newobj__"):
        return Spelling(module, name, lambda cls, *arguments: (cls, arguments, {}))
    if (module, name) == ("copyreg", "__newobj_ex__"):
        return Spelling(module, name, lambda cls, arguments, keywords: (cls, (*arguments,), {**keywords}))
    if name == "NumpyArrayWrapper" and "joblib" in module:
        raise refusal("The data is not a plain pickle. It seems to be a joblib file. Use joblib.load.")
    return None
