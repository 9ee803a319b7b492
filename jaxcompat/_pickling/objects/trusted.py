"""Make objects as pickle does, by calling what the file names. `safe` narrows this class."""

from __future__ import annotations

import functools
import importlib
import pickle
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from jaxcompat._jax import dtypes, pickled_names, structures
from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.errors import NOT_THE_FILES_FAULT, class_failed, damaged, lacking
from jaxcompat._pickling.format.stubs import Name, Stub, name_of
from jaxcompat._pickling.objects import graph, imports, stock_jax
from jaxcompat._pickling.objects.handlers import Handler, NotPlain, Unfinished
from jaxcompat._pickling.objects.limits import Limits, NoLimits
from jaxcompat._pickling.objects.pickle_helpers import CallAlias, find_helper
from jaxcompat._pickling.streams.payloads import Payload

_PYTHON_2: Any = importlib.import_module("_compat_pickle")
_UNPICKLER: Any = pickle._Unpickler
_LONGEST_NAME = 1000
Keywords = dict[str, Any]


class ObjectMaker:
    """What an unpickler asks for each name, call and state. With `stubs`, a missing class gives a Stub."""

    runs_code = True
    # Whether array data stays in the file until something asks for it.
    is_lazy = False

    def __init__(self, arrays: ArrayDecoder, stubs: bool = False) -> None:
        self.arrays, self.stubs = arrays, stubs
        self.limits: Limits = NoLimits()
        self._found: dict[tuple[str, str], Any] = {}
        # Calls that were not made, and whose result the pickle dropped.
        self.dropped_calls: list[Stub] = []
        self.made_stubs: list[Stub] = []
        # How many objects still wait for their state.
        self.unfinished = 0

    @contextmanager
    def closing(self) -> Iterator[None]:
        """The maker refers to itself, and would keep what it made alive until the next collection."""
        try:
            yield
        finally:
            vars(self).clear()

    def check_result(self, result: object) -> None:
        """For a result that may be deep, or contain itself."""
        if self.made_stubs:
            graph.survey([result])

    # Names

    def find_class(self, module: str, name: str, protocol: int = 3) -> Any:
        if len(module) + len(name) > _LONGEST_NAME:
            raise damaged("it has a name that no class can have")
        if protocol < 3:  # these protocols use Python 2's names
            renamed = _PYTHON_2.IMPORT_MAPPING.get(module, module), name
            module, name = _PYTHON_2.NAME_MAPPING.get((module, name), renamed)
        if (module, name) not in self._found:
            found = find_helper(module, name, self.arrays, self.find_class)
            self._found[module, name] = found if found is not None else self.find_other(module, name)
        return self._found[module, name]

    def find_other(self, module: str, name: str) -> Any:
        found = stock_jax.find_handler(module, name, self.arrays, imports.import_name)
        try:
            return found if found is not None else imports.import_name(module, name)
        except pickle.UnpicklingError:
            # A JAX without registries needs none to rebuild a tree's structure.
            if self.stubs or (module, name) == (pickled_names.REGISTRY_MODULE, "default_registry"):
                return Name(module, name)
            raise

    def unknown_names(self) -> list[str]:
        """The classes and functions that the file named, and that were neither imported nor handled."""
        return sorted(repr(found) for found in self._found.values() if type(found) is Name)

    # Calls

    def make(self, function: Any, arguments: Any, keywords: Keywords | None) -> Any:
        """`function(*arguments)`, or with keywords `function.__new__(function, *arguments, **keywords)`."""
        if type(arguments) is not tuple:
            raise damaged("the arguments of a call are not a tuple")
        if type(function) is CallAlias:
            function, arguments, keywords = function.make(*arguments)
        try:
            result = self.call(function, arguments, keywords)
        except NotPlain as error:
            return self.stub(function, arguments, keywords, str(error))
        if type(result) is not Unfinished:
            return result

        def finish(state: Any) -> Any:
            try:
                return result.finish(state)
            except NotPlain as error:
                stub = self.stub(function, arguments, keywords, str(error))
                stub.stub_state = _with_bytes(state)
                return stub

        self.unfinished += 1
        return Unfinished(finish, result.takes_array_data)

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: Keywords | None) -> Any:
        if isinstance(function, Handler):
            return function.make(*arguments)
        if isinstance(function, (Name, Stub)):
            raise NotPlain(name_of(function))
        if keywords is not None and not arguments and (unfinished := self.start_structure(function)):
            return unfinished
        if keywords is None:
            return self.run(function, arguments, lambda: function(*arguments))
        return self.run(function, arguments, lambda: function.__new__(function, *arguments, **keywords))

    def run(self, owner: object, given: tuple[Any, ...], work: Callable[[], Any]) -> Any:
        """Runs code of `owner` on values from the file. If it fails, the error names the owner."""
        try:
            return work()
        except (*NOT_THE_FILES_FAULT, NotPlain):
            raise
        except Exception as error:
            if self.stubs and any(isinstance(value, (Name, Stub)) for value in given):
                raise NotPlain(name_of(owner)) from None
            if error is self.arrays.failure or is_standard(owner) or "RESOURCE_EXHAUSTED" in str(error):
                raise
            raise class_failed(name_of(owner), error) from error

    def stub(self, function: Any, arguments: Any, keywords: Any, reason: str) -> Stub:
        if not isinstance(function, (Name, Stub)) and not callable(function):
            raise damaged("it calls something that is no function")
        if not self.stubs:
            self.refuse(function, reason)
        self.made_stubs.append(Stub(function, _with_bytes(arguments), keywords))
        return self.made_stubs[-1]

    def refuse(self, function: object, reason: str) -> None:
        raise damaged(f"it holds {reason} in the wrong place")

    def start_structure(self, cls: Any) -> Unfinished | None:
        """For JAX's classes whose state has changed between releases."""
        if cls is structures.PyTreeDef:
            return Unfinished(self.finish_tree)
        if cls is structures.ShapeDtypeStruct:
            return Unfinished(self.finish_struct)
        package, *_, name = name_of(cls).split(".")
        is_enum = package in imports.JAX_PACKAGES and name in pickled_names.OLD_ENUMS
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

    def build(self, target: Any, state: Any) -> Any:
        """Gives an object its state. Returns the object, which is a new one if `target` was Unfinished."""
        if type(target) is Unfinished:
            self.unfinished -= 1
            return target.finish(state)
        if type(target) is Stub:
            if target.stub_state is not None:
                raise damaged("an object has two states")
            target.stub_state = state
        # The narrow dtypes are shared, and another version's flags would break one for the whole process.
        elif not (issubclass(type(target), np.dtype) and dtypes.is_narrow(target.name)):
            self.set_state(target, state)
        return target

    def set_state(self, target: object, state: Any) -> None:
        # Pickle's own BUILD, which needs no more of an unpickler than its stack.
        build = functools.partial(_UNPICKLER.load_build, types.SimpleNamespace(stack=[target, state]))
        self.run(type(target), (), build)

    def add_items(self, target: Any, items: list[Any]) -> None:
        if type(target) is list:
            target.extend(items)
        elif type(target) is Stub:
            target.stub_items.extend(items)
        elif hasattr(target, "extend"):
            self.run(type(target), (), lambda: target.extend(items))
        else:
            self.run(type(target), (), lambda: [target.append(item) for item in items])

    def add_entries(self, target: Any, keys: list[Any], values: list[Any]) -> None:
        if type(target) is dict:
            target.update(zip(keys, values))
        elif type(target) is Stub:
            hash(tuple(keys))  # as the real class would
            target.stub_entries.extend(zip(keys, values))
        else:
            self.run(type(target), (), lambda: list(map(target.__setitem__, keys, values)))

    def drop(self, value: object) -> None:
        """Takes note of a call that the pickle makes only for its effect."""
        if type(value) is Stub:
            self.limits.spend_on(value.stub_args[:2])
            owner = value.stub_args[0] if len(value.stub_args) == 2 else None
            if type(owner) is Stub and owner.stub_state is None and value.stub_keywords is None:
                # This is pickle's `state_setter(owner, state)`.
                owner.stub_setter, owner.stub_state = value.stub_class, value.stub_args[1]
            else:
                self.dropped_calls.append(value)


def is_standard(owner: object) -> bool:
    """Whether a class keeps its pickled form, so that only damage makes it fail."""
    return name_of(owner).partition(".")[0] in ("builtins", "numpy", "_codecs")


def _with_bytes(values: Any) -> Any:
    """A tuple with bytes in place of what was taken for an array's data."""
    if type(values) is not tuple or Payload not in map(type, values):
        return values
    return tuple(value.take().tobytes() if type(value) is Payload else value for value in values)
