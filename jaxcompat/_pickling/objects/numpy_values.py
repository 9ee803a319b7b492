"""NumPy's arrays, scalars and dtypes from the arguments that a pickle gives for them.

NumPy's own `__setstate__` trusts its input. Here all is checked, and goes to a public constructor.
"""

from __future__ import annotations

import math
import operator
import re
import sys
from typing import Any

import jax
import numpy as np

from jaxcompat._jax.types import DType, HostArray
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format.stored import StoredNumPy
from jaxcompat._pickling.format.stubs import Name
from jaxcompat._pickling.objects.handlers import NotPlain, Unfinished, checked
from jaxcompat._pickling.streams.payloads import Payload

_UNITS = "Y|M|W|D|h|m|s|ms|us|ns|ps|fs|as"
_PLAIN = re.compile(rf"[<>|=]?([biufc]\d\d?|[SU]\d{{1,8}}|[Mm]8(\[([1-9]\d{{0,8}})?({_UNITS})\])?)", re.ASCII)
_COMPOUND = re.compile(r"[<>|=]?(O[48]?|V\d{1,8})", re.ASCII)
_MAX_DIMENSIONS = 64
_MOST_INNER_FIELDS = 64
_OTHER_ORDER = ">" if sys.byteorder == "little" else "<"
OBJECT_OR_STRUCTURED = "an object or structured dtype"


def dtype(code: Any, *flags: object, compound: bool = False) -> DType | Unfinished:
    """`numpy.dtype(code, ...)`. With the flags that NumPy adds, a state follows."""
    if type(code) is type(jax.numpy.float32):
        code = code.dtype.type
    if isinstance(code, type) and issubclass(code, np.generic) and not issubclass(code, np.flexible):
        known = np.dtype(code)
        return Unfinished(lambda state: known) if flags else known
    if compound and type(code) is Name and code == Name("numpy", "record"):
        return Unfinished(lambda state: _finished_dtype(f"V{operator.index(state[5]) % 10**8}", state))
    if type(code) is not str or not (_PLAIN.fullmatch(code) or (compound and _COMPOUND.fullmatch(code))):
        raise NotPlain(OBJECT_OR_STRUCTURED)
    code = "O" if "O" in code else code
    return Unfinished(lambda state: _finished_dtype(code, state)) if flags else np.dtype(code)


def is_known_code(code: object) -> bool:
    return type(code) is str and bool(_PLAIN.fullmatch(code) or _COMPOUND.fullmatch(code))


def _finished_dtype(code: str, state: Any) -> DType:
    order, subarray, names, fields = checked(state, tuple)[1:5]
    if type(order) is not str or order not in ("<", ">", "|", "="):
        raise damaged("a dtype has no byte order")
    if "V" in code and (subarray is not None or names is not None):
        return _structured(np.dtype(code).itemsize, subarray, names, fields)
    if code in ("M8", "m8"):
        unit, count = checked(checked(state[8], tuple)[1], tuple)[:2]
        if (
            type(unit) not in (bytes, str)
            or type(count) is not int
            or len(unit) > 7
            or count.bit_length() > 31
        ):
            raise damaged("a time has no valid unit")
        unit = unit if type(unit) is str else unit.decode("latin1")
        code += "" if unit == "generic" else f"[{count}{unit}]"
        if not _PLAIN.fullmatch(code):
            raise damaged("a time has no valid unit")
    result: DType = np.dtype(code)
    return result.newbyteorder() if order == _OTHER_ORDER else result


def _structured(itemsize: int, subarray: Any, names: Any, fields: Any) -> DType:
    if subarray is not None:
        base, shape = checked(subarray, tuple)
        _check_members([base])
        if not math.prod(checked_shape(shape)) * base.itemsize == itemsize > 0:
            raise damaged("a dtype does not have the size of its parts")
        result: DType = np.dtype((base, shape))
        return result
    if type(names) is not tuple or type(fields) is not dict:
        raise damaged("a structured dtype has no valid fields")
    if not all(type(name) is str and len(name) < 1000 and type(fields[name]) is tuple for name in names):
        raise damaged("a structured dtype has no valid fields")
    formats, offsets = [fields[name][0] for name in names], [fields[name][1] for name in names]
    if any(len(fields[name]) != 2 for name in names):
        raise NotPlain("a structured dtype with titles")
    _check_members(formats)
    if not all(type(at) is int and 0 <= at <= itemsize - kind.itemsize for at, kind in zip(offsets, formats)):
        raise damaged("a field lies outside its dtype")
    if sum(kind.itemsize for kind in formats) > itemsize:
        raise NotPlain("a structured dtype whose fields overlap")
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize})


def _check_members(members: list[Any]) -> None:
    """NumPy walks a dtype's fields by recursion, and a shared one as often as it occurs."""
    if not all(isinstance(member, np.dtype) and not member.hasobject for member in members):
        raise NotPlain("a structured dtype that holds objects")
    count = 0
    while members := [inner for member in members for inner in _members(member)]:
        count += len(members)
        if count > _MOST_INNER_FIELDS:
            raise NotPlain("a structured dtype with too many fields inside fields")


def _members(kind: DType) -> list[DType]:
    return (
        [kind.base]
        if kind.subdtype
        else [kind[name] for name in (kind.names or ())[: _MOST_INNER_FIELDS + 1]]
    )


def checked_shape(shape: Any) -> tuple[int, ...]:
    is_shape = type(shape) is tuple and len(shape) <= _MAX_DIMENSIONS
    if not is_shape or not all(type(size) is int and 0 <= size < 2**60 for size in shape):
        raise damaged("an array has no valid shape")
    if math.prod(filter(None, shape)) >= 2**60:
        raise damaged("an array has no valid shape")
    checked: tuple[int, ...] = shape
    return checked


def from_bytes(
    data: Any, kind: Any, shape: Any, order: Any = "C", writable: bool | None = None
) -> StoredNumPy:
    """Unless `writable` says otherwise, the array is as writable as the buffer was."""
    if not isinstance(kind, np.dtype) or kind.hasobject:
        raise NotPlain("an array of " + OBJECT_OR_STRUCTURED)
    if type(data) not in (bytes, bytearray, Payload) or type(order) is not str or order not in ("C", "F"):
        raise damaged("an array's data is not plain bytes")
    size = math.prod(checked_shape(shape))
    # The gradient of an integer is the one array whose items have no size.
    has_no_size = size and not kind.itemsize and kind != jax.dtypes.float0
    if size * kind.itemsize != len(data) or kind.subdtype or has_no_size:
        raise damaged(f"an array of shape {shape} and dtype {kind.str} does not have {len(data)} bytes")
    if writable is None:
        writable = data.writable if isinstance(data, Payload) else type(data) is bytearray
    return StoredNumPy(shape, kind, data, "F" if order == "F" else "C", writable)


def from_state(state: Any) -> StoredNumPy:
    """The array in the state that `ndarray.__reduce__` gives. Python 2 wrote its data as text."""
    _, shape, kind, fortran, data = checked(state, tuple)
    data = data.encode("latin1") if type(data) is str else data
    return from_bytes(data, kind, shape, "F" if fortran == 1 else "C", writable=True)


def is_of_objects(state: Any) -> bool:
    return isinstance(state[2], np.dtype) and state[2].kind == "O" and type(state[4]) is list


def of_objects(state: Any) -> HostArray:
    shape, items = checked_shape(state[1]), state[4]
    if math.prod(shape) != len(items):
        raise damaged(f"an array of shape {shape} does not have {len(items)} items")
    array = np.empty(shape, object)
    flat = array.reshape(-1)
    for index, item in enumerate(items):
        flat[index] = item
    return array


def check_text(array: HostArray) -> HostArray:
    """NumPy makes a Python string from any four bytes, and Python trusts a string's characters."""
    for name in array.dtype.names or ():
        check_text(array[name])
    if array.dtype.kind == "U" and array.nbytes:
        letters = np.frombuffer(array.tobytes(), array.dtype.str[0] + "u4")
        if letters.max() > 0x10FFFF:
            raise damaged("an array of text holds something else")
    return array


def scalar(kind: Any, data: Any = b"") -> object:
    if isinstance(kind, np.dtype) and kind.kind in "SU" and not kind.itemsize:
        return kind.type()
    data = data.encode("latin1") if type(data) is str else data
    return check_text(from_bytes(data, kind, ()).read())[()]
