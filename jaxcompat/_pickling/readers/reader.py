"""The unpickler in Python. It runs a trusted file's code, and is the base of the safe readers.

Unlike the one in C, it can read an array's bytes straight into aligned memory, and replace an object that an
old release built in two steps.
"""

from __future__ import annotations

import importlib
import pickle
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import dtypes, pickled_names, structures
from jaxcompat._pickling.errors import class_failed, damaged, lacking, refusal
from jaxcompat._pickling.readers import lookup, stock
from jaxcompat._pickling.readers.machine import Dispatch, Machine
from jaxcompat._pickling.readers.spellings import Spelling, own_stand_in
from jaxcompat._pickling.readers.stand_ins import NotPlain, StandIn, TakesArrayData, Unfinished
from jaxcompat._pickling.receiving import Receiver
from jaxcompat._pickling.streams.container import Contents
from jaxcompat._pickling.streams.payloads import Payload
from jaxcompat._pickling.stubs import Name, Stub, name_of

_PYTHON_2: Any = importlib.import_module("_compat_pickle")
_LONGEST_NAME = 1000
# These already name their cause, or have one outside the file.
NOT_THE_FILES_FAULT = (pickle.UnpicklingError, PlacementError, MemoryError, OSError, Warning)


class Reader(Machine):
    """With `stubs`, what cannot be imported becomes a Name or a Stub."""

    dispatch: ClassVar[Dispatch] = dict(Machine.dispatch)

    def __init__(self, contents: Contents, receiver: Receiver, stubs: bool = False) -> None:
        super().__init__(contents)
        self.receiver, self.stubs = receiver, stubs
        self._found: dict[tuple[str, str], Any] = {}
        # Calls that were not made, and whose result the pickle dropped.
        self.dropped_calls: list[Stub] = []
        self.has_made_stubs = False

    def is_at_array_data(self) -> bool:
        stack = self.stack
        outer, waiting = ([None, None, *(marked[-1] if marked else None for marked in self.metastack[-2:])])[
            -2:
        ]
        if len(stack) == 4 and isinstance(stack[2], np.dtype):
            # NumPy's state is a version, a shape, a dtype, an order and then the data.
            return isinstance(outer, TakesArrayData) or (
                isinstance(waiting, Unfinished) and waiting.takes_array_data
            )
        if isinstance(waiting, TakesArrayData):
            return not stack or waiting.name == "_restore"
        # A call with three arguments has no mark.
        return len(stack) >= 3 and isinstance(stack[-3], TakesArrayData) and stack[-3].name == "_restore"

    # Names

    def find_class(self, module: str, name: str) -> Any:
        if len(module) + len(name) > _LONGEST_NAME:
            raise damaged("it has a name that no class can have")
        if self.proto < 3:  # these protocols use Python 2's names
            renamed = _PYTHON_2.IMPORT_MAPPING.get(module, module), name
            module, name = _PYTHON_2.NAME_MAPPING.get((module, name), renamed)
        if (module, name) not in self._found:
            found = own_stand_in(module, name, self.receiver, self.find_class)
            self._found[module, name] = found if found is not None else self.find_other(module, name)
        return self._found[module, name]

    def find_other(self, module: str, name: str) -> Any:
        found = stock.stand_in(module, name, self.receiver, lookup.import_name)
        try:
            return found if found is not None else lookup.import_name(module, name)
        except pickle.UnpicklingError:
            # A JAX without registries needs none to rebuild a tree's structure.
            if self.stubs or (module, name) == (pickled_names.REGISTRY_MODULE, "default_registry"):
                return Name(module, name)
            raise

    def unknown_names(self) -> list[str]:
        """The classes and functions that the file named, and that were neither imported nor stood in for."""
        return sorted(repr(found) for found in self._found.values() if type(found) is Name)

    def persistent_load(self, identifier: object) -> Any:
        raise refusal("The data refers to values that are stored outside it. Use the library that wrote it.")

    # Calls

    def load_reduce(self) -> None:
        arguments = self.stack.pop()
        self.stack[-1] = self.make(self.stack[-1], arguments, None)

    def load_newobj(self) -> None:
        arguments = self.stack.pop()
        self.stack[-1] = self.make(self.stack[-1], arguments, {})

    def load_newobj_ex(self) -> None:
        keywords, arguments = self.stack.pop(), self.stack.pop()
        if type(keywords) is not dict:
            raise damaged("the keywords of a call are not a dict")
        self.stack[-1] = self.make(self.stack[-1], arguments, keywords)

    def _instantiate(self, cls: Any, arguments: list[Any]) -> None:
        self.append(self.make(cls, tuple(arguments), None if arguments else {}))

    def make(self, function: Any, arguments: Any, keywords: dict[str, Any] | None) -> Any:
        """`function(*arguments)`, or with keywords `function.__new__(function, *arguments, **keywords)`."""
        if type(arguments) is not tuple:
            raise damaged("the arguments of a call are not a tuple")
        if isinstance(function, Spelling):
            function, arguments, keywords = function.make(*arguments)
        try:
            result = self.call(function, arguments, keywords)
        except NotPlain as error:
            return self.stub(function, arguments, keywords, str(error))
        if isinstance(result, Unfinished):
            return self._awaiting_state(result, function, arguments, keywords)
        return result

    def _awaiting_state(self, inner: Unfinished, function: Any, arguments: Any, keywords: Any) -> Unfinished:
        def finish(state: Any) -> Any:
            try:
                return inner.finish(state)
            except NotPlain as error:
                stub = self.stub(function, arguments, keywords, str(error))
                stub.stub_state = _with_bytes(state)
                return stub

        result = Unfinished(finish, inner.takes_array_data)
        result.memo_key = len(self.memo)
        self.unfinished += 1
        return result

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        if isinstance(function, StandIn):
            return function.make(*arguments)
        if isinstance(function, (Name, Stub)):
            raise NotPlain(name_of(function))
        if keywords is not None and not arguments and (unfinished := self.start_structure(function)):
            return unfinished
        if keywords is None:
            return self.run(function, arguments, lambda: function(*arguments))
        return self.run(function, arguments, lambda: function.__new__(function, *arguments, **keywords))

    def run(self, owner: object, given: tuple[Any, ...], work: Callable[[], Any]) -> Any:
        """Runs code of `owner` on values from the file, and blames the right one if it fails."""
        try:
            return work()
        except NOT_THE_FILES_FAULT:
            raise
        except Exception as error:
            if self.stubs and any(isinstance(value, (Name, Stub)) for value in given):
                raise NotPlain(name_of(owner)) from None
            if error is self.receiver.failure or is_standard(owner) or "RESOURCE_EXHAUSTED" in str(error):
                raise
            raise class_failed(name_of(owner), error) from error

    def stub(self, function: Any, arguments: Any, keywords: Any, reason: str) -> Stub:
        if not self.stubs:
            raise self.refusal(reason)
        if not isinstance(function, (Name, Stub)) and not callable(function):
            raise damaged("it calls something that is no function")
        self.has_made_stubs = True
        return Stub(function, _with_bytes(arguments), keywords)

    def refusal(self, what: str) -> pickle.UnpicklingError:
        return damaged(f"it holds {what} in the wrong place")

    def start_structure(self, cls: Any) -> Unfinished | None:
        """For JAX's classes whose state has changed between releases."""
        if cls is structures.PyTreeDef:
            return Unfinished(self.finish_tree)
        if cls is structures.ShapeDtypeStruct:
            return Unfinished(self.finish_struct)
        package, *_, name = name_of(cls).split(".")
        is_enum = package in lookup.JAX_PACKAGES and name in pickled_names.OLD_ENUMS
        return Unfinished(cls) if is_enum else None

    def finish_tree(self, state: Any) -> object:
        if not structures.CAN_UNPICKLE_TREES:
            raise lacking("a pickled PyTreeDef", "Upgrade JAX, or take the arrays with like=.")
        nodes = structures.tree_nodes(state)
        if any(isinstance(value, (Name, Stub)) for node in nodes for value in node[2:4]):
            raise NotPlain("the structure of a tree of such classes")
        if not structures.is_sound_tree(nodes):
            raise damaged("the nodes of a PyTreeDef do not form a tree")
        tree = structures.PyTreeDef.__new__(structures.PyTreeDef)
        self.run(structures.PyTreeDef, (), lambda: tree.__setstate__(structures.tree_state(state)))
        return tree

    def finish_struct(self, state: Any) -> object:
        result = object.__new__(structures.ShapeDtypeStruct)
        structures.set_struct_state(result, state)
        return result

    # Filling objects

    def load_build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if isinstance(target, Unfinished):
            result = self.stack[-1] = target.finish(state)
            self.unfinished -= 1
            # It was memoized right after it was made. Python 2 counted from 1.
            for key in (target.memo_key, target.memo_key + 1):
                if self.memo.get(key) is target:
                    self.memo[key] = result
        elif isinstance(target, Stub):
            if target.stub_state is not None:
                raise damaged("an object has two states")
            target.stub_state = state
        # The narrow dtypes are shared, and another version's flags would break one for the whole process.
        elif not (isinstance(target, np.dtype) and dtypes.is_narrow(target.name)):
            self.set_state(target, state)

    def set_state(self, target: object, state: object) -> None:
        self.append(state)
        self.run(type(target), (), super().load_build)

    def load_append(self) -> None:
        self.add_items([self.stack.pop()])

    def load_appends(self) -> None:
        self.add_items(self.pop_mark())

    def add_items(self, items: list[Any]) -> None:
        target = self.stack[-1]
        if type(target) is list:
            target.extend(items)
        elif isinstance(target, Stub):
            target.stub_items.extend(items)
        elif hasattr(target, "extend"):
            self.run(type(target), (), lambda: target.extend(items))
        else:
            self.run(type(target), (), lambda: [target.append(item) for item in items])

    def load_setitem(self) -> None:
        value, key = self.stack.pop(), self.stack.pop()
        self.add_entries([key], [value])

    def load_setitems(self) -> None:
        items = self.pop_mark()
        if len(items) % 2:
            raise damaged("a key has no value")
        self.add_entries(items[::2], items[1::2])

    def add_entries(self, keys: list[Any], values: list[Any]) -> None:
        target = self.stack[-1]
        if type(target) is dict:
            target.update(zip(keys, values))
        elif isinstance(target, Stub):
            hash(tuple(keys))  # as the real class would
            target.stub_entries.extend(zip(keys, values))
        else:
            self.run(type(target), (), lambda: list(map(target.__setitem__, keys, values)))

    def load_pop(self) -> None:
        call = self.stack[-1] if self.stack else None
        if isinstance(call, Stub):
            owner = call.stub_args[0] if len(call.stub_args) == 2 else None
            if isinstance(owner, Stub) and owner.stub_state is None and call.stub_keywords is None:
                # This is pickle's `state_setter(owner, state)`.
                owner.stub_setter, owner.stub_state = call.stub_class, call.stub_args[1]
            else:
                self.dropped_calls.append(call)
        super().load_pop()

    dispatch[pickle.REDUCE[0]] = load_reduce
    dispatch[pickle.NEWOBJ[0]] = load_newobj
    dispatch[pickle.NEWOBJ_EX[0]] = load_newobj_ex
    dispatch[pickle.BUILD[0]] = load_build
    dispatch[pickle.APPEND[0]] = load_append
    dispatch[pickle.APPENDS[0]] = load_appends
    dispatch[pickle.SETITEM[0]] = load_setitem
    dispatch[pickle.SETITEMS[0]] = load_setitems
    dispatch[pickle.POP[0]] = load_pop


def is_standard(owner: object) -> bool:
    """Whether a class keeps its pickled form, so that only damage makes it fail."""
    return name_of(owner).partition(".")[0] in ("builtins", "numpy", "_codecs")


def _with_bytes(values: Any) -> Any:
    """A tuple with bytes in place of what was taken for an array's data."""
    if type(values) is not tuple or Payload not in map(type, values):
        return values
    return tuple(value.take().tobytes() if type(value) is Payload else value for value in values)
