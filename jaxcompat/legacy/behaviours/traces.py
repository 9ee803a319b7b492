"""What old code's own subclasses of `Trace` and `Tracer` could rely on."""

from __future__ import annotations

import sys
from typing import cast

import jax

from jaxcompat.legacy import _callers, _members, tracing
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Function

if tracing.is_supported():
    from jax._src import core

    from jaxcompat.legacy.tracing import levels, traces

_LAST_WITH_LEVELS = (0, 4, 35)


def _rebase(cls: type, today: type, old: type) -> None:
    cls.__bases__ = tuple(old if base is today else base for base in cls.__bases__)


@tracing.if_supported
def subclasses(restore: Restorer) -> None:
    """A class of old code gets another base class, between it and JAX's."""

    def adapt_trace(cls: type[traces.OldTrace], /, **keywords: object) -> None:
        super(core.Trace, cls).__init_subclass__(**keywords)
        package = _callers.asker(sys._getframe(1))
        has_levels = hasattr(cls, "pure") or _callers.predates(package, _LAST_WITH_LEVELS)
        if not gets(restore.change, package) or not (has_levels or package.release):
            return
        if core.Trace in cls.__bases__:
            restore.report()
            _rebase(cls, core.Trace, levels.LevelTrace if has_levels else traces.ContextTrace)
        cls._release = package.release or _LAST_WITH_LEVELS
        if issubclass(cls, traces.ContextTrace) and "process_primitive" in vars(cls):
            setattr(cls, "process_primitive", traces.given_old_operations(cls.process_primitive))  # noqa: B010

    def adapt_tracer(cls: type[traces.OldTracer], /, **keywords: object) -> None:
        super(core.Tracer, cls).__init_subclass__(**keywords)
        if core.Tracer in cls.__bases__ and gets(restore.change, _callers.asker(sys._getframe(1))):
            restore.report()
            _rebase(cls, core.Tracer, traces.OldTracer)

    restore.patches.set(core.Trace, "__init_subclass__", classmethod(adapt_trace))
    restore.patches.set(core.Tracer, "__init_subclass__", classmethod(adapt_tracer))
    restore.replace_exported(core, "jax.extend.core", "find_top_trace", levels.find_top_trace, reports=False)


@tracing.if_supported
def generic(restore: Restorer) -> None:
    _members.add_attribute(restore, core.Trace, "__class_getitem__", classmethod(lambda cls, tracer: cls))


def tracers_are_arrays(restore: Restorer) -> None:
    """`isinstance` still says so. `issubclass` does not, and `functools.singledispatch` asks that."""

    def wrap(today: Function) -> Function:
        def __subclasscheck__(cls: type, other: type) -> bool:
            is_tracer = cls is jax.Array and isinstance(other, type) and issubclass(other, jax.core.Tracer)
            return cast(bool, today(cls, other)) or (is_tracer and restore.overrules())

        return __subclasscheck__

    if type(jax.Array) is not type:
        restore.patches.wrap(type(jax.Array), "__subclasscheck__", wrap)
