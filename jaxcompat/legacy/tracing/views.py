"""Jaxprs and equations that have their old form for old code, and today's form for everyone else.

They are instances of JAX's own classes, so old code can hand them to any function of JAX.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

from jax._src import core, source_info_util
from jax._src.interpreters import partial_eval as pe

from jaxcompat.legacy import _callers
from jaxcompat.legacy.tracing import parameters
from jaxcompat.legacy.tracing.parameters import NO_DEBUG_INFO, Params

# Whether one class has taken over the jobs of `Jaxpr` and `ClosedJaxpr`.
ARE_MERGED = hasattr(core.Jaxpr, "with_consts")
Operation = tuple[core.Primitive, Params]


def _old_code_asks() -> bool:
    package = _callers.of_globals(sys._getframe(2).f_globals)
    return package is not None and _callers.predates(package, _callers.RUNNING)


class FormerPrimitive(core.Primitive):
    """A primitive that only old code sees. JAX sees the one that does its job today."""

    multiple_results = True

    def bind(self, *args: object, **params: object) -> object:
        raise NotImplementedError

    def successor(self, params: Params) -> Operation:
        raise NotImplementedError


def plain(value: object) -> object:
    """A parameter with JAX's own class in the place of each view, as JAX's checks of types demand."""
    if isinstance(value, _View):
        return value.plain()
    if type(value) is tuple and value and isinstance(value[0], _View):
        return tuple(map(plain, value))
    return value


def today(
    primitive: core.Primitive, params: Mapping[str, object], operands: Sequence[object] = ()
) -> Operation:
    """An operation of any release, as the running JAX spells it. Libraries' own primitives are left alone."""
    if isinstance(primitive, FormerPrimitive):
        primitive, params = primitive.successor(dict(params))
    if primitive in HOLD_CLOSED or primitive in HOLD_OPEN:
        params = {name: plain(value) for name, value in params.items()}
    return primitive, parameters.today(primitive, params, operands)


def _primitives(names: str) -> set[core.Primitive]:
    return set(filter(None, map(parameters.primitive_named, names.split())))


# JAX's primitives with jaxprs among their parameters, by the class that those had.
HOLD_CLOSED = _primitives("jit scan while cond custom_jvp_call custom_vjp_call")
HOLD_OPEN = _primitives("remat shard_map")


class Equation(core.JaxprEqn):
    """Holds the old primitive and parameters, which old code may edit in place."""

    _FIELDS = ("invars", "outvars", "primitive", "params", "effects", "source_info", "ctx")
    _primitive: core.Primitive
    _params: Params
    _known: tuple[core.Primitive, Params, Operation] | None = None

    def __init__(self, *fields: object) -> None:
        super().__init__(*fields)  # type: ignore[no-untyped-call]

    def _today(self) -> Operation:
        known = self._known
        if not (known and known[0] is self._primitive and parameters.are_identical(known[1], self._params)):
            known = self._known = (
                self._primitive,
                dict(self._params),
                today(self._primitive, self._params, self.invars),
            )
        return known[2]

    @property
    def primitive(self) -> core.Primitive:
        return self._primitive if _old_code_asks() else self._today()[0]

    @primitive.setter
    def primitive(self, value: core.Primitive) -> None:
        self._primitive = value

    @property
    def params(self) -> Params:
        return self._params if _old_code_asks() else self._today()[1]

    @params.setter
    def params(self, value: Params) -> None:
        self._params = value

    def _values(self) -> tuple[object, ...]:
        return (
            self.invars,
            self.outvars,
            self._primitive,
            self._params,
            self.effects,
            self.source_info,
            self.ctx,
        )

    def replace(self, *args: object, **fields: object) -> core.JaxprEqn:
        given = {**dict(zip(self._FIELDS, args)), **fields}
        if not _old_code_asks():
            return cast(core.JaxprEqn, core.JaxprEqn.replace(self, **given))  # type: ignore[arg-type]
        changed = {name: value for name, value in given.items() if value is not None}
        return Equation(*{**dict(zip(self._FIELDS, self._values())), **changed}.values())

    # It was a named tuple.
    _replace = replace


def as_equation(eqn: core.JaxprEqn) -> Equation:
    if isinstance(eqn, Equation):
        return eqn
    source = eqn.source_info or source_info_util.new_source_info()
    return Equation(eqn.invars, eqn.outvars, eqn.primitive, eqn.params, eqn.effects, source, eqn.ctx)


class _ViewClass(type):
    def __instancecheck__(cls, instance: object) -> bool:
        # A jaxpr that reached old code by a route without a view serves as either kind.
        return type.__instancecheck__(cls, instance) or (cls is not _View and type(instance) is core.Jaxpr)


class _View(core.Jaxpr, metaclass=_ViewClass):
    _plain: core.Jaxpr | None = None

    def plain(self) -> core.Jaxpr:
        """Always the same object, since JAX's caches are keyed by it. It shares this one's lists."""
        if self._plain is None:
            self._plain = core.Jaxpr.with_consts(self, self._consts)
        return self._plain


class OpenJaxpr(_View):
    """The old `Jaxpr`: it knows which of its inputs are constants, but not their values."""

    def __init__(
        self,
        constvars: Iterable[core.Var],
        invars: Iterable[core.Var],
        outvars: Iterable[core.Atom],
        eqns: Iterable[core.JaxprEqn],
        effects: core.Effects | None = None,
        debug_info: core.DebugInfo | None = None,
        is_high: bool = False,
    ) -> None:
        constants, inputs, outputs = list(constvars), list(invars), list(outvars)
        equations = list(map(as_equation, eqns))
        if effects is None:
            effects = pe.make_jaxpr_effects(constants, inputs, outputs, equations)
        origin = (debug_info or NO_DEBUG_INFO).with_unknown_names()
        self._constants = len(constants)
        super().__init__([], constants + inputs, outputs, equations, effects, origin, is_high)

    @property
    def constvars(self) -> list[core.Var]:
        return self._all_invars[: self._constants] if _old_code_asks() else []

    @constvars.setter
    def constvars(self, value: Sequence[core.Var]) -> None:
        self._all_invars[: self._constants], self._constants = value, len(value)

    @property
    def invars(self) -> list[core.Var]:
        return (
            self._all_invars[self._constants :] if self._constants and _old_code_asks() else self._all_invars
        )

    @invars.setter
    def invars(self, value: Sequence[core.Var]) -> None:
        self._all_invars[self._constants :] = value

    @property
    def outvars(self) -> list[core.Atom]:
        return self._outvars

    @outvars.setter
    def outvars(self, value: Sequence[core.Atom]) -> None:
        self._outvars[:] = value

    @property
    def eqns(self) -> list[core.JaxprEqn]:
        return self._eqns

    @eqns.setter
    def eqns(self, value: Iterable[core.JaxprEqn]) -> None:
        self._eqns[:] = map(as_equation, list(value))

    @property
    def jaxpr(self) -> core.Jaxpr:
        if _old_code_asks():
            raise AttributeError("'Jaxpr' object has no attribute 'jaxpr'")
        return self

    def replace(self, **fields: object) -> core.Jaxpr:
        if not _old_code_asks():
            return cast(core.Jaxpr, core.Jaxpr.replace(self, **fields))
        constvars, invars = split_inputs(self, self._constants)
        kept = {"constvars": constvars, "invars": invars, "outvars": self._outvars, "eqns": self._eqns}
        others = {"effects": self._effects, "debug_info": self._debug_info, "is_high": self._is_high}
        changed = {name: value for name, value in fields.items() if value is not None}
        return OpenJaxpr(**{**kept, **others, **changed})  # type: ignore[arg-type]


class ClosedJaxpr(_View):
    """The old `ClosedJaxpr`: an open one, and the values of its constants."""

    def __init__(self, jaxpr: core.Jaxpr, consts: Iterable[object]) -> None:
        values = list(consts)
        if not (type(jaxpr) is OpenJaxpr and jaxpr._constants == len(values)):
            jaxpr = reopened(jaxpr, len(values))
        super().__init__(
            *split_inputs(jaxpr, len(values)), [], [], jaxpr.effects, NO_DEBUG_INFO, jaxpr.is_high, values
        )
        self._all_invars, self._outvars, self._eqns = jaxpr._all_invars, jaxpr._outvars, jaxpr._eqns
        self._debug_info, self._open = jaxpr.debug_info, jaxpr

    @property
    def jaxpr(self) -> core.Jaxpr:
        return self._open if _old_code_asks() else self

    def map_jaxpr(self, f: Callable[[core.Jaxpr], core.Jaxpr]) -> core.Jaxpr:
        return ClosedJaxpr(f(self._open), self._consts)

    def replace(self, **fields: object) -> core.Jaxpr:
        if not _old_code_asks():
            return cast(core.Jaxpr, core.Jaxpr.replace(self, **fields))
        changed = {name: value for name, value in fields.items() if value is not None}
        return ClosedJaxpr(**{"jaxpr": self._open, "consts": self._consts, **changed})  # type: ignore[arg-type]


def split_inputs(jaxpr: core.Jaxpr, constants: int) -> tuple[list[core.Var], list[core.Var]]:
    inputs = [*jaxpr.constvars, *jaxpr.invars]
    return inputs[:constants], inputs[constants:]


def new_open(
    constants: int, like: core.Jaxpr, outvars: Sequence[core.Atom], eqns: Sequence[core.JaxprEqn]
) -> core.Jaxpr:
    """With the inputs of `like`, of which the first `constants` are constants."""
    make = OpenJaxpr if ARE_MERGED else core.Jaxpr
    origin = like.debug_info.with_unknown_names()
    return make(*split_inputs(like, constants), outvars, eqns, like.effects, origin, like.is_high)


def reopened(jaxpr: core.Jaxpr, constants: int) -> core.Jaxpr:
    return new_open(constants, jaxpr, jaxpr.outvars, jaxpr.eqns)


def new_closed(jaxpr: core.Jaxpr, consts: Sequence[object]) -> core.Jaxpr:
    make = ClosedJaxpr if ARE_MERGED else vars(core)["ClosedJaxpr"]
    return cast(core.Jaxpr, make(jaxpr, consts))


OpenJaxpr.__name__ = "Jaxpr"
