"""`jax.custom_transpose`, on `linear_call`, which does the same job."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax

Function = Callable[[object, object], object]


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

    def __call__(self, out_types: object, res_arg: object, lin_arg: object) -> object:
        if self.transpose is None:
            return self.fun(res_arg, lin_arg)
        return jax.custom_derivatives.linear_call(self.fun, self.transpose, res_arg, lin_arg)
