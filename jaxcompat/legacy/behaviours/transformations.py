"""What jit, custom_jvp, callbacks and their like used to do."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array
from jaxcompat.legacy import _callers
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

_tree_map = jax.tree_util.tree_map


def unknown_static_arguments(restore: Restorer) -> None:
    def repair(jit: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        if not args or not callable(args[0]) or not isinstance(sys.exc_info()[1], ValueError):
            return None
        parameters = inspect.signature(args[0]).parameters.values()
        positions = sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
        kinds = {each.kind for each in parameters}
        names = [
            each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        ]
        known: dict[str, object] = {}
        for option in kwargs.keys() & {"static_argnums", "static_argnames", "donate_argnums"}:
            given = [] if kwargs[option] is None else np.ravel(cast(Sequence[int], kwargs[option])).tolist()
            by_name = option.endswith("names")
            if (inspect.Parameter.VAR_KEYWORD if by_name else inspect.Parameter.VAR_POSITIONAL) not in kinds:
                kept = [
                    each for each in given if each in (names if by_name else range(-positions, positions))
                ]
                known.update({option: tuple(kept)} if kept != given else {})
        return functools.partial(jit, *args, **{**kwargs, **known}) if known else None

    restore.retry(repair)


def _is_float0(value: object) -> bool:
    return getattr(value, "dtype", None) == jax.dtypes.float0


def _as_integer(primal: Array, tangent: Array) -> Array:
    return jnp.zeros_like(primal) if _is_float0(tangent) else tangent


def _as_float0(tangent: object) -> object:
    dtype = getattr(tangent, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biu":
        return tangent
    if isinstance(tangent, jax.custom_derivatives.SymbolicZero):
        return jax.custom_derivatives.SymbolicZero(tangent.aval.to_tangent_aval())
    return np.zeros(cast(Array, tangent).shape, jax.dtypes.float0)


def _with_integer_tangents(restore: Restorer, rule: Function) -> Function:
    @functools.wraps(rule)
    def lenient(*args: object) -> object:
        try:
            result = rule(*args)
        except TypeError:
            if not any(map(_is_float0, jax.tree_util.tree_leaves(args[-1]))):
                raise
            restore.report()
            result = rule(*args[:-1], _tree_map(_as_integer, *args[-2:]))
            return _float0_result(result)
        mended = _float0_result(result)
        if mended is not result:
            restore.report()
        return mended

    return lenient


def _float0_result(result: object) -> object:
    """The very same object if it has no integer tangents."""
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        return result
    is_sound = all(_as_float0(tangent) is tangent for tangent in jax.tree_util.tree_leaves(result[1]))
    return result if is_sound else (result[0], _tree_map(_as_float0, result[1]))


def integer_tangents(restore: Restorer) -> None:
    def defjvp(today: Function, self: object, jvp: Function, *args: object, **kwargs: object) -> Function:
        today(self, _with_integer_tangents(restore, jvp), *args, **kwargs)
        return jvp

    if restore.change.changed <= _callers.RUNNING:
        restore.replace_method(jax.custom_jvp, "defjvp", defjvp, reports=False)


def vmap_of_callbacks(restore: Restorer) -> None:
    def wrap(inner: Function) -> Function:
        def batch(*args: object, **params: object) -> object:
            if params.get("vmap_method", "") is None and restore.overrules():
                params["vmap_method"] = "sequential"
            return inner(*args, **params)

        return batch

    if restore.change.changed > _callers.RUNNING:
        return
    primitive = find("jax._src.callback:pure_callback_p")
    for table in ("fancy_primitive_batchers", "primitive_batchers"):
        rules = find(f"jax._src.interpreters.batching:{table}")
        if isinstance(rules, dict) and primitive in rules:
            restore.patches.on_stop(functools.partial(rules.__setitem__, primitive, rules[primitive]))
            rules[primitive] = wrap(rules[primitive])


def numpy_in_callbacks(restore: Restorer) -> None:
    def call(today: Function, callback: Function, *args: object, **kwargs: object) -> object:
        def with_numpy(*values: object, **named: object) -> object:
            values, named = _tree_map(
                lambda leaf: np.asarray(leaf) if isinstance(leaf, jax.Array) else leaf, (values, named)
            )
            return callback(*values, **named)

        return today(with_numpy, *args, **kwargs)

    restore.replace(call)


def cost_analysis_list(restore: Restorer) -> None:
    restore.replace_method(jax.stages.Compiled, "cost_analysis", lambda today, self: [today(self)])


def strong_shapes(restore: Restorer) -> None:
    def strong(leaf: object) -> object:
        if not isinstance(leaf, jax.ShapeDtypeStruct) or not leaf.weak_type:
            return leaf
        restore.report()
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding)

    restore.replace(lambda today, *args, **kwargs: _tree_map(strong, today(*args, **kwargs)), reports=False)


def auto_meshes(restore: Restorer) -> None:
    def make_mesh(today: Function, *args: object, **kwargs: object) -> object:
        names = cast(Sequence[str], args[1] if len(args) > 1 else kwargs.get("axis_names", ()))
        automatic = (jax.sharding.AxisType.Auto,) * (1 if isinstance(names, str) else len(names))
        return today(*args, **{**kwargs, "axis_types": automatic})

    restore.replace(
        make_mesh, when=lambda *args, **kwargs: len(args) < 3 and kwargs.get("axis_types") is None
    )
