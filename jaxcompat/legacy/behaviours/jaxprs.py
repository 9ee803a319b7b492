"""What code that reads, builds and interprets jaxprs could rely on."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import cast

from jaxcompat._history.versions import Version
from jaxcompat._jax.probe import find
from jaxcompat.legacy import _callers, _members, tracing
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

if tracing.is_supported():
    from jax._src import core

    from jaxcompat.legacy.tracing import calls, conversion, variables, views

_PARTIAL_EVAL = ("jax.interpreters:partial_eval", "jax._src.interpreters:partial_eval")
# `equations` makes the views for code that is older than this, and `closed_apart` for the rest.
_LAST_CHANGE_OF_EQUATIONS = (0, 10, 0)


def _is_user_calling() -> bool:
    """JAX and other adapters also make jaxprs for old code, which never sees them."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in (__name__, Restorer.__module__):
        frame = frame.f_back
    return _callers.of_globals(frame.f_globals) is not None


def _show_views(restore: Restorer, oldest: Version) -> None:
    """Convert each jaxpr that JAX returns to old code."""

    def is_served(*args: object, **kwargs: object) -> bool:
        return cast(Version, _callers.release()) >= oldest

    def make_jaxpr(today: Function, *args: object, **kwargs: object) -> Function:
        release, trace = cast(Version, _callers.release()), cast(Function, today(*args, **kwargs))

        @functools.wraps(trace)
        def make(*args: object, **kwargs: object) -> object:
            found = trace(*args, **kwargs)
            if isinstance(found, tuple):
                return conversion.closed(release, found[0]), *found[1:]
            return conversion.closed(release, cast(core.Jaxpr, found))

        return make

    def view(jaxpr: object, constants: int) -> core.Jaxpr:
        return conversion.opened(cast(Version, _callers.release()), cast(core.Jaxpr, jaxpr), constants)

    def trace(today: Callable[..., Arguments], *args: object, **kwargs: object) -> object:
        results = today(*args, **kwargs)
        return view(results[0], len(cast(Arguments, results[2]))), *results[1:]

    def prune(
        keeps_constants: bool,
        today: Function,
        jaxpr: core.Jaxpr,
        used_outputs: object,
        instantiate: bool | Sequence[bool] = False,
    ) -> object:
        """JAX takes the constants of an open jaxpr for inputs like the others."""
        count = getattr(jaxpr, "_constants", 0)
        inputs = [instantiate] * (len(jaxpr.invars) - count) if isinstance(instantiate, bool) else instantiate
        pruned, used = calls.stock_prune(jaxpr, used_outputs, [*[keeps_constants] * count, *inputs])
        found = view(pruned, sum(used[:count]))
        return (found, used[count:]) if keeps_constants else (found, used[:count], used[count:])

    restore.replace(
        make_jaxpr, "jax.make_jaxpr", when=lambda *args, **kwargs: is_served() and _is_user_calling()
    )
    adapters: dict[str, Function] = {"trace_to_jaxpr_dynamic": trace, "trace_to_jaxpr_nounits": trace}
    if views.ARE_MERGED:
        adapters.update(
            dce_jaxpr=functools.partial(prune, True), dce_jaxpr_consts=functools.partial(prune, False)
        )
    for module in map(find, _PARTIAL_EVAL):
        for name, adapter in adapters.items():
            restore.replace_method(module, name, adapter, when=is_served, reports=False)


@tracing.if_supported
def equations(restore: Restorer) -> None:
    _show_views(restore, oldest=())


@tracing.if_supported
def closed_apart(restore: Restorer) -> None:
    _show_views(restore, oldest=_LAST_CHANGE_OF_EQUATIONS)
    for module in ("jax.core", "jax.extend.core", "jax.interpreters.partial_eval"):
        _members.substitute(restore, f"{module}.Jaxpr", views.OpenJaxpr)
    for module in ("jax.core", "jax.extend.core", "jax._src.core"):
        _members.substitute(restore, f"{module}.ClosedJaxpr", views.ClosedJaxpr)
    for module in ("jax.core", "jax.extend.core.primitives"):
        for primitive in (calls.call_p, calls.closed_call_p):
            _members.substitute(restore, f"{module}.{primitive.name}_p", primitive)
    for module in map(find, _PARTIAL_EVAL):
        restore.replace_method(
            module, "convert_constvars_jaxpr", lambda today, jaxpr: views.reopened(jaxpr, 0), reports=False
        )
        restore.replace_method(module, "close_jaxpr", lambda today, jaxpr: _closed(jaxpr), reports=False)


def _closed(jaxpr: core.Jaxpr) -> core.Jaxpr:
    return views.ClosedJaxpr(jaxpr, jaxpr.consts)


@tracing.if_supported
def jit_is_pjit(restore: Restorer) -> None:
    def name_for(depth: int) -> str:
        package = _callers.of_globals(sys._getframe(depth).f_globals)
        if package is None or not gets(restore.change, package):
            return "jit"
        restore.report()
        return "pjit"

    # The object stays the same, since tables of rules are keyed by it.
    class Primitive(core.Primitive):
        name = property(lambda self: name_for(2))

        def __repr__(self) -> str:
            return name_for(2)

    restore.patches.on_stop(functools.partial(setattr, calls.jit_p, "__class__", type(calls.jit_p)))
    calls.jit_p.__class__ = Primitive


def constructors(restore: Restorer) -> None:
    def gensym(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        # A new variable gets a number that no other has, so it needs no keeping apart from those of a jaxpr.
        return today if args or kwargs else None

    restore.retry(gensym, "jax.core.gensym", "jax.extend.core.gensym")
    if tracing.is_supported():
        restore.patches.wrap(core.Var, "__init__", functools.partial(_taking_labels, restore))
        restore.retry_method(core.Literal, "__init__", _literal_with_type)
        restore.replace_exported(core, "jax.extend.core", "new_jaxpr_eqn", _new_equation, reports=False)


def _taking_labels(restore: Restorer, today: Function) -> Function:
    @functools.wraps(today)
    def __init__(self: core.Var, *args: object, **kwargs: object) -> None:
        if (
            (args and isinstance(args[0], core.AbstractValue))
            or len(args) + len(kwargs) < 2
            or not restore.overrules()
        ):
            today(self, *args, **kwargs)
            return
        names = ("count", "suffix", "aval")[-len(args) - len(kwargs) :]
        given = {**dict(zip(names, args)), **kwargs}
        today(self, given["aval"])
        count = given["count"] if "count" in given else variables.label(self)[0]
        variables.set_label(self, (cast(int, count), cast(str, given["suffix"])))

    return __init__


def _literal_with_type(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
    return functools.partial(today, *args, core.typeof(args[1])) if len(args) == 2 and not kwargs else None


def _new_equation(
    today: Function,
    invars: Sequence[core.Atom],
    outvars: Sequence[core.Var],
    primitive: core.Primitive,
    params: Keywords,
    *others: object,
    **keywords: object,
) -> object:
    # Before there were effects, the source came next.
    if "effects" not in keywords and not (others and isinstance(others[0], (set, frozenset))):
        others = (core.no_effects, *others)
    return views.as_equation(
        cast(core.JaxprEqn, today(invars, outvars, primitive, params, *others, **keywords))
    )


@tracing.if_supported
def numbered_variables(restore: Restorer) -> None:
    def set_count(variable: core.Var, count: int) -> None:
        variables.set_label(variable, (count, variables.label(variable)[1]))

    _members.add_attribute(restore, core.Var, "count", property(lambda v: variables.label(v)[0], set_count))
    _members.add_attribute(restore, core.Var, "suffix", property(lambda v: variables.label(v)[1]))


def ordered_variables(restore: Restorer) -> None:
    key = variables.label if tracing.is_supported() else id

    def precedes(self: core.Var, other: core.Var) -> object:
        if not isinstance(other, variable) or not restore.overrules():
            return NotImplemented
        return key(self) < key(other)  # type: ignore[operator]

    variable = find("jax._src.core:Var")
    if variable is not None and "__lt__" not in vars(variable):
        restore.patches.set(variable, "__lt__", precedes)
