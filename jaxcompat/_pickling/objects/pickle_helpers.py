"""The functions that picklers name only to spell a call or an import. Every load treats them alike."""

from __future__ import annotations

import copyreg
from collections.abc import Callable
from typing import Any

from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.errors import refusal
from jaxcompat._pickling.format.stubs import Name, Stub
from jaxcompat._pickling.objects.handlers import ArrayHandler, Handler, checked


class CallAlias(Handler):
    """A function of copyreg that spells another call. `make` gives its function, arguments and keywords."""

    __slots__ = ()


def _reconstructor(cls: Any, base: Any, state: Any) -> Any:
    if isinstance(cls, (Name, Stub)) or not isinstance(base, type):
        if base is dict or base is list:
            return cls, (state,), None
        return cls, () if state is None else checked(state, tuple) if base is tuple else (state,), {}
    return copyreg._reconstructor, (cls, base, state), None  # type: ignore[attr-defined]


def _new_with_keywords(cls: Any, arguments: Any, keywords: Any) -> Any:
    return cls, checked(arguments, tuple), checked(keywords, dict).copy()


def find_helper(module: str, name: str, arrays: ArrayDecoder, find: Callable[[str, str], Any]) -> Any:
    """The handler for one of these functions, or None for any other name."""
    if (module, name) == ("jaxcompat", "_restore"):
        return ArrayHandler(module, name, arrays.restore)
    if (module, name) == ("pkgutil", "resolve_name"):
        return Handler(module, name, lambda text: find(*checked(text, str).split(":", 1)))
    if (module, name) == ("copyreg", "_reconstructor"):
        return CallAlias(module, name, _reconstructor)
    if (module, name) == ("copyreg", "__newobj__"):
        return CallAlias(module, name, lambda cls, *arguments: (cls, arguments, {}))
    if (module, name) == ("copyreg", "__newobj_ex__"):
        return CallAlias(module, name, _new_with_keywords)
    if name == "NumpyArrayWrapper" and "joblib" in module:
        raise refusal("The data is not a plain pickle. It seems to be a joblib file. Use joblib.load.")
    return None
