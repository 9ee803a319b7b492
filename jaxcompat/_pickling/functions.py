"""Save a wrapped function, such as `jax.nn.relu` or a jitted one, by its name.

Pickle would save such an object's fields, and then fail on the plain function inside it.
"""

from __future__ import annotations

import functools
import pkgutil
import sys
from types import FunctionType, MethodType
from typing import Any

_PUBLIC_MODULES = (
    *("jax.nn", "jax.numpy", "jax.lax", "jax.random", "jax", "jax.nn.initializers", "jax.numpy.linalg"),
    *("jax.numpy.fft", "jax.scipy.special", "jax.scipy.linalg", "jax.tree_util", "jax.image"),
)


def by_name(module: str, name: str) -> tuple[Any, ...]:
    """The reduction that imports a name when it is loaded, without importing it now."""
    return pkgutil.resolve_name, (f"{module}:{name}",)


def reduce_function(function: Any) -> Any:
    """NotImplemented for a function that has no name, or that pickle names well by itself."""
    kind = type(function)
    module = getattr(function, "__module__", None) if kind is FunctionType else kind.__module__
    is_jax = isinstance(module, str) and module.partition(".")[0] in ("jax", "jaxlib")
    if not is_jax or kind is MethodType:
        return NotImplemented
    # JAX's private modules come and go, so a public name is preferred.
    for public in _PUBLIC_MODULES:
        for name, value in list(getattr(sys.modules.get(public), "__dict__", {}).items()):
            if value is function and not name.startswith("_"):
                return by_name(public, name)
    name = getattr(function, "__qualname__", "")
    owner = sys.modules.get(getattr(function, "__module__", ""))
    found = functools.reduce(lambda parent, part: getattr(parent, part, None), str(name).split("."), owner)
    return name if found is function else NotImplemented
