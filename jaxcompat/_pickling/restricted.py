"""The reader for `weights_only=True`: arrays and plain containers, and none of the file's code.

No allowed name is the real function where that could allocate or point into memory as the file pleases.
"""

from __future__ import annotations

import collections
import pickle
import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from jaxcompat._jax import dtypes
from jaxcompat._pickling import stock
from jaxcompat._pickling.reader import Reader
from jaxcompat._pickling.record import damaged

_PLAIN_DTYPE = re.compile(r"[<>|=]?[biufcSUMm]\d{1,6}")
# The factories that a defaultdict may have, by their stand-ins.
_REAL: dict[Any, Any] = {int: int, float: float}


def _container(kind: Any) -> Callable[..., Any]:
    def make(items: Any = (), *rest: Any) -> Any:
        if not isinstance(items, (list, tuple, dict)):
            raise damaged(f"a {kind.__name__} is not made from a list")
        return kind(items, *rest)

    _REAL[make] = kind
    return make


def _defaultdict(factory: Any = None) -> Any:
    if factory is not None and factory not in _REAL:
        raise damaged("a defaultdict's factory is not a plain container or number")
    return collections.defaultdict(_REAL.get(factory))


def _byte_string(kind: Any) -> Callable[..., Any]:
    def make(data: Any = b"", encoding: Any = None) -> Any:
        if isinstance(data, str) and encoding in ("latin1", "latin-1"):
            return kind(data, "latin1")
        if not isinstance(data, bytes):
            raise damaged("a byte string is not made from bytes")
        return kind(data)

    return make


def _portable_array(shape: Any, dtype: Any, data: Any = None) -> Any:
    if not isinstance(dtype, str) or not _PLAIN_DTYPE.fullmatch(dtype):
        raise damaged("an array has no valid dtype")
    return stock.array_from_bytes(bytearray() if data is None else data, np.dtype(dtype), shape)


def _array_from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axis_order: Any = None) -> Any:
    if order == "K" and axis_order is not None:
        return stock.array_from_bytes(data, dtype, shape).transpose(axis_order)
    return stock.array_from_bytes(data, dtype, shape, order)


def _scalar(dtype: Any, data: Any) -> Any:
    return stock.array_from_bytes(data, dtype, ())[()]


def _finish_dtype(code: str, state: Any) -> Any:
    if code[0] in "Mm":
        unit, count = state[8][1][:2]
        code += "" if unit == b"generic" else f"[{int(count)}{unit.decode()}]"
    return np.dtype(code).newbyteorder(state[1])


_ALLOWED: dict[str, Any] = {
    "builtins.bytearray": _byte_string(bytearray),
    "builtins.bytes": _byte_string(bytes),
    "_codecs.encode": _byte_string(bytes),
    "builtins.int": int,
    "builtins.long": int,
    "builtins.float": float,
    "builtins.complex": complex,
    "builtins.slice": slice,
    "builtins.range": range,
    "builtins.xrange": range,
    "builtins.list": _container(list),
    "collections.defaultdict": _defaultdict,
    "builtins.dict": _container(dict),
    "builtins.set": _container(set),
    "builtins.frozenset": _container(frozenset),
    "collections.OrderedDict": _container(collections.OrderedDict),
    "collections.deque": _container(collections.deque),
    "numpy.ndarray": _portable_array,
    "numpy.core.numeric._frombuffer": _array_from_buffer,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.bool_": np.bool_,
    **{f"numpy.{name}": np.dtype(name).type for name in dtypes.STANDARD},
}


def canonical_name(module: str, name: str) -> str:
    module = re.sub(r"^numpy\._core\b", "numpy.core", module)
    return f"{'builtins' if module == '__builtin__' else module}.{name}"


class RestrictedReader(Reader):
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = dict(Reader.dispatch)
    runs_code = False

    def refuse(self, name: str) -> Any:
        raise pickle.UnpicklingError(
            f"weights_only=True refuses {name}: it allows only arrays and plain containers. "
            "If you trust the file, load it without weights_only."
        )

    def find_other(self, module: str, name: str) -> Any:
        return self.allowed(module, name) or self.refuse(f"{module}.{name}")

    def unknown_dtype(self, code: Any, flags: tuple[Any, ...]) -> Any:
        return self.refuse(f"numpy.dtype({code!r:.40}), an object or structured dtype")

    def allowed(self, module: str, name: str) -> Any:
        known = canonical_name(module, name)
        if known == "numpy.dtype":
            return self._dtype
        if known == "numpy.core.multiarray._reconstruct":
            return self._array
        return _ALLOWED.get(known)

    def _dtype(self, code: Any, *flags: Any) -> Any:
        if isinstance(code, type) and issubclass(code, np.generic):
            return stock.Unfinished(self, lambda state: np.dtype(code))
        if not isinstance(code, str) or not _PLAIN_DTYPE.fullmatch(code):
            return self.unknown_dtype(code, flags)
        return stock.Unfinished(self, lambda state: _finish_dtype(code, state))

    def _array(self, *ignored: Any) -> Any:
        return stock.Unfinished(self, lambda state: stock.array_from_state(state).copy(order="K"))

    def build_other(self) -> None:
        # torch keeps version numbers as an attribute of its OrderedDicts.
        state, target = self.stack.pop(), self.stack[-1]
        if (
            type(target) is not collections.OrderedDict
            or type(state) is not dict
            or set(state) - {"_metadata"}
        ):
            self.refuse(f"to set the state of a {type(target).__name__}")
        vars(target).update(state)

    def get_extension(self, code: int) -> None:
        self.refuse(f"the copyreg extension {code}")
