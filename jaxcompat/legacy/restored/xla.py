"""Translation rules, as lowerings. A rule is traced like any function, with the builder of xla_ops.py."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax
from jax.interpreters import mlir

from jaxcompat._jax.probe import find
from jaxcompat.legacy.restored.xla_ops import Builder

if TYPE_CHECKING:
    from jax.extend.core import Primitive

Rule = Callable[..., object]
Operands = Sequence[object]
Params = dict[str, object]
# Calls a rule in the way of its table, given the context of the lowering, the operands and the parameters.
Convention = Callable[[Rule, mlir.LoweringRuleContext, Operands, Params], object]
_registered: set[tuple[Primitive, str | None]] = set()


class TranslationContext(NamedTuple):
    builder: Builder
    platform: str | None
    axis_env: object = None
    name_stack: str = ""


class _Lowered(NamedTuple):
    fun: Rule
    multiple_results: bool
    # How many arguments come before the operands, or None if operands and parameters are one argument each.
    leading: int | None
    gives_list: bool

    def __call__(self, *args: object, **params: object) -> object:
        operands, params = args[2:] if self.leading is None else (args[self.leading :], params)  # type: ignore[assignment]
        results = self.fun(*operands, **params)  # type: ignore[misc]
        return [results] if self.gives_list and not self.multiple_results else results


def lower_fun(
    fun: Rule,
    multiple_results: bool = True,
    *,
    with_avals: bool = False,
    new_style: bool = False,
    **options: object,
) -> _Lowered:
    return _Lowered(fun, multiple_results, None if with_avals else 3 if new_style else 1, new_style)


def lower_fun_initial_style(fun: Rule) -> _Lowered:
    return _Lowered(fun, True, 5, False)


def xla_destructure(builder: Builder, operand: Operands) -> list[object]:
    return list(operand)


def _has_own_lowering(prim: Primitive, platform: str | None) -> bool:
    """A library that gave both kinds of rule for a platform got the newer kind."""
    tables = find("jax._src.interpreters:mlir", "jax.interpreters:mlir")
    table = (
        tables._platform_specific_lowerings.get({"gpu": "cuda"}.get(platform, platform), ())
        if platform
        else tables._lowerings
    )
    return prim in table and (prim, platform) not in _registered


def _register(prim: Primitive, rule: Rule, platform: str | None, convention: Convention) -> None:
    def lowering(context: mlir.LoweringRuleContext, *operands: object, **params: object) -> object:
        def traced(*values: object) -> object:
            results = (
                rule.fun(*values, **params)
                if isinstance(rule, _Lowered)
                else convention(rule, context, values, params)
            )
            return jax.tree_util.tree_leaves(results)

        return mlir.lower_fun(traced, multiple_results=True)(context, *operands)

    register: Rule = mlir.register_lowering
    if not _has_own_lowering(prim, platform):
        _registered.add((prim, platform))
        register(prim, lowering, platform)


def _with_context(
    rule: Rule, context: mlir.LoweringRuleContext, operands: Operands, params: Params
) -> object:
    translation = TranslationContext(Builder(), _platform(context))
    return rule(translation, context.avals_in, context.avals_out, *operands, **params)


def _platform(context: mlir.LoweringRuleContext) -> str | None:
    return next(iter(getattr(context.module_context, "platforms", ())), None)


def register_translation(
    prim: Primitive, rule: Rule, *, platform: str | None = None, **options: object
) -> None:
    _register(prim, rule, platform, _with_context)


class _Rules(dict["Primitive", Rule]):
    def __init__(self, convention: Convention, platform: str | None = None) -> None:
        self._register = functools.partial(_register, platform=platform, convention=convention)

    def __setitem__(self, prim: Primitive, rule: Rule) -> None:
        super().__setitem__(prim, rule)
        self._register(prim, rule)

    def update(self, rules: dict[Primitive, Rule]) -> None:  # type: ignore[override]
        for prim, rule in rules.items():
            self[prim] = rule


def _plain(rule: Rule, context: mlir.LoweringRuleContext, operands: Operands, params: Params) -> object:
    return rule(Builder(), *operands, **params)


class _ByPlatform(dict[str, _Rules]):
    def __missing__(self, platform: str) -> _Rules:
        return self.setdefault(platform, _Rules(_plain, platform))


translations = _Rules(_plain)
backend_specific_translations = _ByPlatform()
translations_with_avals = _Rules(
    lambda rule, context, operands, params: rule(Builder(), context.avals_in, operands, params)
)
initial_style_translations = _Rules(
    lambda rule, context, operands, params: rule(
        Builder(), None, "", context.avals_in, _platform(context), *operands, **params
    )
)
