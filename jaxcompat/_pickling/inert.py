"""Read any pickle without running its code or touching a device, and write it out again.

Arrays stay `Stored` records. Whatever the allow-list lacks becomes a `Foreign` note of what pickle would do.
"""

from __future__ import annotations

import importlib
import pickle
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from jaxcompat._base import paths
from jaxcompat._base.placement import Placement
from jaxcompat._jax import dtypes
from jaxcompat._pickling import loading, restricted, stock
from jaxcompat._pickling.dumping import PROTOCOL, Reducer
from jaxcompat._pickling.record import Record, Stored, encode_placed
from jaxcompat._pickling.restoring import Maker, Receiver

_PythonPickler: Any = pickle._Pickler
_PYTHON_2: Any = importlib.import_module("_compat_pickle")


class Global:
    """A class or function that the file names."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __call__(self, *arguments: Any) -> Foreign:
        return Foreign(self, arguments)

    def __repr__(self) -> str:
        return f"{self.module}.{self.name}"


class Foreign:
    """The result of a call that was not made, with everything that pickle then did to it."""

    def __init__(self, function: Any, arguments: tuple[Any, ...], keywords: Any = None) -> None:
        # `keywords` is a dict if the object comes from `__new__`.
        self.function, self.arguments, self.keywords = function, arguments, keywords
        self.items: list[Any] = []
        self.entries: list[tuple[Any, Any]] = []
        self.states: list[Any] = []
        self.setters: list[Foreign] = []

    def __call__(self, *arguments: Any) -> Foreign:
        return Foreign(self, arguments)

    def extend(self, items: Iterable[Any]) -> None:
        self.items.extend(items)

    def append(self, item: Any) -> None:
        self.items.append(item)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries.append((key, value))

    def __repr__(self) -> str:
        # Protocols 0 and 1 make an instance through copyreg._reconstructor(cls, ...).
        indirect = getattr(self.function, "name", "") == "_reconstructor" and self.arguments
        return repr(self.arguments[0] if indirect else self.function)


class Placed:
    """A device, mesh, spec or sharding."""

    def __init__(self, what: str, placement: Placement) -> None:
        self.what, self.placement = what, placement


class _Keeper(Receiver):
    def __init__(self, keep_data: bool) -> None:
        super().__init__()
        self._keep_data = keep_data

    def maker(self, record: Record) -> Maker:
        return lambda payloads: Stored(record, payloads if self._keep_data else ())

    def placed(self, what: str, placement: Placement) -> Any:
        return Placed(what, placement)

    def key(self, data: Any, impl: str) -> Any:
        return Stored(data.record._replace(key_impl=impl), data.payloads)


class _InertReader(restricted.RestrictedReader):
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = dict(restricted.RestrictedReader.dispatch)

    def find_other(self, module: str, name: str) -> Any:
        if self.proto < 3:  # these protocols use Python 2's names
            module, name = _PYTHON_2.NAME_MAPPING.get(
                (module, name), (_PYTHON_2.IMPORT_MAPPING.get(module, module), name)
            )
        original = Global(module, name)
        allowed = self.allowed(module, name)
        return original if allowed is None else _Allowed(original, allowed)

    def load_newobj(self) -> None:
        self.append({})
        self.load_newobj_ex()

    def load_newobj_ex(self) -> None:
        keywords, arguments, cls = self.stack.pop(), self.stack.pop(), self.stack.pop()
        if isinstance(cls, (Global, Foreign)):
            self.append(Foreign(cls, arguments, keywords))
        else:
            self.append(cls.__new__(cls, *arguments))

    def _instantiate(self, cls: Any, arguments: Any) -> None:
        self.append(Foreign(cls, tuple(arguments), None if arguments else {}))

    def build_other(self) -> None:
        if isinstance(self.stack[-2], Foreign):
            self.stack[-2].states.append(self.stack.pop())
        else:
            super().build_other()

    def load_pop(self) -> None:
        # A call whose result is dropped is pickle's `state_setter(obj, state)`.
        call = self.stack[-1] if self.stack else None
        if isinstance(call, Foreign) and len(call.arguments) == 2 and isinstance(call.arguments[0], Foreign):
            call.arguments[0].setters.append(call)
        super().load_pop()

    def persistent_load(self, identifier: Any) -> Any:
        raise pickle.UnpicklingError(
            "The file refers to data stored outside it. Use the library that wrote it."
        )

    def unknown_dtype(self, code: Any, flags: tuple[Any, ...]) -> Any:
        return Foreign(Global("numpy", "dtype"), (code, *flags))

    def _array(self, *arguments: Any) -> Any:
        def finish(state: Any) -> Any:
            is_plain = isinstance(arguments[0], _Allowed) and len(state) == 5
            if is_plain and not isinstance(state[2], Foreign):
                return stock.array_from_state(state)
            foreign = Foreign(Global("numpy.core.multiarray", "_reconstruct"), arguments)
            foreign.states.append(state)
            return foreign

        return stock.Unfinished(self, finish)

    dispatch[pickle.NEWOBJ[0]] = load_newobj
    dispatch[pickle.NEWOBJ_EX[0]] = load_newobj_ex
    dispatch[pickle.POP[0]] = load_pop


class _Allowed(Global):
    """Runs its safe stand-in when called with plain data, and is still written under its own name."""

    def __init__(self, original: Global, function: Any) -> None:
        super().__init__(original.module, original.name)
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        has_factory = self.name == "defaultdict"
        if has_factory or any(isinstance(argument, Foreign) for argument in arguments):
            return Foreign(self, arguments)
        return self._function(*arguments)


def read(path: str, keep_data: bool = True) -> Any:
    return loading.read(path, _InertReader, _Keeper(keep_data))


def children(node: Any) -> Iterable[tuple[str, Any]]:
    """For `paths.walk`."""
    if not isinstance(node, Foreign):
        return [] if isinstance(node, (Stored, Placed, Global)) else paths.children(node)
    found = [(f"[{index}]", value) for index, value in enumerate((*node.arguments, *node.items))]
    found += [(f".{name}", value) for name, value in (node.keywords or {}).items()]
    found += [(f"[{key!r}]", value) for key, value in node.entries]
    for state in (*node.states, *(setter.arguments[1] for setter in node.setters)):
        # A pair holds an object's __dict__ and its slots.
        is_pair = type(state) is tuple and len(state) == 2 and type(state[1]) is dict
        for part in state if is_pair else (state,):
            fields = part.items() if type(part) is dict else [("__state__", part)]
            found += [(f".{name}", value) for name, value in fields]
    return found


class Writer(_PythonPickler):  # type: ignore[misc]
    """Writes what `read` returned. The Python pickler can name a class without importing it."""

    def __init__(self, sink: Any, root: Any, portable: bool) -> None:
        super().__init__(sink, PROTOCOL)
        self._reducer = Reducer(root, portable)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Placed):
            return self._reducer.placed(encode_placed(value.what, value.placement))
        return self._reducer(value)

    def save(self, value: Any, save_persistent_id: bool = True) -> None:
        if isinstance(value, type) and dtypes.is_narrow(value.__name__):
            # Old jaxlibs give their bfloat16 a name that cannot be imported.
            value = Global("ml_dtypes", value.__name__)
        if id(value) in self.memo or not isinstance(value, (Global, Foreign)):
            super().save(value, save_persistent_id)
        elif isinstance(value, Global):
            self.save(value.module)
            self.save(value.name)
            self.write(pickle.STACK_GLOBAL)
            self.memoize(value)
        else:
            self._save_foreign(value)

    def _save_foreign(self, value: Foreign) -> None:
        self.save(value.function)
        self.save(value.arguments)
        if value.keywords is not None:
            self.save(value.keywords)
        self.write(pickle.REDUCE if value.keywords is None else pickle.NEWOBJ_EX)
        if id(value) in self.memo:  # its own arguments led back to it
            self.write(pickle.POP + self.get(self.memo[id(value)][0]))
            return
        self.memoize(value)
        for item in value.items:
            self.save(item)
            self.write(pickle.APPEND)
        for key, item in value.entries:
            self.save(key)
            self.save(item)
            self.write(pickle.SETITEM)
        for state in value.states:
            self.save(state)
            self.write(pickle.BUILD)
        for setter in value.setters:
            self.save(setter)
            self.write(pickle.POP)
