"""Save a wrapped function, such as `jax.nn.relu` or a jitted one, by its name.

Pickle would save such an object's fields, and then fail on the plain function inside it.
"""

from __future__ import annotations

import functools
import pkgutil
import sys
from collections.abc import Iterable
from types import FunctionType, MethodType
from typing import Any

from jaxcompat._jax.pickled_names import PUBLIC_MODULES


def by_name(module: str, name: str) -> tuple[Any, ...]:
    """The reduction that imports a name when it is loaded, without importing it now."""
    return pkgutil.resolve_name, (f"{module}:{name}",)


def reduce_function(function: Any) -> Any:
    """NotImplemented for a function that has no name, or that pickle names well by itself."""
    kind = type(function)
    module, name = str(getattr(function, "__module__", "")), str(getattr(function, "__qualname__", ""))
    # The class of an old jaxlib's jitted functions has no module.
    home = module if kind is FunctionType else getattr(kind, "__module__", "jaxlib")
    is_jax = home.partition(".")[0] in ("jax", "jaxlib")
    if kind is MethodType or not (is_jax or kind is FunctionType):
        return NotImplemented
    # JAX's private modules come and go, so a public name is preferred.
    if is_jax and (public := _exported(function, PUBLIC_MODULES)):
        return public
    owner = sys.modules.get(module)
    if functools.reduce(lambda parent, part: getattr(parent, part, None), name.split("."), owner) is function:
        return name
    # A library may keep a lambda under a name. A script's variables mean nothing to another program.
    return (module != "__main__" and _exported(function, [module])) or NotImplemented


def _exported(function: object, modules: Iterable[str]) -> tuple[Any, ...] | None:
    for module in modules:
        names = [
            name
            for name, value in list(getattr(sys.modules.get(module), "__dict__", {}).items())
            if value is function
        ]
        if names:
            return by_name(module, min(names, key=lambda name: name.startswith("_")))
    return None
