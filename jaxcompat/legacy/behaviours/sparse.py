"""The functions of `jax.experimental.sparse` that worked on a matrix's buffers, and now take the matrix."""

from __future__ import annotations

import functools
import sys
from types import ModuleType

import jax

from jaxcompat._history.changes.sparse import ON_BUFFERS_UNTIL, PACKAGE
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function


def _on_buffers(module: ModuleType, name: str, today: Function, /, *args: object, **kwargs: object) -> object:
    if name.endswith("fromdense"):
        return tuple(jax.tree_util.tree_leaves(today(*args, **kwargs)))
    if name.startswith("coo"):
        kwargs["spinfo"] = module.COOInfo(kwargs.pop("shape"))
    if name.endswith("dot_general"):
        kwargs["preferred_element_type"] = None
    # JAX has kept each old function under a private name.
    return getattr(module, f"_{name}")(*args, **kwargs)


def buffers(restore: Restorer) -> None:
    def is_due(name: str, /, *args: object, **kwargs: object) -> bool:
        # The rules of `sparsify` call the public functions too, on behalf of old code, with whole matrices.
        is_on_buffers = not any(isinstance(each, sys.modules[PACKAGE].JAXSparse) for each in args)
        return is_on_buffers and _callers.predates(_callers.caller(), ON_BUFFERS_UNTIL[name])

    def patch() -> None:
        for name, changed in ON_BUFFERS_UNTIL.items():
            module = sys.modules[f"{PACKAGE}.{name.partition('_')[0]}"]
            if changed <= _callers.RUNNING:
                adapter, when = functools.partial(_on_buffers, module, name), functools.partial(is_due, name)
                restore.replace(adapter, f"{PACKAGE}.{name}", when=when)
                # JAX's classes call the function in its own module.
                restore.replace_method(module, name, adapter, when)

    restore.patches.after_import(PACKAGE, patch)
