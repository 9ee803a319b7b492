"""Numbers, built-in containers and NumPy values, which every safe load makes.

None of their classes is called with a file's values before those have been checked.
"""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxcompat._jax import dtypes, pickled_names
from jaxcompat._jax.types import HostArray
from jaxcompat._pickling.errors import damaged
from jaxcompat._pickling.format.labels import FieldValues, Labelled
from jaxcompat._pickling.format.stored import StoredNumPy
from jaxcompat._pickling.format.stubs import Name, Stub
from jaxcompat._pickling.objects import numpy_values
from jaxcompat._pickling.objects.handlers import ArrayHandler, Handler, NotPlain, Unfinished, checked
from jaxcompat._pickling.objects.limits import Limits
from jaxcompat._pickling.streams.payloads import PayloadTable

_NUMBERS = (int, float, complex, bool)
_CONTAINERS = (list, tuple, dict, set, frozenset, collections.OrderedDict, collections.deque)
_SCALAR_TYPES = {name: np.dtype(name).type for name in dtypes.STANDARD} | {"bool_": np.bool_}
_OTHERS = (object, str, bytes, bytearray, slice, range, collections.defaultdict, np.ndarray, np.dtype)
# These may be values, such as a defaultdict's factory or a model's dtype.
_CLASSES: dict[str, type] = {
    **{f"{cls.__module__}.{cls.__name__}": cls for cls in (*_NUMBERS, *_CONTAINERS, *_OTHERS)},
    **{f"numpy.{name}": cls for name, cls in _SCALAR_TYPES.items()},
}
_OTHER_SPELLINGS = [
    (re.compile(r"^numpy\._core\."), "numpy.core."),
    (re.compile(r"^numpy\.core\._multiarray_umath\."), "numpy.core.multiarray."),
    (re.compile(r"^dill\.dill\."), "dill._dill."),
]


class PlainValues:
    """With `compound` it makes object and structured arrays too. With `lazy` it leaves arrays as stored."""

    def __init__(self, limits: Limits, compound: bool, lazy: bool) -> None:
        self._limits, self.compound, self._lazy = limits, compound, lazy
        makers: dict[type, Callable[..., object]] = {
            **{cls: functools.partial(_number, cls) for cls in (*_NUMBERS, *_SCALAR_TYPES.values())},
            **{cls: functools.partial(self._container, cls) for cls in _CONTAINERS},
            **{cls: functools.partial(_byte_string, cls) for cls in (bytes, bytearray)},
            **{cls: functools.partial(_bounds, cls) for cls in (slice, range)},
            collections.defaultdict: _defaultdict,
            object: lambda: object(),
            np.ndarray: self._ndarray,
            np.dtype: lambda *arguments: numpy_values.dtype(*arguments, compound=self.compound),
        }
        self._makers = {id(cls): make for cls, make in makers.items()}
        self._functions: dict[str, tuple[type[Handler], Callable[..., object]]] = {
            "_codecs.encode": (Handler, functools.partial(_byte_string, bytes)),
            "_operator.getitem": (Handler, self._item),
            "numpy.core.multiarray._reconstruct": (Handler, self._reconstruct),
            "numpy.core.multiarray.scalar": (Handler, numpy_values.scalar),
            "numpy.core.numeric._frombuffer": (ArrayHandler, self._frombuffer),
            "numpy.ma.core._mareconstruct": (Handler, self._masked),
            "dill._dill._create_array": (ArrayHandler, self._dill_array),
            "numpy.core.multiarray.dtype": (Handler, makers[np.dtype]),
            "dill._dill._load_type": (Handler, _dill_type),
        }

    def find(self, module: str, name: str) -> object | None:
        known = f"{module}.{name}"
        for old, new in _OTHER_SPELLINGS:
            known = old.sub(new, known)
        if known in self._functions:
            kind, make = self._functions[known]
            return kind(module, name, make)
        if module in pickled_names.SCALAR_MODULES and (name in _SCALAR_TYPES or dtypes.is_narrow(name)):
            scalar: object = getattr(jax.numpy, name, None)
            return scalar
        return _CLASSES.get(known)

    def maker(self, cls: object) -> Callable[..., object] | None:
        return self._makers.get(id(cls))

    def _container(self, cls: Any, items: Any = (), *rest: Any) -> object:
        if type(items) not in (list, tuple, dict) or (rest and cls is not collections.deque):
            raise NotPlain(f"a {cls.__name__} of anything but a list")
        if issubclass(cls, dict) and type(items) is not dict:
            if not all(type(pair) in (list, tuple) and len(pair) == 2 for pair in items):
                raise damaged("a dict is not made from pairs")
            self._limits.spend_on_keys(object(), (key for key, _ in items))
        elif issubclass(cls, (dict, set, frozenset)):
            self._limits.spend_on_keys(object(), items)
        return cls(items, *rest)

    def _finished(self, stored: StoredNumPy) -> StoredNumPy | HostArray:
        return stored if self._lazy else numpy_values.check_text(stored.read())

    def _from_state(self, cls: object, state: Any) -> object:
        is_subclass = cls is not np.ndarray
        if (
            type(state) is not tuple
            or len(state) != 5
            or (is_subclass and not (self.compound and isinstance(cls, Name)))
        ):
            raise NotPlain("a subclass of numpy.ndarray")
        if is_subclass:
            return Stub(Name("numpy", "ndarray.view"), (self._from_state(np.ndarray, state), cls))
        if numpy_values.is_of_objects(state):
            return numpy_values.of_objects(state)
        return self._finished(numpy_values.from_state(state))

    def _reconstruct(self, cls: object, *ignored: object) -> Unfinished:
        return Unfinished(functools.partial(self._from_state, cls), takes_array_data=True)

    def _masked(self, cls: object, base: object, *ignored: object) -> Unfinished:
        def finish(state: Any) -> object:
            checked(state, tuple)
            if (
                not self.compound
                or base is not np.ndarray
                or not (isinstance(cls, Name) or cls is masked_array_class())
                or not _is_flat(state[2])
            ):
                raise NotPlain("a masked array")
            mask = self._from_state(base, (*state[:2], np.dtype(bool), state[3], state[5]))
            parts = {"data": self._from_state(base, state[:5]), "mask": mask, "fill_value": state[6]}
            return Stub(cls, (), parts) if isinstance(cls, Name) else masked_array(**parts)

        return Unfinished(finish)

    def _dill_array(
        self, function: object, arguments: Any, state: object, attributes: object = None
    ) -> object:
        if attributes is not None and checked(attributes, dict):
            raise NotPlain("a subclass of numpy.ndarray")
        return self._from_state(checked(arguments, tuple)[0], state)

    def _frombuffer(self, data: object, dtype: object, shape: object, order: Any, axes: Any = None) -> object:
        if axes is None:
            return self._finished(numpy_values.from_bytes(data, dtype, shape, order))
        stored = numpy_values.from_bytes(data, dtype, shape)
        return numpy_values.check_text(stored.read()).transpose(numpy_values.checked_shape(axes))

    def _ndarray(self, shape: object, dtype: Any, data: object = None, *layout: Any) -> object:
        """As `dump` writes NumPy arrays."""
        if type(dtype) is str:
            dtype = numpy_values.dtype(dtype, compound=self.compound)
        if data is None and isinstance(dtype, np.dtype) and dtype.kind == "O":
            return self._reconstruct(np.ndarray)
        if layout and not (type(layout[0]) is int and layout[0] == 0 and layout[1] is None):
            raise NotPlain("an array with strides of its own")
        data = bytearray() if data is None else data
        return self._finished(numpy_values.from_bytes(data, dtype, shape, layout[2] if layout else "C"))

    def _item(self, container: Any, key: Any) -> object:
        """`dump` uses `operator.getitem` for a NumPy array's bytes, a label, and one value for another."""
        if type(container) is PayloadTable:
            return container.pop(key)
        if type(container) is tuple and type(key) is int:
            value, fact = container if len(container) == 2 and key == 0 else (None, None)
            if type(fact) is str and self._lazy:
                return Labelled(value, fact)
            if type(fact) is tuple and type(value) is list and len(fact) == len(value):
                return FieldValues(zip([checked(name, str) for name in fact], value))
            return container[key]
        if type(container) in (np.ndarray, StoredNumPy) and not container.shape and type(key) is tuple:
            array = container.read() if isinstance(container, StoredNumPy) else container
            return numpy_values.check_text(array)[()]
        raise NotPlain("operator.getitem")


def masked_array_class() -> Any:
    import numpy.ma  # NumPy imports it only on first use

    return numpy.ma.MaskedArray


def masked_array(data: object, mask: object, fill_value: object) -> object:
    for part in (data, mask) if fill_value is None else (data, mask, fill_value):
        if not _is_flat(checked(part, np.ndarray).dtype):
            raise damaged("a masked array is not made of numbers")
    return masked_array_class()(data, mask, fill_value=fill_value)


def _is_flat(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.names is None and not dtype.hasobject


def _number(cls: Any, *parts: object) -> object:
    if not all(type(part) in _NUMBERS for part in parts) or len(parts) > 1 + (cls is complex):
        raise NotPlain(f"a {cls.__name__} of anything but a number")
    with np.errstate(all="ignore"):
        return cls(*parts)


def _bounds(cls: Any, *bounds: Any) -> object:
    def is_small(bound: Any) -> bool:
        if type(bound) in (int, str):
            return bool(len(bound) < 256 if type(bound) is str else bound.bit_length() < 256)
        return bound is None or isinstance(bound, (float, bool, np.number, np.datetime64))

    if not all(map(is_small, bounds)):
        raise NotPlain(f"a {cls.__name__} of anything but numbers")
    return cls(*bounds)


def _byte_string(cls: Any, data: object = b"", encoding: object = None) -> object:
    if type(data) is str and type(encoding) is str and encoding in ("latin1", "latin-1"):
        return cls(data, "latin1")
    if type(data) is not bytes:
        raise NotPlain(f"{cls.__name__} of anything but bytes")
    return cls(data)


def _defaultdict(factory: Any = None) -> object:
    if factory is not None and not any(factory is cls for cls in (*_NUMBERS, *_CONTAINERS, str)):
        raise NotPlain("a defaultdict whose factory is no plain container or number")
    return collections.defaultdict(factory)


def _dill_type(name: object) -> object:
    if type(name) is not str or f"builtins.{name}" not in _CLASSES:
        raise NotPlain("a built-in type that dill saved")
    return _CLASSES[f"builtins.{name}"]
