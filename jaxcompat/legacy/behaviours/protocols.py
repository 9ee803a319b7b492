"""Objects that are not arrays, and that JAX used to take for arrays everywhere."""

from __future__ import annotations

import functools
import sys
from types import CodeType, FunctionType
from typing import Protocol, cast

from jaxcompat._jax.probe import find
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function


class Convertible(Protocol):
    def __jax_array__(self) -> object: ...


def jax_array(restore: Restorer) -> None:
    """JAX finds an abstract value by class. An entry for `object` is asked last, so it slows no array."""
    avals = find("jax._src.core:pytype_aval_mappings")
    handlers = find("jax._src.dtypes:canonicalize_value_handlers")
    is_on = [True]

    def converted(value: object) -> object:
        return cast(Convertible, value).__jax_array__() if is_on and restore.applies() else value

    @functools.cache
    def without_table(asker: CodeType) -> Function:
        return FunctionType(asker, {**vars(sys.modules["jax._src.core"]), "pytype_aval_mappings": {}})

    def aval_of(value: object) -> object:
        if getattr(value, "__jax_array__", None) is None or not restore.overrules():
            # `typeof` and `shaped_abstractify` each have their own way to go on.
            return without_table(sys._getframe(1).f_code)(value)
        # jaxlib cannot forget a handler, so this one does nothing once the layer is off.
        handlers[type(value)] = converted
        return typeof(converted(value))

    typeof = find("jax._src.core:typeof")
    if avals is not None and handlers is not None and restore.change.changed <= _callers.RUNNING:
        restore.patches.add_item(avals, object, aval_of)
        restore.patches.on_stop(is_on.clear)
