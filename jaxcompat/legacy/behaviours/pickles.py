"""Let a library's own `pickle.load` read the arrays that any stock JAX wrote."""

from __future__ import annotations

import enum
import functools
import io
import pickle
import sys
from typing import Any

import jax

from jaxcompat._base import events
from jaxcompat._jax import context, dtypes, keys, pickled_names, structures
from jaxcompat._patching.ledger import Patches
from jaxcompat._pickling.format import tokens
from jaxcompat.legacy import _modules


def apply(patches: Patches) -> None:
    patches.set(tokens, "installed", tokens.LIKE_STOCK)
    repair = dtypes.repairer()
    for module, name in pickled_names.ARRAY_FUNCTIONS:
        function = _array_function(module, name, repair)
        _modules.extend(patches, module, {name: function}.get)
        if name in vars(sys.modules.get(module, pickle)):
            patches.set(sys.modules[module], name, function)
    if keys.SUPPORTED:
        for module in pickled_names.KEY_MODULES:
            _modules.extend(patches, module, functools.partial(_key_name, module))
        patches.set(keys.Key, "__setstate__", _set_key_state)
        if keys.Base is not keys.Key:
            patches.set(keys.Base, "__abstractmethods__", frozenset())
            patches.set(keys.Base, "__setstate__", _set_key_state)
        patches.wrap(keys.Impl, "__new__", _dropping_newer_fields)
    _restore_structures(patches)
    if not _modules.exists("ml_dtypes"):
        _modules.extend(
            patches, "ml_dtypes", {name: dtypes.by_name(name).type for name in dtypes.narrow_names()}.get
        )
    for module, actual in pickled_names.numpy_aliases().items():
        patches.add_item(sys.modules, module, actual)
    for name in ("load", "loads"):
        patches.wrap(pickle, name, functools.partial(_Repairing, repair))


def _restore_structures(patches: Patches) -> None:
    """Tree structures, ShapeDtypeStructs and enums, under their old names and with their old states."""
    homes = [(module, "PyTreeDef") for module in pickled_names.TREE_MODULES]
    homes += [(module, "ShapeDtypeStruct") for module in pickled_names.STRUCT_MODULES]
    homes += [(module, name) for name, module in pickled_names.OLD_ENUMS.items()]
    for module, name in homes:
        if (cls := pickled_names.find_class(module, name)) is not None:
            _modules.extend(patches, module, {name: cls}.get)
            if isinstance(cls, enum.EnumMeta):
                patches.set(cls, "__new__", staticmethod(_new_member))
    scalars = {name: getattr(jax.numpy, name, None) for name in (*dtypes.STANDARD, "bool_", "bfloat16")}
    for module in pickled_names.SCALAR_MODULES[1:]:
        _modules.extend(patches, module, scalars.get)
    if structures.CAN_UNPICKLE_TREES:
        patches.wrap(structures.PyTreeDef, "__setstate__", _taking_old_trees)
    patches.set(structures.ShapeDtypeStruct, "__setstate__", structures.set_struct_state)


def _taking_old_trees(inner: Any) -> Any:
    return lambda self, state: inner(self, structures.tree_state(state))


class _OldEnum(TypeError):
    """Pickle cannot finish a member of an enum in two steps, so the load has to start again."""


def _new_member(cls: type[enum.Enum], *value: object) -> enum.Enum:
    if not value:
        raise _OldEnum(f"An old JAX pickled this {cls.__name__}. Read the file with jaxcompat.load.")
    return enum.Enum.__new__(cls, *value)


def _array_function(module: str, name: str, repair: Any) -> Any:
    def restore(*arguments: Any) -> Any:
        from jaxcompat._pickling.arrays import building
        from jaxcompat._pickling.objects import stock_jax

        repair()
        events.report("unpickle")
        with context.explicit_put():
            arrays = building.ArrayLoader(narrow=True)
            result = stock_jax.restore_array(arrays, *arguments)
        arrays.finish_array()
        return result

    # Stock JAX may pickle this function again, by name.
    restore.__module__, restore.__qualname__ = module, name
    return restore


def _key_name(module: str, name: str) -> Any:
    from jaxcompat._pickling.objects import stock_jax

    if name in stock_jax.KEY_CLASSES:
        return keys.Key
    actual = vars(sys.modules[keys.Impl.__module__])
    if name in actual and not name.startswith("__"):
        return actual[name]
    return stock_jax.KeyFunction(module, name) if stock_jax.KEY_FUNCTION.fullmatch(name) else None


def _set_key_state(self: Any, state: dict[str, Any]) -> None:
    from jaxcompat._pickling.arrays import building
    from jaxcompat._pickling.objects import stock_jax

    self.__class__ = keys.Key
    impl, data = stock_jax.key_parts(state)
    name = stock_jax.impl_name(impl)
    # The saved implementation has another version's fields, which would give the key another dtype.
    vars(self).update(vars(keys.wrap(building.known_impl(name, data.shape) if name else impl, data)))


def _dropping_newer_fields(inner: Any) -> Any:
    def new(cls: Any, *fields: Any, **named: Any) -> Any:
        return inner.__func__(cls, *fields[: len(cls._fields)], **named)

    return staticmethod(new)


def _load_with_old_enums(file: Any) -> Any:
    from jaxcompat._pickling.arrays import building
    from jaxcompat._pickling.objects.trusted import ObjectMaker
    from jaxcompat._pickling.streams import source
    from jaxcompat._pickling.unpicklers import running

    with context.explicit_put(), source.reading(file) as opened:
        return running.read(opened, ObjectMaker(building.ArrayLoader(narrow=True)))


class _Repairing:
    """`pickle.load` or `loads`, followed by a repair. Not a function: those would bind as methods."""

    def __init__(self, repair: Any, inner: Any) -> None:
        functools.update_wrapper(self, inner)
        self.__module__, self._repair, self._inner = "pickle", repair, inner

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        origin: Any = args[0] if args else None
        can_seek = isinstance(origin, io.IOBase) and not origin.closed and origin.seekable()
        start = origin.tell() if can_seek else 0
        try:
            return self._inner(*args, **kwargs)
        except _OldEnum:
            if not can_seek and not isinstance(origin, (bytes, bytearray, memoryview)):
                raise
            file = origin if can_seek else io.BytesIO(origin)
            file.seek(start)
            return _load_with_old_enums(file)
        finally:
            self._repair()

    def __reduce__(self) -> str:
        return str(self._inner.__name__)
