"""`jax.custom_transpose`. `linear_call` differs: transposed twice, it goes back to the function itself."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import jax
from jax.core import AbstractValue
from jax.extend.core import Jaxpr, Primitive
from jax.interpreters import ad, mlir

from jaxcompat._jax.types import Array

Function = Callable[[object, object], object]
# Takes the operands and the cotangents of the results, and gives those of the operands.
Rule = Callable[[Sequence[Array], Sequence[Array]], list[object]]

_unflatten = jax.tree_util.tree_unflatten
_call_p = Primitive("custom_transpose_call")
_call_p.multiple_results = True


def _call(*operands: Array, call: Jaxpr, rule: Rule) -> list[Array]:
    return jax.core.eval_jaxpr(call, (), *operands)


def _result_types(*operands: AbstractValue, call: Jaxpr, rule: Rule) -> Sequence[AbstractValue]:
    return [variable.aval for variable in call.outvars]


def _transpose(cotangents: Sequence[Array], *operands: Array, call: Jaxpr, rule: Rule) -> list[object]:
    found = rule(operands, list(map(ad.instantiate_zeros, cotangents)))
    return [each if ad.is_undefined_primal(operand) else None for each, operand in zip(found, operands)]


_call_p.def_impl(_call)
_call_p.def_abstract_eval(_result_types)
mlir.register_lowering(_call_p, mlir.lower_fun(_call))
ad.primitive_transposes[_call_p] = _transpose


class custom_transpose:
    def __init__(self, fun: Function) -> None:
        functools.update_wrapper(self, fun, updated=())
        self.fun = fun
        self.transpose: Function | None = None

    def __getattr__(self, name: str) -> object:
        """As in a stack of decorators, where `defjvp` and its like reach the one that has them."""
        if not name.startswith("def"):
            raise AttributeError(name)
        return getattr(self.fun, name)

    def def_transpose(self, transpose: Function) -> Function:
        self.transpose = transpose
        return transpose

    def __call__(self, *args: object) -> object:
        """From JAX 0.3.5 on the types of the results came first. Tracing finds them."""
        residuals, linear = args[-2:]
        if (transpose := self.transpose) is None:
            return self.fun(residuals, linear)
        fixed, fixed_structure = jax.tree_util.tree_flatten(residuals)
        varying = jax.tree_util.tree_leaves(linear)
        traced, shapes = jax.make_jaxpr(self.fun, return_shape=True)(residuals, linear)
        # What the function closes over may be traced, and so must become operands.
        closed_over = traced.consts
        call = jax.make_jaxpr(lambda leaves, consts: jax.core.eval_jaxpr(traced.jaxpr, consts, *leaves))(
            [*fixed, *varying], closed_over
        )
        result_structure = jax.tree_util.tree_structure(shapes)

        def rule(operands: Sequence[Array], cotangents: Sequence[Array]) -> list[object]:
            found = transpose(
                _unflatten(fixed_structure, operands[: len(fixed)]), _unflatten(result_structure, cotangents)
            )
            leaves = jax.tree_util.tree_leaves(found)
            return [*[None] * len(fixed), *leaves, *[None] * len(closed_over)]

        return _unflatten(
            result_structure, _call_p.bind(*fixed, *varying, *closed_over, call=call.jaxpr, rule=rule)
        )
