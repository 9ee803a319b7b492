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

from jaxcompat._base.callers import user_frame
from jaxcompat._history.behaviours import BEHAVIOURS
from jaxcompat._history.versions import Version
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _age, _retrying
from jaxcompat.legacy._retrying import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours._refusals import overrules, retry

_tree_map = jax.tree_util.tree_map


def _has_changed(id: str) -> bool:
    return BEHAVIOURS[id].changed <= _age.RUNNING


def unknown_static_arguments(patches: Patches) -> None:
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

    retry(
        patches, "transformations.unknown_static_arguments", ["jax.jit", "jax.experimental.pjit.pjit"], repair
    )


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


def _with_integer_tangents(rule: Function) -> Function:
    id = "transformations.integer_tangents"

    @functools.wraps(rule)
    def lenient(*args: object) -> object:
        try:
            result = rule(*args)
        except TypeError:
            if not any(map(_is_float0, jax.tree_util.tree_leaves(args[-1]))) or not overrules(id):
                raise
            result = rule(*args[:-1], _tree_map(_as_integer, *args[-2:]))
            return _float0_result(result)
        mended = _float0_result(result)
        return mended if mended is not result and overrules(id, TypeError) else result

    return lenient


def _float0_result(result: object) -> object:
    """The very same object if it has no integer tangents."""
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        return result
    is_sound = all(_as_float0(tangent) is tangent for tangent in jax.tree_util.tree_leaves(result[1]))
    return result if is_sound else (result[0], _tree_map(_as_float0, result[1]))


def integer_tangents(patches: Patches) -> None:
    def wrap(inner: Function) -> Function:
        def defjvp(self: object, jvp: Function, *args: object, **kwargs: object) -> Function:
            inner(self, _with_integer_tangents(jvp), *args, **kwargs)
            return jvp

        return defjvp

    if _has_changed("transformations.integer_tangents"):
        _retrying.replace_method(patches, jax.custom_jvp, "defjvp", wrap)


def vmap_of_callbacks(patches: Patches) -> None:
    def wrap(inner: Function) -> Function:
        def batch(*args: object, **params: object) -> object:
            if params.get("vmap_method", "") is None and overrules(
                "transformations.vmap_of_callbacks", NotImplementedError
            ):
                params["vmap_method"] = "sequential"
            return inner(*args, **params)

        return batch

    if not _has_changed("transformations.vmap_of_callbacks"):
        return
    primitive = find("jax._src.callback:pure_callback_p")
    for table in ("fancy_primitive_batchers", "primitive_batchers"):
        rules = find(f"jax._src.interpreters.batching:{table}")
        if isinstance(rules, dict) and primitive in rules:
            patches.on_stop(functools.partial(rules.__setitem__, primitive, rules[primitive]))
            rules[primitive] = wrap(rules[primitive])


def numpy_in_callbacks(patches: Patches) -> None:
    def wrap(inner: Function) -> Function:
        def call(callback: Function, *args: object, **kwargs: object) -> object:
            def with_numpy(*values: object, **named: object) -> object:
                values, named = _tree_map(
                    lambda leaf: np.asarray(leaf) if isinstance(leaf, jax.Array) else leaf, (values, named)
                )
                return callback(*values, **named)

            return inner(with_numpy, *args, **kwargs)

        return call

    for function in ("jax.pure_callback", "jax.debug.callback", "jax.experimental.io_callback"):
        _retrying.replace(patches, function, wrap)


def cost_analysis_list(patches: Patches) -> None:
    _retrying.replace_method(
        patches, jax.stages.Compiled, "cost_analysis", lambda inner: lambda self: [inner(self)]
    )


def _is_dated(id: str, shown_by: Version) -> bool:
    return _age.is_chosen_before(BEHAVIOURS[id].changed) or _age.predates(user_frame(), shown_by)


def strong_shapes(patches: Patches) -> None:
    def strong(leaf: object) -> object:
        if not isinstance(leaf, jax.ShapeDtypeStruct) or not leaf.weak_type:
            return leaf
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding)

    def wrap(inner: Function) -> Function:
        def eval_shape(*args: object, **kwargs: object) -> object:
            shapes = inner(*args, **kwargs)
            # What was in use until that change had been removed by 0.6.0.
            return (
                _tree_map(strong, shapes) if _is_dated("transformations.strong_shapes", (0, 6, 0)) else shapes
            )

        return eval_shape

    _retrying.replace(patches, "jax.eval_shape", wrap)


def auto_meshes(patches: Patches) -> None:
    def wrap(inner: Function) -> Function:
        def make_mesh(*args: object, **kwargs: object) -> object:
            if (
                len(args) < 3
                and kwargs.get("axis_types") is None
                and _is_dated("transformations.auto_meshes", (0, 9, 0))
            ):
                names = cast(Sequence[str], args[1] if len(args) > 1 else kwargs.get("axis_names", ()))
                kwargs["axis_types"] = (jax.sharding.AxisType.Auto,) * (
                    1 if isinstance(names, str) else len(names)
                )
            return inner(*args, **kwargs)

        return make_mesh

    _retrying.replace(patches, "jax.make_mesh", wrap)
