"""Objects that are not arrays, and that JAX used to take for arrays everywhere."""

from __future__ import annotations

import functools
import sys
from types import CodeType, FunctionType
from typing import Protocol

from jaxcompat._jax.probe import find
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function


class Convertible(Protocol):
    def __jax_array__(self) -> object: ...


def jax_array(restore: Restorer) -> None:
    def is_converted(value: object) -> bool:
        return getattr(value, "__jax_array__", None) is not None and restore.overrules()

    def converting(today: Function) -> Function:
        def canonicalize_value(value: Convertible) -> object:
            try:
                return today(value)
            except ValueError:
                if not is_converted(value):
                    raise
            return today(value.__jax_array__())

        return canonicalize_value

    @functools.cache
    def without_table(asker: CodeType) -> Function:
        return FunctionType(asker, {**vars(sys.modules["jax._src.core"]), "pytype_aval_mappings": {}})

    def aval_of(value: Convertible) -> object:
        if is_converted(value):
            return typeof(value.__jax_array__())
        # `typeof` and `shaped_abstractify` both come here, and each has its own way to go on.
        return without_table(sys._getframe(1).f_code)(value)

    avals, typeof = find("jax._src.core:pytype_aval_mappings"), find("jax._src.core:typeof")
    is_refused = restore.change.changed <= _callers.RUNNING
    if is_refused and all([avals, typeof, find("jax._src.dtypes:canonicalize_value")]):
        # JAX looks a value's classes up in this table. `object` comes last, so no array gets that far.
        restore.patches.add_item(avals, object, aval_of)
        # The module of `grad` and `vjp` has imported the function by name.
        for module in (sys.modules["jax._src.dtypes"], sys.modules["jax._src.api"]):
            if "canonicalize_value" in vars(module):
                restore.patches.wrap(module, "canonicalize_value", converting)
