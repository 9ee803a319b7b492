"""What code that defines primitives or interprets jaxprs could rely on."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING

import jax

from jaxcompat._jax.probe import find
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _guards, _modules, _retrying, _warning
from jaxcompat.legacy._retrying import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours._refusals import overrules, retry

if TYPE_CHECKING:
    from jax.extend.core import Primitive


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def unhashable_parameters(patches: Patches) -> None:
    """JAX hashes them for two caches, of types and of lowerings. Such a primitive goes past both."""
    id = "primitives.unhashable_parameters"
    uncached = find("jax._src.interpreters.mlir:_uncacheable_primitives")

    def wrap(inner: Function) -> Function:
        @functools.wraps(inner)
        def abstract_eval(primitive: Primitive, /, *avals: object, **params: object) -> object:
            if _is_hashable(tuple(params.values())) or not overrules(id, TypeError):
                try:
                    return inner(primitive, *avals, **params)
                except TypeError as error:
                    # With no frame below this one, the cache itself has refused a parameter.
                    if getattr(error.__traceback__, "tb_next", None) is not None or not overrules(id):
                        raise
            uncached.add(primitive)
            return primitive.abstract_eval(*avals, **params)

        return inner if inner is MISSING else abstract_eval

    if uncached is not None:
        patches.wrap(find("jax._src.interpreters:partial_eval"), "_cached_abstract_eval", wrap)


def wrap_init_alone(patches: Patches) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        public = None if "debug_info" in kwargs else find("jax.extend.linear_util:wrap_init")
        return public and functools.partial(public, *args, **kwargs)

    retry(patches, "primitives.wrap_init_alone", ["jax._src.linear_util.wrap_init"], repair)


def variables(patches: Patches) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        # Variables have no names now, so nothing is left to keep apart from those of other jaxprs.
        return function if args or kwargs else None

    retry(patches, "primitives.variables", ["jax.core.gensym", "jax.extend.core.gensym"], repair)


def ordered_variables(patches: Patches) -> None:
    def precedes(self: object, other: object) -> bool:
        if not isinstance(other, variable) or not overrules("primitives.ordered_variables", TypeError):
            return NotImplemented  # type: ignore[no-any-return]
        return id(self) < id(other)

    variable = find("jax._src.core:Var")
    if variable is not None and "__lt__" not in vars(variable):
        patches.set(variable, "__lt__", precedes)


def jax_ad(patches: Patches) -> None:
    """The name went in 0.4.14, and came back in 0.10.0 for a namespace of other things."""

    def is_wanted(name: str) -> bool:
        asker, _ = _modules.asker()
        return not (name.startswith("__") or _guards.is_jax(asker) or _guards.asks_for(asker, name))

    class Both(SimpleNamespace):
        def __getattr__(self, name: str) -> object:
            if not is_wanted(name):
                raise AttributeError(f"'types.SimpleNamespace' object has no attribute {name!r}")
            found = getattr(find("jax.interpreters:ad"), name)
            _warning.relied_on("primitives.jax_ad")
            return found

    today = vars(jax).get("ad")
    if today is None:
        _modules.add_supply(patches, jax, lambda name: Both() if name == "ad" and is_wanted(name) else None)
    elif isinstance(today, SimpleNamespace):
        patches.set(jax, "ad", Both(**vars(today)))


def _family(cls: type) -> Iterator[type]:
    yield cls
    children: list[type] = cls.__subclasses__()
    for child in children:
        yield from _family(child)


def bind_params_pair(patches: Patches) -> None:
    """The functions that came first in the pair are among the parameters now, and `bind` takes them there."""

    def wrap(inner: Function) -> Function:
        def get_bind_params(self: Primitive, params: object) -> object:
            found, caller = inner(self, params), sys._getframe(1)
            if not isinstance(found, dict) or not _guards.unpacks_a_pair(caller):
                return found
            _warning.relied_on("primitives.bind_params_pair")
            return [], found

        return get_bind_params

    for cls in set(_family(find("jax._src.core:Primitive", "jax.core:Primitive"))):
        if "get_bind_params" in vars(cls):
            _retrying.replace_method(patches, cls, "get_bind_params", wrap)
