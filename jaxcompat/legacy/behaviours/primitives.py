"""What code that defines primitives or interprets jaxprs could rely on."""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import TYPE_CHECKING

import jax

from jaxcompat._jax.probe import find
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _modules
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function

if TYPE_CHECKING:
    from jax.extend.core import Primitive


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def unhashable_parameters(restore: Restorer) -> None:
    """JAX hashes them for two caches, of types and of lowerings. Such a primitive goes past both."""
    uncached = find("jax._src.interpreters.mlir:_uncacheable_primitives")

    def wrap(inner: Function) -> Function:
        @functools.wraps(inner)
        def abstract_eval(primitive: Primitive, /, *avals: object, **params: object) -> object:
            if _is_hashable(tuple(params.values())) or not restore.overrules():
                try:
                    return inner(primitive, *avals, **params)
                except TypeError as error:
                    # With no frame below this one, the cache itself has refused a parameter.
                    if getattr(error.__traceback__, "tb_next", None) is not None or not restore.overrules():
                        raise
            uncached.add(primitive)
            return primitive.abstract_eval(*avals, **params)

        return inner if inner is MISSING else abstract_eval

    if uncached is not None:
        restore.patches.wrap(find("jax._src.interpreters:partial_eval"), "_cached_abstract_eval", wrap)


def jax_ad(restore: Restorer) -> None:
    """The name went in 0.4.14, and came back in 0.10.0 for a namespace of other things."""

    def is_wanted(name: str) -> bool:
        asker, _ = _modules.asker()
        return (
            not name.startswith("__") and _callers.user_of(asker) is not _callers.STOCK and restore.applies()
        )

    class Both(SimpleNamespace):
        def __getattr__(self, name: str) -> object:
            if not is_wanted(name):
                raise AttributeError(f"'types.SimpleNamespace' object has no attribute {name!r}")
            found = getattr(find("jax.interpreters:ad"), name)
            restore.report()
            return found

    today = vars(jax).get("ad")
    if today is None:
        _modules.add_supply(
            restore.patches, jax, lambda name: Both() if name == "ad" and is_wanted(name) else None
        )
    elif isinstance(today, SimpleNamespace):
        restore.patches.set(jax, "ad", Both(**vars(today)))
