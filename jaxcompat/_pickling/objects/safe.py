"""Make objects without running any code that the file chooses.

A file may call only our own handlers and what the caller allows, and may fill only the objects that it made.
No array views memory that the file can still reach.
"""

from __future__ import annotations

import collections
import copyreg
import enum
import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jaxcompat._jax import era, pickled_names, structures
from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.errors import damaged, refusal
from jaxcompat._pickling.format.labels import FieldValues
from jaxcompat._pickling.format.stubs import Name, Stub, find_imported, name_of
from jaxcompat._pickling.objects import data_classes, graph, imports, numpy_values, stock_jax
from jaxcompat._pickling.objects.handlers import ArrayHandler, Handler, NotPlain, Unfinished, checked
from jaxcompat._pickling.objects.limits import Limits
from jaxcompat._pickling.objects.plain import PlainValues
from jaxcompat._pickling.objects.trusted import Keywords, ObjectMaker

_LISTS = (list, collections.deque, Stub)
_DICTS = (dict, collections.OrderedDict, collections.defaultdict, Stub)
_FILLING_METHODS = {"append", "extend", "__setitem__", "__setstate__"}
DILL = ("dill._dill", "dill.dill")
RECONSTRUCTOR = copyreg._reconstructor  # type: ignore[attr-defined]


class SafeMaker(ObjectMaker):
    """For `weights_only=True`: arrays, plain containers, and what the caller allows."""

    runs_code = False
    makes_any_array = False

    def __init__(
        self, arrays: ArrayDecoder, limits: Limits, stubs: bool = False, allow: Sequence[object] = ()
    ) -> None:
        super().__init__(arrays, stubs)
        self.limits = limits
        self.plain = PlainValues(limits, compound=stubs or self.makes_any_array, lazy=self.is_lazy)
        self.allowed = {id(allowed): allowed for allowed in allow}
        # By id: each instance of a class that the file made, and what the file has put into it.
        self.instances: dict[int, object] = {}
        self.held: dict[int, list[Any]] = {}
        # Reading goes on after the first of these, so that one error can name them all.
        self.refused: dict[str, None] = {}
        # Freeing a long chain of these would overflow the stack, so a load that fails empties them.
        self._fragile: list[Any] = []

    def check_result(self, result: object) -> None:
        extent = graph.survey([*self._fragile, *self.dropped_calls, result], self.held)
        self.limits.check_result(extent, is_handed_out=not self.is_lazy)

    def discard(self) -> None:
        for container in self._fragile:
            container.fill(None) if isinstance(container, np.ndarray) else container.clear()

    def refuse(self, function: object, reason: str) -> None:
        if type(function) not in (Name, Stub):  # those were listed when the file named them
            self.refused[reason] = None

    def refusal(self) -> pickle.UnpicklingError:
        return refusal(
            f"weights_only=True refuses {', '.join(self.refused)}: it allows only arrays and plain "
            "containers. Pass allow=[...] with the classes that you trust, or on_unknown='stub' to get inert "
            "records in their place. If you trust the whole file, pass weights_only=False.",
            width=100_000,
        )

    # Names

    def find_other(self, module: str, name: str) -> Any:
        for find in (self._find_builtin, self.find_structure, self._find_allowed, self.find_data):
            if (found := find(module, name)) is not None:
                return found
        if not self.stubs:
            self.refused[self.title(module, name)] = None
        return Name(module, name)

    def title(self, module: str, name: str) -> str:
        return f"{module}.{name}"

    def _find_builtin(self, module: str, name: str) -> object | None:
        if (module, name) == ("builtins", "getattr") or (module in DILL and name == "_get_attr"):
            return Handler(module, name, self._attribute)
        if module in DILL and name == "_import_module":
            return Handler(module, name, lambda *arguments: self._module(Name(module, name), arguments))
        found = stock_jax.find_handler(module, name, self.arrays, None)
        return self.plain.find(module, name) if found is None else found

    def find_structure(self, module: str, name: str) -> object | None:
        if module.partition(".")[0] in imports.JAX_PACKAGES and name in ("PyTreeDef", "ShapeDtypeStruct"):
            return pickled_names.find_class(module, name)
        is_registry = module == pickled_names.REGISTRY_MODULE and name.endswith("_registry")
        return Name(module, name) if is_registry else None

    def _find_allowed(self, module: str, name: str) -> object | None:
        """Imports nothing. A class may be saved under a name other than its own, or have moved within JAX."""
        exported = find_imported(module, name)
        for allowed in self.allowed.values():
            package, _, own_name = name_of(allowed).partition(".")
            is_jax = package in imports.JAX_PACKAGES and module.partition(".")[0] in imports.JAX_PACKAGES
            if allowed is exported or name_of(allowed) == f"{module}.{name}":
                return allowed
            if is_jax and own_name.rpartition(".")[2] == name:
                return allowed
        return None

    def find_data(self, module: str, name: str) -> object | None:
        return None

    def _module(self, function: Name, arguments: tuple[Any, ...]) -> Stub:
        """Old dill names NumPy's functions as an attribute of an imported module."""
        if checked(arguments[0], str).partition(".")[0] != "numpy":
            raise NotPlain(f"the module {arguments[0]}")
        return Stub(function, arguments)

    def _attribute(self, owner: Any, name: object, *rest: object) -> object:
        """`getattr` of such a module, or of an enum, as Python 3.11 pickles a member."""
        if rest or type(name) is not str:
            raise NotPlain("builtins.getattr")
        if (
            type(owner) is Stub
            and type(owner.stub_class) is Name
            and owner.stub_class.name == "_import_module"
        ):
            return self.find_class(checked(owner.stub_args[0], str), name)
        if not issubclass(type(owner), enum.EnumMeta):
            raise NotPlain("builtins.getattr")
        return self.run(owner, (), lambda: owner._member_map_[name])

    # Calls

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: Keywords | None) -> Any:
        self.limits.spend_on(arguments)
        if keywords:
            self.limits.spend_on([keywords])
        if type(function) is ArrayHandler and self.refused:
            return None  # the load is going to fail, so its arrays are not worth making
        if issubclass(type(function), Handler) or self.plain.maker(function):
            self._check_no_instance(arguments)
        if issubclass(type(function), Handler):
            if function.name == "_restore" and arguments and not self.arrays.has_seen(arguments[0]):
                self.limits.spend_on_record(arguments[0])
            return self._kept(function.make(*arguments))
        if (make := self.plain.maker(function)) is not None:
            return self._kept(make(*arguments))
        is_structure = function is structures.PyTreeDef or function is structures.ShapeDtypeStruct
        if is_structure and keywords is not None and not arguments:
            return self.start_structure(function)
        cls = arguments[0] if function is RECONSTRUCTOR else function
        if id(cls) not in self.allowed:
            return self.call_other(function, arguments, keywords)
        if self.refused:
            return Stub(function, arguments, keywords)
        result = super().call(function, arguments, keywords)
        # A class, or a member of an enum, is not the file's own to change.
        if id(type(result)) in self.allowed and not isinstance(result, (type, enum.Enum)):
            self.own(result, [*arguments, *(keywords or {}).values()])
        return result

    def _check_no_instance(self, values: tuple[Any, ...]) -> None:
        """Our handlers would run an instance's methods, just by comparing or indexing it."""
        for value in values if self.instances else ():
            if id(value) in self.instances:
                raise NotPlain(f"a {name_of(type(value))} where a plain value belongs")

    def call_other(self, function: Any, arguments: tuple[Any, ...], keywords: Keywords | None) -> Any:
        """For what is neither plain nor allowed."""
        cls = arguments[0] if function is RECONSTRUCTOR else function
        raise NotPlain(f"a call of {name_of(cls if id(cls) not in self.instances else type(cls))}")

    def own(self, instance: object, parts: Iterable[Any]) -> object:
        self.instances[id(instance)], self.held[id(instance)] = instance, list(parts)
        return instance

    def _kept(self, value: Any) -> Any:
        kind = type(value)
        if kind in graph.FREED_BY_RECURSION and (kind is not np.ndarray or value.dtype.hasobject):
            self._fragile.append(value)
        return value

    def finish_tree(self, state: Any) -> object:
        nodes = [checked(node, tuple) for node in checked(structures.tree_nodes(state), list)]
        self.limits.spend_on(nodes)
        for node in nodes:
            if checked(node[0], int) == structures.DICT:
                self.limits.spend_on_keys(object(), checked(node[2], list))
        return super().finish_tree(nodes)

    def finish_struct(self, state: Any) -> object:
        fields = checked(structures.struct_fields(state), dict)
        if not isinstance(fields["dtype"], np.dtype):
            raise NotPlain("a ShapeDtypeStruct of an unknown dtype")
        sharding = fields.get("sharding", fields.get("_sharding"))
        if sharding is not None and not isinstance(sharding, era.Sharding):
            raise NotPlain("a ShapeDtypeStruct with an unknown sharding")
        known = {"shape": numpy_values.checked_shape(fields["shape"]), "dtype": fields["dtype"]}
        return super().finish_struct(
            {**known, "sharding": sharding, "weak_type": fields.get("weak_type") is True}
        )

    # Filling objects

    def note_filling(self, target: object, kinds: tuple[type, ...], parts: Iterable[Any]) -> None:
        if id(target) in self.instances:
            self.limits.check_unhashed(target)
            self.held[id(target)] += parts
            # Pickle looks these up on the instance, where an earlier state could have put any function.
            if (
                type(target).__dictoffset__
                and _FILLING_METHODS & object.__getattribute__(target, "__dict__").keys()
            ):
                raise damaged("it replaces a method of an object")
        elif type(target) not in kinds:
            raise damaged(f"it puts items into a {type(target).__name__}")

    def add_items(self, target: Any, items: list[Any]) -> None:
        self.note_filling(target, _LISTS, items)
        super().add_items(target, items)

    def add_entries(self, target: Any, keys: list[Any], values: list[Any]) -> None:
        self.note_filling(target, _DICTS, values)
        self.limits.spend_on_keys(target, keys)
        super().add_entries(target, keys, values)

    def build(self, target: Any, state: Any) -> Any:
        self.limits.spend_on([state])
        inside = state if type(state) is tuple else (state,)
        if type(target) is Unfinished and any(id(value) in self.instances for value in inside):
            raise damaged("an array or a dtype has an object for its state")
        result = super().build(target, state)
        return result if result is target else self._kept(result)

    def set_state(self, target: object, state: Any) -> None:
        if id(target) in self.instances:
            self.note_filling(target, (), [state])
            if type(state) is FieldValues:
                self.run(type(target), (), lambda: data_classes.set_state(target, state))
            else:
                super().set_state(target, state)
            return
        # An OrderedDict may have attributes, as torch's do, but none that hides a method.
        is_plain = type(target) is collections.OrderedDict and type(state) is dict
        if not is_plain or any(
            type(name) is not str or name[:2] == "__" or hasattr(dict, name) for name in state
        ):
            raise refusal(
                f"The data tries to set the state of a {type(target).__name__} that it did not make."
            )
        vars(target).update(state)


class InertMaker(SafeMaker):
    """Makes no array and touches no device. Arrays stay as they are stored, and all classes are stubs."""

    is_lazy = True

    def __init__(self, limits: Limits) -> None:
        super().__init__(ArrayDecoder(), limits, stubs=True)

    def find_structure(self, module: str, name: str) -> object | None:
        return None
