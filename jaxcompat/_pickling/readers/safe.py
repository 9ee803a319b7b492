"""The unpicklers that run none of a file's code.

A file may call only what `plain_values` and `stock` stand in for and what the caller allows, and may fill
only the containers that it made. No array views memory that the file can still reach.
"""

from __future__ import annotations

import collections
import copyreg
import enum
import pickle
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from jaxcompat._jax import era, pickled_names, structures
from jaxcompat._pickling.errors import damaged, refusal
from jaxcompat._pickling.readers import graph, lookup, numpy_values, stock
from jaxcompat._pickling.readers.limits import Limits
from jaxcompat._pickling.readers.machine import OPCODES_BETWEEN_CHECKS, Dispatch
from jaxcompat._pickling.readers.plain_values import PlainValues
from jaxcompat._pickling.readers.reader import Reader
from jaxcompat._pickling.readers.stand_ins import NotPlain, StandIn
from jaxcompat._pickling.receiving import Receiver
from jaxcompat._pickling.streams.container import Contents
from jaxcompat._pickling.stubs import Name, Stub, name_of

_LISTS = (list, collections.deque, Stub)
_DICTS = (dict, collections.OrderedDict, collections.defaultdict, Stub)
_RECONSTRUCTOR = copyreg._reconstructor  # type: ignore[attr-defined]


class SafeReader(Reader):
    """For `weights_only=True`."""

    dispatch: ClassVar[Dispatch] = dict(Reader.dispatch)

    def __init__(
        self,
        contents: Contents,
        receiver: Receiver,
        limits: Limits,
        stubs: bool,
        allow: Sequence[object] = (),
    ) -> None:
        super().__init__(contents, receiver, stubs)
        self._limits, self._plain = limits, PlainValues(limits, compound=stubs, lazy=self.is_lazy)
        self._allowed = {id(allowed): allowed for allowed in allow}
        # By id, the instances of allowed classes that the file made.
        self._instances: dict[int, object] = {}
        # Freeing a long chain of these would overflow the stack, so a load that fails empties them.
        self._fragile: list[Any] = []

    def load(self) -> Any:
        try:
            result = super().load()
            extent = graph.survey([*self._fragile, *self.dropped_calls, result], self._instances)
            self._limits.check_result(extent, is_handed_out=not self.is_lazy)
            return result
        except BaseException:
            for container in self._fragile:
                container.fill(None) if isinstance(container, np.ndarray) else container.clear()
            raise

    def note_progress(self) -> None:
        self._limits.count_opcodes(OPCODES_BETWEEN_CHECKS)

    def is_at_array_data(self) -> bool:
        function, shape, dtype = [None, None, None, *self.stack[-3:]][-3:]
        is_portable = function is np.ndarray and type(shape) is tuple and type(dtype) is str
        return is_portable or super().is_at_array_data()

    # Names

    def find_other(self, module: str, name: str) -> Any:
        for found in (
            stock.stand_in(module, name, self.receiver, None),
            self._plain.find(module, name),
            self.find_structure(module, name),
            self._find_allowed(module, name),
        ):
            if found is not None:
                return found
        if not self.stubs:
            raise self.refusal(f"{module}.{name}")
        return Name(module, name)

    def find_structure(self, module: str, name: str) -> object | None:
        if module.partition(".")[0] in lookup.JAX_PACKAGES and name in ("PyTreeDef", "ShapeDtypeStruct"):
            return pickled_names.find_class(module, name)
        is_registry = module == pickled_names.REGISTRY_MODULE and name.endswith("_registry")
        return Name(module, name) if is_registry else None

    def _find_allowed(self, module: str, name: str) -> object | None:
        """Imports nothing. A class may be saved under a name other than its own, or have moved within JAX."""
        if not self._allowed:
            return None
        if (module, name) == ("builtins", "getattr"):
            return StandIn(module, name, self._enum_member)
        exported = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        for allowed in self._allowed.values():
            package, _, own_name = name_of(allowed).partition(".")
            is_jax = package in lookup.JAX_PACKAGES and module.partition(".")[0] in lookup.JAX_PACKAGES
            if allowed is exported or name_of(allowed) == f"{module}.{name}":
                return allowed
            if is_jax and own_name.rpartition(".")[2] == name:
                return allowed
        return None

    def _enum_member(self, cls: Any, name: object) -> object:
        """Python 3.11 pickles an enum's member as `getattr(cls, name)`."""
        if id(cls) not in self._allowed or not isinstance(cls, enum.EnumMeta) or type(name) is not str:
            raise NotPlain("builtins.getattr")
        return self.run(cls, (), lambda: cls[name])

    def refusal(self, what: str) -> pickle.UnpicklingError:
        return refusal(
            f"weights_only=True refuses {what}: it allows only arrays and plain containers. Pass "
            "allow=[...] with the classes that you trust, or on_unknown='stub' to get inert records in "
            "their place. If you trust the whole file, load it without weights_only."
        )

    def get_extension(self, code: int) -> None:
        raise refusal(
            f"The data names a class by the copyreg extension code {code}, which only a plain load reads."
        )

    def load_put(self) -> None:
        index = int(self.readline()[:-1])
        if not 0 <= index < 2**32:  # larger numbers can be chosen to share a hash
            raise damaged("a memo's number is out of range")
        self.memo[index] = self.stack[-1]

    # Calls

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        self._limits.spend_on(arguments)
        if keywords:
            self._limits.spend_on([keywords])
        if isinstance(function, StandIn):
            if function.name == "_restore" and arguments and not self.receiver.has_seen(arguments[0]):
                self._limits.spend_on_record(arguments[0])
            return self._kept(function.make(*arguments))
        if (make := self._plain.maker(function)) is not None:
            return self._kept(make(*arguments))
        is_structure = function is structures.PyTreeDef or function is structures.ShapeDtypeStruct
        if is_structure and keywords is not None and not arguments:
            return self.start_structure(function)
        cls = arguments[0] if function is _RECONSTRUCTOR else function
        if id(cls) not in self._allowed:
            raise NotPlain(name_of(cls))
        result = super().call(function, arguments, keywords)
        # A class, or a member of an enum, is not the file's own to change.
        if id(type(result)) in self._allowed and not isinstance(result, (type, enum.Enum)):
            self._instances[id(result)] = result
        return result

    def _kept(self, value: Any) -> Any:
        if type(value) in graph.FREED_BY_RECURSION and (
            type(value) is not np.ndarray or value.dtype.hasobject
        ):
            self._fragile.append(value)
        return value

    def finish_tree(self, state: Any) -> object:
        nodes = structures.tree_nodes(state)
        self._limits.spend_on(nodes)
        for node in nodes:
            if node[0] == structures.DICT:
                self._limits.spend_on_keys(object(), node[2])
        return super().finish_tree(nodes)

    def finish_struct(self, state: Any) -> object:
        fields = structures.struct_fields(state)
        if not isinstance(fields["dtype"], np.dtype):
            raise NotPlain("a ShapeDtypeStruct of an unknown dtype")
        sharding = fields.get("sharding", fields.get("_sharding"))
        if sharding is not None and not isinstance(sharding, era.Sharding):
            raise NotPlain("a ShapeDtypeStruct with an unknown sharding")
        checked = {"shape": numpy_values.checked_shape(fields["shape"]), "dtype": fields["dtype"]}
        return super().finish_struct(
            {**checked, "sharding": sharding, "weak_type": fields.get("weak_type") is True}
        )

    # Filling objects

    def _check_own(self, kinds: tuple[type, ...]) -> None:
        target = self.stack[-1]
        if type(target) not in kinds and id(target) not in self._instances:
            raise damaged(f"it puts items into a {type(target).__name__}")

    def add_items(self, items: list[Any]) -> None:
        self._check_own(_LISTS)
        super().add_items(items)

    def add_entries(self, keys: list[Any], values: list[Any]) -> None:
        self._check_own(_DICTS)
        self._limits.spend_on_keys(self.stack[-1], keys)
        super().add_entries(keys, values)

    def load_dict(self) -> None:
        items = self.pop_mark()
        self.append({})
        self.add_entries(items[::2], items[1::2])

    def load_additems(self) -> None:
        items = self.pop_mark()
        if type(self.stack[-1]) is not set:
            raise damaged(f"it puts items into a {type(self.stack[-1]).__name__}")
        self._limits.spend_on_keys(self.stack[-1], items)
        self.stack[-1].update(items)

    def load_frozenset(self) -> None:
        items = self.pop_mark()
        self._limits.spend_on_keys(object(), items)
        self.append(frozenset(items))

    def load_build(self) -> None:
        self._limits.spend_on(self.stack[-1:])
        super().load_build()
        self._kept(self.stack[-1])

    def load_pop(self) -> None:
        if self.stack and isinstance(self.stack[-1], Stub):
            self._limits.spend_on(self.stack[-1].stub_args[:2])
        super().load_pop()

    def set_state(self, target: object, state: Any) -> None:
        if id(target) in self._instances:
            return super().set_state(target, state)
        # An OrderedDict may have attributes, as torch's do, but none that hides a method.
        is_plain = type(target) is collections.OrderedDict and type(state) is dict
        if not is_plain or any(
            type(name) is not str or name[:2] == "__" or hasattr(dict, name) for name in state
        ):
            raise self.refusal(f"to set the state of a {type(target).__name__}")
        vars(target).update(state)
        return None

    def load_readonly_buffer(self) -> None:
        raise damaged("it has a buffer that is not out of band")

    dispatch[pickle.PUT[0]] = load_put
    dispatch[pickle.DICT[0]] = load_dict
    dispatch[pickle.ADDITEMS[0]] = load_additems
    dispatch[pickle.FROZENSET[0]] = load_frozenset
    dispatch[pickle.BUILD[0]] = load_build
    dispatch[pickle.POP[0]] = load_pop
    dispatch[pickle.READONLY_BUFFER[0]] = load_readonly_buffer


class InertReader(SafeReader):
    """Makes no array and touches no device. Arrays stay as they are stored, and all classes are stubs."""

    is_lazy = True

    def __init__(self, contents: Contents, limits: Limits) -> None:
        super().__init__(contents, Receiver(), limits, stubs=True)

    def find_structure(self, module: str, name: str) -> object | None:
        return None
