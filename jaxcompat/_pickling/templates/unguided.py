"""Make a saved value for which the template has no pattern, as when it has None or an empty list there."""

from __future__ import annotations

import collections
import enum
import io
from typing import Any

import numpy as np

from jaxcompat._base import paths
from jaxcompat._pickling.arrays.building import ArrayLoader
from jaxcompat._pickling.format import labels
from jaxcompat._pickling.format.labels import FieldValues, Labelled
from jaxcompat._pickling.format.stored import Placed, Stored, StoredNumPy
from jaxcompat._pickling.format.stubs import Name, Stub, find_imported
from jaxcompat._pickling.objects import data_classes, numpy_values, plain
from jaxcompat._pickling.objects.default import DefaultMaker
from jaxcompat._pickling.objects.handlers import checked
from jaxcompat._pickling.streams.source import Source
from jaxcompat._pickling.templates import kinds
from jaxcompat._pickling.unpicklers import running

_CONTAINERS = {
    f"{kind.__module__}:{kind.__name__}": kind
    for kind in (tuple, set, frozenset, collections.OrderedDict, collections.Counter)
}


class Unguided:
    """Makes only what a load with no option would."""

    def __init__(self, arrays: ArrayLoader, maker: DefaultMaker) -> None:
        self._arrays, self._maker = arrays, maker
        self._done: dict[int, tuple[object, Any]] = {}

    def allows(self, cls: type) -> bool:
        return id(cls) in self._maker.allowed

    def make(self, saved: object, path: str) -> Any:
        with running.blaming_the_file(self._arrays):
            try:
                result = self._value(saved, path)
            except RecursionError:
                self._arrays.failure = kinds.contains_itself(f"What the file has at like{path}")
                raise self._arrays.failure from None
            except Exception:
                if not self._maker.refused:
                    raise
        if self._maker.refused:
            needed = paths.printable(paths.shortened(", ".join(self._maker.refused), 2000))
            raise ValueError(
                f"like{path} needs {needed} from the file, which load does not make "
                "by itself. Put a value with the saved structure in the template, or leave the key out."
            )
        return result

    def _value(self, saved: Any, path: str) -> Any:
        if type(saved) in kinds.PLAIN:
            return saved
        if id(saved) not in self._done:
            self._done[id(saved)] = saved, self._new(saved, path)
        return self._done[id(saved)][1]

    def _values(self, items: Any, path: str) -> list[Any]:
        if kinds.PLAIN.issuperset(map(type, items)):
            return list(items)
        return [self._value(item, f"{path}[{index}]") for index, item in enumerate(items)]

    def _new(self, saved: Any, path: str) -> Any:
        kind, maker = type(saved), self._maker
        if kind is Stored:
            record = saved.record._replace(path=path)
            return self._arrays.maker_for(record, self._arrays.target(record))(saved.payloads)
        if kind is StoredNumPy:
            return numpy_values.check_text(saved.read())
        if kind is Placed:
            return self._arrays.placed(saved.what, saved.placement)
        if kind in (list, tuple):
            return kind(self._values(saved, path))
        if kind in (set, frozenset):
            return maker.make(kind, (self._values(saved, path),), None)
        if kind is collections.deque:
            return kind(self._values(saved, path), saved.maxlen)
        if kind in (dict, collections.OrderedDict, collections.defaultdict, FieldValues):
            result: Any = kind(saved.default_factory) if kind is collections.defaultdict else kind()
            keys = self._values(saved, path)
            maker.limits.spend_on_keys(result, keys)
            result.update(
                zip(keys, [self._value(item, path + paths.item_step(key)) for key, item in saved.items()])
            )
            return result
        if kind is np.ndarray and saved.dtype.kind == "O":
            return numpy_values.of_objects((1, saved.shape, None, None, self._values(list(saved.flat), path)))
        if kind is Stub and saved.stub_name.startswith("numpy.ma.") and saved.stub_keywords:
            parts = self._value(saved.stub_keywords, path)
            return plain.masked_array(parts["data"], parts["mask"], parts["fill_value"])
        if kind is Stub:
            return self._object(saved, path)
        if kind is Labelled:
            return self._labelled(saved, path)
        return maker.find_class(saved.module, saved.name) if isinstance(saved, Name) else saved

    def _object(self, stub: Stub, path: str) -> object:
        maker = self._maker
        function, keywords = self._value(stub.stub_class, path), self._value(stub.stub_keywords, path)
        if stub.stub_setter is not None:
            maker.refused[f"a {stub.stub_name}"] = None
        result = maker.make(function, tuple(self._values(stub.stub_args, path)), keywords)
        if stub.stub_items:
            maker.add_items(result, self._values(stub.stub_items, path))
        if stub.stub_entries:
            maker.add_entries(result, *(self._values(part, path) for part in zip(*stub.stub_entries)))
        return result if stub.stub_state is None else maker.build(result, self._value(stub.stub_state, path))

    def _labelled(self, saved: Labelled, path: str) -> object:
        maker, label = self._maker, saved.label
        if label == labels.PICKLE:
            return running.read(Source(io.BytesIO(checked(saved.value, bytes))), maker)
        value, kind = self._value(saved.value, path), _CONTAINERS.get(label)
        if kind is collections.Counter:
            return kind(checked(value, dict))
        if kind is not None:
            return maker.make(kind, (value,), None)
        module, _, name = label.partition(":")
        cls: Any = find_imported(module, name)
        if not data_classes.holds_only_data(cls):
            maker.refused[f"a {label.removesuffix(labels.IN_PART).replace(':', '.')}"[:300]] = None
            return None
        maker.find_class(module, name)
        if issubclass(cls, enum.Enum):
            is_name = type(value) is str and not issubclass(cls, enum.Flag)
            return (
                maker.run(cls, (), lambda: cls._member_map_[value])
                if is_name
                else maker.make(cls, (value,), None)
            )
        if data_classes.is_made_from_a_dict(cls):
            return maker.make(cls, (value,), None)
        if data_classes.is_named_tuple(cls):
            return maker.make(cls, (), checked(value, dict))
        return maker.build(maker.make(cls, (), {}), checked(value, dict))
