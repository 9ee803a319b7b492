"""The steps that iterative algorithms used to take. Other steps end elsewhere, or stop earlier."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

import jax
import jax.numpy as jnp

from jaxcompat._jax.types import Array
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Function

Tree = TypeVar("Tree")
_LINE_SEARCH = "jax._src.scipy.optimize.line_search"
_MOST_ZOOMS = 30


class _Zoom(Protocol):
    """The state of the line search while it narrows a bracket."""

    j: Array


def line_search_goes_on(restore: Restorer) -> None:
    def wrap(today: Callable[..., _Zoom]) -> Callable[..., _Zoom]:
        def _replace(state: _Zoom, **fields: object) -> _Zoom:
            if "failed" in fields and restore.overrules():
                fields["failed"] = state.j >= _MOST_ZOOMS
            return today(state, **fields)

        return _replace

    restore.patches.after_import(
        _LINE_SEARCH, lambda: restore.patches.wrap(sys.modules[_LINE_SEARCH]._ZoomState, "_replace", wrap)
    )


def line_search_keeps_the_low_end(restore: Restorer) -> None:
    """The search fits a cubic to the two ends of its bracket and to one point that it has left behind."""

    def update(
        today: Function, where: Array, state: Mapping[str, Array], new: Mapping[str, Array], **options: object
    ) -> object:
        if "a_lo" in new and "a_lo" in state:
            new = {**new, "a_rec": state["a_lo"], "phi_rec": state["phi_lo"]}
        return today(where, state, new, **options)

    restore.replace(update, f"{_LINE_SEARCH}._binary_replace")


def gradients_start_at_x0(restore: Restorer) -> None:
    def isolve(today: Function, solve: Function, *args: object, x0: object, **options: object) -> object:
        def from_x0(*operands: object, **given: object) -> object:
            return solve(*operands, **{**given, "x0": jax.device_put(x0)})

        return today(from_x0, *args, x0=x0, **options)

    restore.replace(
        isolve, "jax._src.scipy.sparse.linalg._isolve", when=lambda *args, x0=None, **options: x0 is not None
    )


def first_ode_step(restore: Restorer) -> None:
    def initial_step_size(
        today: Function,
        fun: Callable[[Array, Array], Array],
        t0: Array,
        y0: Array,
        order: int,
        rtol: float,
        atol: float,
        f0: Array,
    ) -> Array:
        """The rule of Hairer, Norsett and Wanner, with the sum of the two derivatives for the larger one."""

        def size(vector: Array) -> Array:
            length: Array = jnp.linalg.norm(vector / (atol + rtol * abs(y0)).astype(vector.dtype))
            return length

        value, slope = size(y0), size(f0)
        trial = jnp.where(jnp.minimum(value, slope) < 1e-5, 1e-6, 0.01 * value / slope)
        curvature = size(fun(y0 + trial.astype(y0.dtype) * f0, t0 + trial) - f0) / trial
        is_flat = jnp.maximum(slope, curvature) <= 1e-15
        step = (0.01 / (slope + curvature)) ** (1 / (order + 1))
        return jnp.minimum(jnp.where(is_flat, jnp.maximum(trial * 1e-3, 1e-6), step), 100 * trial)

    restore.replace(initial_step_size, "jax.experimental.ode.initial_step_size")


def ode_takes_the_width_of_time(restore: Restorer) -> None:
    def odeint(
        today: Callable[..., Tree], func: Function, y0: Tree, t: Array, *args: object, **kwargs: object
    ) -> Tree:
        dtypes = {jnp.asarray(leaf).dtype for leaf in jax.tree_util.tree_leaves(y0)}
        # A state of several dtypes, such as that of the backward pass, kept them.
        if len(dtypes) == 1:
            wide = jnp.result_type(*dtypes, t)
            y0 = jax.tree_util.tree_map(lambda leaf: jnp.asarray(leaf, wide), y0)
        return today(func, y0, t, *args, **kwargs)

    restore.replace(odeint)
