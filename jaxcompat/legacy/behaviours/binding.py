"""How old code bound primitives, and what its subclasses of `Primitive` could override."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from types import MethodType
from typing import cast

from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _members, _wrapping, tracing
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Function, Keywords

if tracing.is_supported():
    from jax._src import core, dtypes
    from jax._src import linear_util as lu
    from jax._src.interpreters import ad

    from jaxcompat.legacy.tracing import calls, levels, parameters, views

_EFFECTS = (0, 3, 6)


def _family(cls: type) -> Iterator[type]:
    yield cls
    children: list[type] = cls.__subclasses__()
    for child in children:
        if child.__module__.startswith("jax."):
            yield from _family(child)


def _is_called_by_jax(depth: int) -> bool:
    return _callers.asker(sys._getframe(depth + 1)) is _callers.STOCK


def _taking_old_parameters(primitive: core.Primitive, rule: Function) -> Function:
    """An interpreter may look up JAX's rule for an equation, and call it with the equation's parameters."""

    @functools.wraps(rule)
    def adapted(first: Sequence[object], /, *others: object, **params: object) -> object:
        return rule(first, *others, **views.today(primitive, params, first)[1])

    return adapted


@tracing.if_supported
def old_parameters(restore: Restorer) -> None:
    def wrap(primitive: core.Primitive, name: str, own: Function) -> Function:
        today = MethodType(getattr(type(primitive), name), primitive) if own is MISSING else own
        holds_jaxprs = primitive in views.HOLD_CLOSED or primitive in views.HOLD_OPEN
        # For most primitives, the names of the parameters tell whether a call is one of today's.
        current: set[tuple[str, ...]] = set()

        def method(*args: object, **params: object) -> object:
            if tuple(params) in current:
                return today(*args, **params)
            operands, given = calls.with_functions(args, params)
            _, new = views.today(primitive, given, operands)
            if parameters.are_identical(new, params):
                if not holds_jaxprs:
                    current.add(tuple(params))
            elif restore.applies():
                if new.keys() != params.keys() and not _is_called_by_jax(1):
                    restore.report()
                return today(*operands, **new)
            return today(*args, **params)

        return method

    def def_impl(today: Function, self: core.Primitive, impl: Function) -> Function:
        release = _callers.release() or _callers.RUNNING
        today(self, lambda *args, **params: impl(*args, **parameters.as_of(release, self, params, args)))
        return impl

    def bind_call(*args: object, **params: object) -> object:
        """The private `core.call_p` is JAX's own primitive, which old code gives a function."""
        if args and isinstance(args[0], lu.WrappedFun) and restore.overrules():
            return calls.closed_call_p.bind(args[0], *args[1:], **params)
        return cast(Function, core.Primitive.bind)(core.closed_call_p, *args, **params)

    if views.ARE_MERGED:
        restore.patches.set(core.closed_call_p, "bind", bind_call)
    changed = set(parameters.changed_primitives())
    restore.replace_method(core.Primitive, "def_impl", def_impl, when=lambda self, impl: self in changed)
    for primitive in {*changed, *views.HOLD_CLOSED, calls.remat_p}:
        for name in ("bind", "abstract_eval", "impl"):
            restore.patches.wrap(primitive, name, functools.partial(wrap, primitive, name))
        for rules in (ad.primitive_jvps, ad.primitive_transposes):
            if primitive in rules:
                restore.patches.on_stop(functools.partial(rules.__setitem__, primitive, rules[primitive]))
                rules[primitive] = _taking_old_parameters(primitive, rules[primitive])


@tracing.if_supported
def bind_params_pair(restore: Restorer) -> None:
    def get_bind_params(today: Function, self: core.Primitive, params: Keywords) -> object:
        if self not in (calls.custom_jvp_call_p, calls.custom_vjp_call_p):
            return [], today(self, params)
        found = cast(Keywords, today(self, views.today(self, params)[1]))
        return list(cast(Sequence[lu.WrappedFun], found.pop("subfuns"))), found

    for cls in set(_family(core.Primitive)):
        if "get_bind_params" in vars(cls):
            restore.replace_method(cls, "get_bind_params", get_bind_params)


def _without_avals(method: Function) -> Function:
    """An old `bind_with_trace`, which JAX can call. Its last argument is the parameters in either form."""

    @functools.wraps(method)
    def bind_with_trace(*args: object) -> object:
        has_avals = len(args) > 3 and isinstance(args[-4], core.Trace)
        return method(*args[:-2], args[-1]) if has_avals else method(*args)

    return bind_with_trace


def _one_result_for_jax(method: Function) -> Function:
    @functools.wraps(method)
    def get_bind_params(self: core.Primitive, params: Keywords) -> object:
        found = method(self, params)
        return found[1] if isinstance(found, tuple) and not found[0] and _is_called_by_jax(1) else found

    return get_bind_params


def _with_effects_for_jax(method: Function) -> Function:
    @functools.wraps(method)
    def abstract_eval(*args: object, **params: object) -> object:
        found = method(*args, **params)
        has_effects = isinstance(found, tuple) and bool(found) and isinstance(found[-1], (set, frozenset))
        return (found, core.no_effects) if not has_effects and _is_called_by_jax(1) else found

    return abstract_eval


@tracing.if_supported
def bind_with_trace(restore: Restorer) -> None:
    def taking_three(today: Function, primitive: core.Primitive | None = None) -> Function:
        """`primitive` is given if `today` is an attribute of that one primitive, and so takes no `self`."""
        count = 3 if primitive else 4

        def bind_with_trace(*args: object) -> object:
            if len(args) != count or not restore.overrules():
                return today(*args)
            self, trace, operands, params = cast(
                "tuple[core.Primitive, core.Trace, Sequence[object], Keywords]", (primitive, *args)[-4:]
            )
            if isinstance(trace, levels.LevelTrace):
                trace = core.trace_ctx.trace
            if isinstance(self, views.FormerPrimitive):
                with core.set_current_trace(trace):
                    return self.bind(*operands, **params)
            operands, params = calls.with_functions(operands, params)
            values = list(map(dtypes.canonicalize_value, operands))
            avals = list(map(core.typeof, values))
            return today(*args[:-3], trace, values, avals, views.today(self, params, values)[1])

        return bind_with_trace

    def adapt_subclass(cls: type[core.Primitive], /, **keywords: object) -> None:
        super(core.Primitive, cls).__init_subclass__(**keywords)
        package = _callers.asker(sys._getframe(1))
        if not _callers.predates(package, restore.change.changed):
            return
        adapters: dict[str, Callable[[Function], Function]] = {
            "bind_with_trace": _without_avals,
            "get_bind_params": _one_result_for_jax,
        }
        if _callers.predates(package, _EFFECTS):
            adapters["abstract_eval"] = _with_effects_for_jax
        for name in adapters.keys() & vars(cls).keys():
            setattr(cls, name, adapters[name](getattr(cls, name)))

    def def_bind_with_trace(today: Function, self: core.Primitive, method: Function) -> object:
        today(self, _without_avals(method) if _callers.release() else method)
        return method

    for cls in set(_family(core.Primitive)):
        if "bind_with_trace" in vars(cls):
            _wrapping.replace_method(restore.patches, cls, "bind_with_trace", taking_three)
    for primitive in parameters.changed_primitives():
        if "bind_with_trace" in vars(primitive):
            restore.patches.wrap(
                primitive, "bind_with_trace", functools.partial(taking_three, primitive=primitive)
            )
    restore.patches.set(core.Primitive, "__init_subclass__", classmethod(adapt_subclass))
    restore.replace_method(core.Primitive, "def_bind_with_trace", def_bind_with_trace)


@tracing.if_supported
def custom_bind(restore: Restorer) -> None:
    def def_custom_bind(self: core.Primitive, bind: Function) -> Function:
        vars(self)["bind"] = bind
        return bind

    _members.add_attribute(restore, core.Primitive, "def_custom_bind", def_custom_bind)


class _AbstractEval:
    """Stands in the class, in front of the rule that each primitive has as an attribute of its own."""

    def __init__(self, restore: Restorer, default: Function) -> None:
        self._restore, self._default = restore, default

    def __get__(self, primitive: core.Primitive | None, owner: type | None = None) -> Function:
        if primitive is None:
            return self._default
        rule: Function = vars(primitive).get("abstract_eval") or MethodType(self._default, primitive)
        if not gets(self._restore.change, _callers.user_of(sys._getframe(1))):
            return rule
        self._restore.report()
        return lambda *avals, **params: cast("tuple[object, object]", rule(*avals, **params))[0]

    def __set__(self, primitive: core.Primitive, rule: Function) -> None:
        vars(primitive)["abstract_eval"] = rule

    def __delete__(self, primitive: core.Primitive) -> None:
        del vars(primitive)["abstract_eval"]


@tracing.if_supported
def types_without_effects(restore: Restorer) -> None:
    restore.patches.wrap(core.Primitive, "abstract_eval", functools.partial(_AbstractEval, restore))
