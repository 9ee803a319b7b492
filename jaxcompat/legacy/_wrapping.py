"""Put a wrapper in the place of one of JAX's functions or methods, so that it passes for the original."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType

import jax

from jaxcompat._jax import era
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _tracebacks

Function = Callable[..., object]
Arguments = tuple[object, ...]
Keywords = dict[str, object]
Wrap = Callable[[Function], Function]
# Given the function and the call that it refused, returns the call to make instead, or None.
Repair = Callable[[Function, Arguments, Keywords], "Callable[[], object] | None"]

_REFUSALS = (TypeError, ValueError, NotImplementedError, AttributeError, OverflowError)
# What a jitted function or a ufunc has beside its call.
_METHODS = ("lower", "trace", "eval_shape", "clear_cache", "reduce", "accumulate", "outer", "at", "reduceat")


class Signature(inspect.Signature):
    """Read from its function on first use. Reading all of them at once would add 20 ms to each start."""

    __slots__ = ("_function",)
    _function: Function

    @classmethod
    def of(cls, function: Function) -> Signature:
        signature = cls.__new__(cls)
        signature._function = function
        return signature

    def __getattr__(self, name: str) -> object:
        real = inspect.signature(object.__getattribute__(self, "_function"))
        super().__init__(list(real.parameters.values()), return_annotation=real.return_annotation)
        return object.__getattribute__(self, name)


def pass_for(wrapper: Function, inner: Function) -> Function:
    """Give `wrapper` the name, signature, `__wrapped__` and methods of `inner`."""
    functools.update_wrapper(wrapper, inner)
    members = (*_METHODS, "__wrapped__")
    vars(wrapper).update((name, getattr(inner, name)) for name in members if hasattr(inner, name))
    # `getfullargspec` does not follow `__wrapped__`.
    vars(wrapper)["__signature__"] = Signature.of(inner)
    return wrapper


def _under_name(wrap: Wrap, module: ModuleType, name: str, inner: Function) -> Function:
    """Pickle saves a function by its name, so the wrapper takes the public one that it stands under."""
    wrapper = pass_for(wrap(inner), inner)
    wrapper.__module__, wrapper.__qualname__ = module.__name__, name
    return wrapper


def _keep_picklable(patches: Patches, original: object, module: ModuleType) -> None:
    """Code that imported the original earlier still holds it, but its public name now leads elsewhere."""
    if isinstance(original, FunctionType) and original.__module__ == module.__name__:
        home = original.__globals__
        if home.get(original.__qualname__) is original:
            patches.on_stop(functools.partial(setattr, original, "__module__", original.__module__))
            original.__module__ = home["__name__"]


def replace(patches: Patches, dotted: str, wrap: Wrap) -> None:
    """Put `wrap(function)` under a function's name, once its module is imported."""
    module_name, _, name = dotted.rpartition(".")

    def patch() -> None:
        module = sys.modules[module_name]
        # The ledger wraps again whenever another patch of this name comes or goes.
        wrapped = functools.cache(functools.partial(_under_name, wrap, module, name))
        if name in vars(module):
            original = vars(module)[name]
            patches.wrap(module, name, wrapped)
            _keep_picklable(patches, original, module)
        elif "__getattr__" in vars(module):
            patches.wrap(module, "__getattr__", functools.partial(_serving, name, wrapped))

    patches.after_import(module_name, patch)


def _serving(name: str, wrap: Wrap, inner: Callable[[str], Function]) -> Function:
    """For a deprecated function, which its module's `__getattr__` hands out."""

    def __getattr__(wanted: str) -> object:
        found = inner(wanted)
        return wrap(found) if wanted == name else found

    return inner if inner is MISSING else __getattr__


def retrying(repair: Repair, inner: Function) -> Function:
    def call(*args: object, **kwargs: object) -> object:
        try:
            return inner(*args, **kwargs)
        except Exception as error:
            again = repair(inner, args, kwargs) if isinstance(error, _REFUSALS) else None
            if again is None:
                _tracebacks.drop_wrappers(error)
                raise
        return again()

    return call


def replace_method(patches: Patches, owner: object, name: str, wrap: Wrap) -> None:
    def rewrap(inner: Function) -> object:
        if isinstance(inner, staticmethod):
            return staticmethod(pass_for(wrap(inner.__func__), inner.__func__))
        return inner if inner is MISSING else pass_for(wrap(inner), inner)

    patches.wrap(owner, name, rewrap)


def replace_array_method(patches: Patches, name: str, wrap: Wrap) -> None:
    replace_method(patches, era.ARRAY_TYPES[0], name, wrap)
    # A tracer takes its methods from its abstract value.
    if hasattr(getattr(jax.core.ShapedArray, name, None), "fun"):
        patches.wrap(jax.core.ShapedArray, name, lambda inner: type(inner)(wrap(inner.fun)))
    if name in vars(jax.core.Tracer):
        replace_method(patches, jax.core.Tracer, name, wrap)
