"""What the rules of `custom_jvp` and `custom_vjp` could do."""

from __future__ import annotations

import functools
import inspect
import math
import sys
from collections.abc import Callable, Sequence
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _wrapping
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Arguments, Function

_tree_map = jax.tree_util.tree_map


def _has_changed(restore: Restorer) -> bool:
    return restore.change.changed <= _callers.RUNNING


def _on_definition(restore: Restorer, owner: type, name: str, adapter: Function) -> None:
    """Like `replace_method`, but not for the rules that JAX or other adapters define on old code's behalf."""

    def wrap(today: Function) -> Function:
        def define(*args: object, **kwargs: object) -> object:
            frame = sys._getframe(1)
            while frame.f_globals is globals() and frame.f_back:
                frame = frame.f_back
            package = _callers.of_globals(frame.f_globals)
            is_old = package is not None and gets(restore.change, package)
            return adapter(today, *args, **kwargs) if is_old else today(*args, **kwargs)

        return define

    _wrapping.replace_method(restore.patches, owner, name, wrap)


def _as_integer(primal: Array, tangent: Array) -> Array:
    is_integer = getattr(tangent, "dtype", None) == jax.dtypes.float0 and _is_integer(jnp.result_type(primal))
    return jnp.zeros_like(primal) if is_integer else tangent


def _is_integer(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biu"


def _as_float0(tangent: object) -> object:
    if not isinstance(tangent, int) and not _is_integer(getattr(tangent, "dtype", None)):
        return tangent
    if isinstance(tangent, jax.custom_derivatives.SymbolicZero):
        return jax.custom_derivatives.SymbolicZero(tangent.aval.to_tangent_aval())
    return np.zeros(np.shape(cast(Array, tangent)), jax.dtypes.float0)


def integer_tangents(restore: Restorer) -> None:
    def converted(convert: Function, *trees: object) -> object:
        """The last tree, converted. It is the very same object if no leaf changes."""
        leaves = [jax.tree_util.tree_leaves(tree) for tree in trees]
        new = list(map(convert, *leaves))
        if all(after is before for after, before in zip(new, leaves[-1])):
            return trees[-1]
        restore.report()
        return jax.tree_util.tree_unflatten(jax.tree_util.tree_structure(trees[-1]), new)

    def define(today: Function, self: jax.custom_jvp[object], *args: object, **kwargs: object) -> object:
        returned, rule = today(self, *args, **kwargs), cast(Function, self.jvp)
        # A rule of unknown date may expect today's tangents, so only its results are repaired.
        takes_integers = _callers.release() is not None and not self.symbolic_zeros

        @functools.wraps(rule)
        def with_integers(*args: object) -> object:
            result = rule(*args[:-1], converted(_as_integer, *args[-2:])) if takes_integers else rule(*args)
            is_pair = isinstance(result, (tuple, list)) and len(result) == 2
            return (result[0], converted(_as_float0, result[1])) if is_pair else result  # type: ignore[index]

        self.jvp = with_integers  # type: ignore[assignment]
        return returned

    if _has_changed(restore):
        for name in ("defjvp", "defjvps"):
            _on_definition(restore, jax.custom_jvp, name, define)


def _adapt_calls(restore: Restorer, owner: type, define: str, adapter: Function) -> None:
    """Like `replace_method` for `__call__`, but by the date of the code that gave the rule.

    The caller is often JAX itself, as in `jax.jit(function)`.
    """
    mark = f"_jaxcompat_{restore.change.id.partition('.')[2]}"

    def marking(today: Function, self: object, *args: object, **kwargs: object) -> object:
        vars(self)[mark] = True
        return today(self, *args, **kwargs)

    def wrap(today: Function) -> Function:
        def __call__(self: object, *args: object, **kwargs: object) -> object:
            if mark not in vars(self):
                return today(self, *args, **kwargs)
            if kwargs:
                given = inspect.signature(vars(self)["fun"]).bind(*args, **kwargs)
                given.apply_defaults()
                args, kwargs = given.args, given.kwargs
            return today(self, *args, **kwargs) if kwargs else adapter(today, self, args)

        return __call__

    if _has_changed(restore):
        _on_definition(restore, owner, define, marking)
        _wrapping.replace_method(restore.patches, owner, "__call__", wrap)


def traced_nondiff_arguments(restore: Restorer) -> None:
    """Today the rule may run after their trace has ended, so such tracers must become operands."""

    def call(today: Function, self: jax.custom_jvp[object], args: Arguments) -> object:
        places = [place for place in self.nondiff_argnums if place < len(args)]
        leaves, tree = jax.tree_util.tree_flatten([args[place] for place in places])
        is_traced = [isinstance(leaf, jax.core.Tracer) for leaf in leaves]
        if not any(is_traced):
            return today(self, *args)
        restore.report()
        others = [None if traced else leaf for leaf, traced in zip(leaves, is_traced)]
        count = len(args)

        def nondiff(tracers: Sequence[object]) -> list[object]:
            rest = iter(jax.lax.stop_gradient(tracers))
            merged = [next(rest) if traced else leaf for leaf, traced in zip(others, is_traced)]
            return cast("list[object]", jax.tree_util.tree_unflatten(tree, merged))

        @functools.wraps(self.fun, updated=())
        def function(tracers: Sequence[object], *operands: object) -> object:
            fixed, rest = dict(zip(places, nondiff(tracers))), iter(operands)
            return self.fun(*(fixed[place] if place in fixed else next(rest) for place in range(count)))

        def rule(primals: Arguments, tangents: Arguments) -> object:
            return cast(Function, self.jvp)(
                *nondiff(cast("list[object]", primals[0])), primals[1:], tangents[1:]
            )

        del function.__wrapped__
        lifted = jax.custom_jvp(function)
        vars(lifted).update(jvp=rule, symbolic_zeros=self.symbolic_zeros)
        tracers = [leaf for leaf, traced in zip(leaves, is_traced) if traced]
        return today(lifted, tracers, *(arg for place, arg in enumerate(args) if place not in places))

    _adapt_calls(restore, jax.custom_jvp, "defjvp", call)


def cotangent_shapes(restore: Restorer) -> None:
    """A cotangent gets its argument's shape if it can take it. Any other must turn out to be unused."""

    def fitted(cotangent: Array, shapes: object) -> object:
        if cotangent is None or not isinstance(shapes, _Shape) or np.shape(cotangent) == shapes.value:
            return cotangent
        restore.report()
        if np.size(cotangent) == math.prod(shapes.value):
            return jnp.reshape(cotangent, shapes.value)
        have = np.shape(cotangent)
        fits = len(have) <= len(shapes.value) and all(
            a in (1, b) for a, b in zip(have[::-1], shapes.value[::-1])
        )
        return jnp.broadcast_to(cotangent, shapes.value) if fits else cotangent

    def call(today: Function, self: jax.custom_vjp[object], args: Arguments) -> object:
        backward = cast(Function, self.bwd)
        operands = tuple(arg for place, arg in enumerate(args) if place not in self.nondiff_argnums)
        leaves, tree = jax.tree_util.tree_flatten(operands)
        shapes = [_Shape(getattr(leaf, "shape", ())) for leaf in leaves]

        @functools.wraps(backward)
        def fitting(*args: object) -> object:
            cotangents = backward(*args)
            wanted = jax.tree_util.tree_unflatten(tree, shapes)
            try:
                return _tree_map(fitted, cotangents, wanted, is_leaf=lambda leaf: leaf is None)
            except ValueError:
                # JAX says what is wrong with the structure.
                return cotangents

        adapted = object.__new__(type(self))
        vars(adapted).update(vars(self), bwd=fitting)
        return today(adapted, *args)

    def excusing(today: Callable[[object, object], bool]) -> object:
        return today if today is MISSING else lambda wanted, got: today(wanted, got) or restore.overrules()

    _adapt_calls(restore, jax.custom_vjp, "defvjp", call)
    if _has_changed(restore):
        restore.patches.wrap(find("jax._src:custom_derivatives"), "_temporary_dtype_exception", excusing)


class _Shape:
    """A shape that is one leaf of a tree."""

    def __init__(self, value: tuple[int, ...]) -> None:
        self.value = value


def concrete_remat(restore: Restorer) -> None:
    """The function is given the arguments that have values as they are, so that it can branch on them."""

    def has_value(leaf: object) -> bool:
        return not isinstance(leaf, jax.core.Tracer) or leaf.to_concrete_value() is not None

    def checkpoint(
        today: Function, fun: Function, *options: object, concrete: bool = True, **keywords: object
    ) -> Function:
        @functools.wraps(fun)
        def remat(*args: object, **kwargs: object) -> object:
            leaves, tree = jax.tree_util.tree_flatten((args, kwargs))
            abstract = {place: leaf for place, leaf in enumerate(leaves) if not has_value(leaf)}

            def function(given: dict[int, object]) -> object:
                args, kwargs = jax.tree_util.tree_unflatten(
                    tree, [given.get(place, leaf) for place, leaf in enumerate(leaves)]
                )
                return fun(*args, **kwargs)

            # Under `checkpoint` even `x > 0` has no value, so it is left out where every argument has one.
            return cast(Function, today(function, **keywords))(abstract) if abstract else fun(*args, **kwargs)

        return remat

    if hasattr(jax.core.Tracer, "to_concrete_value"):
        restore.replace(
            checkpoint, when=lambda *args, **kwargs: kwargs.get("concrete") or args[1:2] == (True,)
        )
