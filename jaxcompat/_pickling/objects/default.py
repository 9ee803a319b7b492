"""What `load` makes with no option: all that `safe` does, and the imported classes that only hold data."""

from __future__ import annotations

import collections
import enum
import pickle
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from jaxcompat._jax import pickled_names
from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.errors import refusal
from jaxcompat._pickling.format.stubs import find_imported, name_of
from jaxcompat._pickling.objects import data_classes, imports, library_functions, plain, standard
from jaxcompat._pickling.objects.handlers import Handler, NotPlain, checked
from jaxcompat._pickling.objects.limits import Limits
from jaxcompat._pickling.objects.safe import DILL, RECONSTRUCTOR, SafeMaker
from jaxcompat._pickling.objects.trusted import Keywords


class DefaultMaker(SafeMaker):
    makes_any_array = True

    def __init__(
        self, arrays: ArrayDecoder, limits: Limits, stubs: bool = False, allow: Sequence[object] = ()
    ) -> None:
        super().__init__(arrays, limits, stubs, allow)
        # By the id of a class that the file has named.
        self._makers: dict[int, standard.Maker] = {}
        self._data_classes: set[int] = set()
        # By id, the mappings that were made from a dict. The file may not change them.
        self._mappings: dict[int, object] = {}
        limits.hashed_parts = self._hashed_parts

    def refusal(self) -> pickle.UnpicklingError:
        return refusal(
            f"The data needs {', '.join(self.refused)}. load runs none of a file's code: beside arrays and "
            "plain values, it rebuilds only named tuples, enums, dataclasses and pytree classes that are "
            "already imported, and JAX's functions. Import those first, pass allow=[...] with the classes "
            "and functions that you trust, pass like= with a template, or pass on_unknown='stub' to get "
            "inert records in their place. If you trust the whole file, pass weights_only=False.",
            width=100_000,
        )

    def title(self, module: str, name: str) -> str:
        if module not in sys.modules:
            return f"{module}.{name} (not imported)"
        return f"{module}.{name}{' (not found)' if find_imported(module, name) is None else ''}"

    def find_data(self, module: str, name: str) -> object | None:
        if (known := standard.find(module, name)) is not None:
            if known[1] is not None:
                self._makers[id(known[0])] = known[1]
            return known[0]
        if (module, name) == ("collections", "Counter"):
            self._makers[id(collections.Counter)] = lambda items: collections.Counter(checked(items, dict))
            return collections.Counter
        if module in DILL and name == "_create_namedtuple":
            return Handler(module, name, self._named_tuple_class)
        if module.startswith("numpy.ma") and name == "MaskedArray":
            self._makers[id(plain.masked_array_class())] = plain.masked_array
            return plain.masked_array_class()  # type: ignore[no-any-return]
        if module.partition(".")[0] in imports.JAX_PACKAGES and name in pickled_names.OLD_ENUMS:
            found = pickled_names.find_class(module, name)
            self.allowed[id(found)] = found
            return found
        found = library_functions.find(module, name)
        if data_classes.holds_only_data(found):
            self._data_classes.add(id(found))
            return found
        return found if library_functions.is_known(found) else None

    def _named_tuple_class(self, name: object, fields: object, module: object, *defaults: object) -> object:
        """dill saves the class of every named tuple by value. The imported one will do, if it is the same."""
        cls = self.find_class(checked(module, str), checked(name, str))
        if isinstance(cls, type) and getattr(cls, "_fields", None) != checked(fields, tuple):
            raise NotPlain(f"{module}.{name} (its fields have changed)")
        return cls

    def call_other(self, function: Any, arguments: tuple[Any, ...], keywords: Keywords | None) -> Any:
        if id(function) in self._makers:
            make = self._makers[id(function)]
            return self.run(function, (), lambda: make(*arguments, **(keywords or {})))
        if function is RECONSTRUCTOR and id(arguments[0]) in self._data_classes:
            return self._from_old_protocol(*arguments)
        if id(function) not in self._data_classes:
            return super().call_other(function, arguments, keywords)
        return self.run(function, (), lambda: self._instance(function, arguments, keywords))

    def _instance(self, cls: Any, arguments: tuple[Any, ...], keywords: Keywords | None) -> object:
        if issubclass(cls, enum.Enum):
            (value,) = arguments
            if type(value) not in (list, dict, set):
                self.limits.spend_on_keys(object(), [value])
            return data_classes.member(cls, value)
        if keywords is None and len(arguments) == 1 and data_classes.is_made_from_a_dict(cls):
            result = data_classes.from_dict(cls, arguments[0], self.limits.spend, self._mappings)
            self._mappings[id(result)], self.held[id(result)] = result, list(arguments[0].values())
            return result
        data_classes.check_restorable(cls)
        return self.own(data_classes.new(cls, arguments, keywords), [*arguments, *(keywords or {}).values()])

    def _from_old_protocol(self, cls: Any, base: object, contents: Any) -> object:
        """Protocols 0 and 1 give the value of the built-in base, such as a dict subclass's items."""
        if base is tuple and data_classes.is_named_tuple(cls):
            return self.call_other(cls, checked(contents, tuple), {})
        instance = self.call_other(cls, (contents,) if base is tuple else (), {})
        if base is dict:
            self.add_entries(instance, list(checked(contents, dict)), list(contents.values()))
        elif base is list:
            self.add_items(instance, checked(contents, list))
        elif base not in (object, tuple):
            raise NotPlain(name_of(cls))
        return instance

    def _is_rebuilt(self, value: object) -> bool:
        kind = id(type(value))
        return kind in self._data_classes and id(value) in self.instances and kind not in self.allowed

    def _hashed_parts(self, value: object) -> Iterable[object] | None:
        if id(value) in self._mappings:
            return self.held[id(value)]
        if not self._is_rebuilt(value) or type(value).__hash__ is object.__hash__:
            return None
        if not data_classes.hashes_plainly(type(value)):
            self.refused[f"{name_of(type(value))} (as a key, its __hash__ would run)"] = None
            raise self.refusal()
        return self.held[id(value)]

    def _base(self, target: object, kind: type, parts: list[Any]) -> Any:
        """The built-in class whose own methods fill `target`."""
        self.note_filling(target, (), parts)
        if not issubclass(base := data_classes.base_of(type(target)), kind):
            self.refused[f"{name_of(type(target))} (its methods would run to add items)"] = None
            raise self.refusal()
        return base

    def add_items(self, target: Any, items: list[Any]) -> None:
        if self._is_rebuilt(target):
            self._base(target, list, items).extend(target, items)
        else:
            super().add_items(target, items)

    def add_entries(self, target: Any, keys: list[Any], values: list[Any]) -> None:
        if not self._is_rebuilt(target):
            return super().add_entries(target, keys, values)
        base = self._base(target, dict, values)
        self.limits.spend_on_keys(target, keys)
        for key, value in zip(keys, values):
            base.__setitem__(target, key, value)
        return None

    def set_state(self, target: object, state: Any) -> None:
        if self._is_rebuilt(target):
            self.note_filling(target, (), ())
            self.held[id(target)] += self.run(type(target), (), lambda: data_classes.set_state(target, state))
        else:
            super().set_state(target, state)
