"""Translation rules, as lowerings.

A rule works if `lower_fun` made it, or if it only hands its operands on. One that builds XLA operations
meets a builder that says it is gone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from jax.interpreters import mlir

from jaxcompat._jax.probe import find
from jaxcompat.legacy import _gone

if TYPE_CHECKING:
    from jax.extend.core import Primitive

Rule = Callable[..., object]


class _Lowered(NamedTuple):
    fun: Rule
    multiple_results: bool


def lower_fun(fun: Rule, multiple_results: bool = True, **options: object) -> _Lowered:
    return _Lowered(fun, multiple_results)


lower_fun_initial_style = lower_fun


class _Builder:
    def __getattr__(self, name: str) -> NoReturn:
        _gone.refuse("jax.lib.xla_client.XlaBuilder")


def _register(prim: Primitive, rule: Rule | _Lowered, platform: str | None, takes_types: bool) -> None:
    def lowering(context: mlir.LoweringRuleContext, *operands: object, **params: object) -> Sequence[object]:
        assert callable(rule)
        types = (context.avals_in, context.avals_out) if takes_types else ()
        results = rule(_Builder(), *types, *operands, **params)
        return results if isinstance(results, (list, tuple)) else [results]

    register: Rule = mlir.register_lowering
    # A library that has a lowering as well must keep it.
    if prim in (find("jax._src.interpreters.mlir:_lowerings") or ()):
        return
    if isinstance(rule, _Lowered):
        register(prim, mlir.lower_fun(rule.fun, rule.multiple_results), platform)
    elif platform is None:
        register(prim, lowering)


def register_translation(
    prim: Primitive, rule: Rule, *, platform: str | None = None, **options: object
) -> None:
    _register(prim, rule, platform, takes_types=True)


class _Rules(dict["Primitive", Rule]):
    def __init__(self, platform: str | None = None) -> None:
        self._platform = platform

    def __setitem__(self, prim: Primitive, rule: Rule) -> None:
        super().__setitem__(prim, rule)
        _register(prim, rule, self._platform, takes_types=False)


translations = initial_style_translations = translations_with_avals = _Rules()
backend_specific_translations = {platform: _Rules(platform) for platform in ("cpu", "gpu", "tpu")}
