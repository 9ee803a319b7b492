"""What code that defines primitives or interprets jaxprs could rely on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING

import jax

from jaxcompat._jax.probe import find
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _modules
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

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


def wrap_init_alone(restore: Restorer) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        public = None if "debug_info" in kwargs else find("jax.extend.linear_util:wrap_init")
        return public and functools.partial(public, *args, **kwargs)

    restore.retry(repair)


def variables(restore: Restorer) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        # Variables have no names now, so nothing is left to keep apart from those of other jaxprs.
        return function if args or kwargs else None

    restore.retry(repair)


def ordered_variables(restore: Restorer) -> None:
    def precedes(self: object, other: object) -> bool:
        if not isinstance(other, variable) or not restore.overrules():
            return NotImplemented  # type: ignore[no-any-return]
        return id(self) < id(other)

    variable = find("jax._src.core:Var")
    if variable is not None and "__lt__" not in vars(variable):
        restore.patches.set(variable, "__lt__", precedes)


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


def _family(cls: type) -> Iterator[type]:
    yield cls
    children: list[type] = cls.__subclasses__()
    for child in children:
        yield from _family(child)


def bind_params_pair(restore: Restorer) -> None:
    """The functions that came first in the pair are among the parameters now, and `bind` takes them there."""

    def get_bind_params(today: Function, self: Primitive, params: object) -> object:
        found = today(self, params)
        return ([], found) if isinstance(found, dict) else found

    for cls in set(_family(find("jax._src.core:Primitive", "jax.core:Primitive"))):
        if "get_bind_params" in vars(cls):
            restore.replace_method(cls, "get_bind_params", get_bind_params)
