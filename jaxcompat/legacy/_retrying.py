"""Wrap a function of JAX so that a call which it refuses gets a second try, in today's spelling."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType

import jax

from jaxcompat._jax import era
from jaxcompat._patching.ledger import MISSING, Patches

Function = Callable[..., object]
Arguments = tuple[object, ...]
Keywords = dict[str, object]
# Given the function and the call that it refused, returns the call to make instead, or None.
Repair = Callable[[Function, Arguments, Keywords], "Callable[[], object] | None"]

# What a jitted function or a ufunc has beside its call.
_METHODS = ("lower", "trace", "eval_shape", "clear_cache", "reduce", "accumulate", "outer", "at", "reduceat")


def like(wrapper: Function, inner: Function, module: ModuleType, name: str) -> Function:
    """Make `wrapper` pass for `inner`, and pickle as the name that it is put under."""
    functools.update_wrapper(wrapper, inner)
    vars(wrapper).update((method, getattr(inner, method)) for method in _METHODS if hasattr(inner, method))
    wrapper.__module__, wrapper.__qualname__ = module.__name__, name
    return wrapper


def replace(patches: Patches, dotted: str, wrap: Callable[[Function], Function]) -> None:
    """Put `wrap(function)` under a function's name, once its module is imported."""
    module_name, _, name = dotted.rpartition(".")

    def patch() -> None:
        module = sys.modules[module_name]
        if name in vars(module):
            patches.wrap(module, name, lambda inner: like(wrap(inner), inner, module, name))
        elif "__getattr__" in vars(module):
            patches.wrap(module, "__getattr__", lambda inner: _serving(inner, module, name, wrap))

    patches.after_import(module_name, patch)


def _serving(
    inner: Callable[[str], Function], module: ModuleType, name: str, wrap: Callable[[Function], Function]
) -> Function:
    """For a deprecated function, which its module's `__getattr__` hands out."""

    def __getattr__(wanted: str) -> object:
        found = inner(wanted)
        return like(wrap(found), found, module, name) if wanted == name else found

    return inner if inner is MISSING else __getattr__


def retrying(repair: Repair, inner: Function) -> Function:
    def call(*args: object, **kwargs: object) -> object:
        try:
            return inner(*args, **kwargs)
        except (TypeError, ValueError, NotImplementedError, AttributeError):
            again = repair(inner, args, kwargs)
            if again is None:
                raise
        return again()

    return call


def retry(patches: Patches, dotted: str, repair: Repair) -> None:
    replace(patches, dotted, functools.partial(retrying, repair))


def replace_method(patches: Patches, owner: object, name: str, wrap: Callable[[Function], Function]) -> None:
    def rewrap(inner: Function) -> object:
        if isinstance(inner, staticmethod):
            return staticmethod(functools.update_wrapper(wrap(inner.__func__), inner.__func__))
        return inner if inner is MISSING else functools.update_wrapper(wrap(inner), inner)

    patches.wrap(owner, name, rewrap)


def retry_method(patches: Patches, owner: object, name: str, repair: Repair) -> None:
    replace_method(patches, owner, name, functools.partial(retrying, repair))


def replace_array_method(patches: Patches, name: str, wrap: Callable[[Function], Function]) -> None:
    replace_method(patches, era.ARRAY_TYPES[0], name, wrap)
    # A tracer takes its methods from its abstract value.
    if hasattr(getattr(jax.core.ShapedArray, name, None), "fun"):
        patches.wrap(jax.core.ShapedArray, name, lambda inner: type(inner)(wrap(inner.fun)))
    if name in vars(jax.core.Tracer):
        replace_method(patches, jax.core.Tracer, name, wrap)
