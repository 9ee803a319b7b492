"""Arguments that JAX's functions used to take."""

from __future__ import annotations

import functools
import inspect
import math
import sys
from collections.abc import Callable
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history.records import names_in
from jaxcompat._jax import Tracer, era
from jaxcompat._jax.probe import find
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours import signatures
from jaxcompat.legacy.behaviours.conversions import converting, kind

Again = Callable[[], object]


_STACKS = names_in("jax.numpy", "hstack vstack dstack column_stack linalg.multi_dot")
# The parameters, other than the first, that took a list for an array.
_ARRAYS = ("b", "weights", "indices", "lam", "x", "x2", "v", "a2")
_UPDATES = ("set", "apply", "add", "mul", "multiply", "divide", "power", "min", "max")


def _is_list(value: object) -> bool:
    return isinstance(value, (list, tuple, range))


def _as_array(value: object) -> object:
    return jnp.asarray(value) if _is_list(value) else value


def lists(restore: Restorer) -> None:
    def arrays(function: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        first, *others = inspect.signature(function).parameters.values()
        if any(each.kind is each.VAR_POSITIONAL for each in (first, *others)):
            return (lambda: function(*map(_as_array, args))) if any(map(_is_list, args)) else None
        return converting(_as_array, first.name, *_ARRAYS)(function, args, kwargs)

    def arrays_inside(function: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        parts = args[0] if args and isinstance(args[0], (list, tuple)) else ()
        return (
            (lambda: function(list(map(_as_array, parts)), *args[1:], **kwargs))
            if any(map(_is_list, parts))
            else None
        )

    restore.retry(arrays, *(name for name in restore.change.functions if name not in _STACKS))
    restore.retry(arrays_inside, *_STACKS)


def none_is_nan(restore: Restorer) -> None:
    def is_none(node: object) -> bool:
        return node is None

    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        if not any(map(is_none, jax.tree_util.tree_leaves(args[:1], is_none))):
            return None
        filled = jax.tree_util.tree_map(
            lambda leaf: math.nan if leaf is None else leaf, args[0], is_leaf=is_none
        )
        return functools.partial(function, filled, *args[1:], **kwargs)

    restore.retry(repair)


def array_as_dtype(restore: Restorer) -> None:
    def wrap(inner: Function) -> Function:
        def check(dtype: object, *args: object, **kwargs: object) -> object:
            try:
                return inner(dtype, *args, **kwargs)
            except ValueError:
                if not isinstance(dtype, (era.DeviceArray, Tracer)) or not restore.overrules():
                    raise
            return inner(dtype.dtype, *args, **kwargs)

        return inner if inner is MISSING else check

    # Every function that takes a dtype goes through this one.
    restore.patches.after_import(
        "jax._src.dtypes",
        lambda: restore.patches.wrap(
            sys.modules["jax._src.dtypes"], "check_and_canonicalize_user_dtype", wrap
        ),
    )


def numbers_as_mask(restore: Restorer) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        mask = kwargs.get("where")
        if mask is None or getattr(mask, "dtype", type(mask)) == np.dtype(bool):
            return None
        return lambda: function(*args, **{**kwargs, "where": jnp.asarray(mask, bool)})

    restore.retry(repair)


def nonzero_of_scalars(restore: Restorer) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        is_scalar = len(args) == 1 and (
            isinstance(args[0], (int, float)) or getattr(args[0], "ndim", None) == 0
        )
        return (lambda: function(jnp.asarray(args[0])[None], **kwargs)) if is_scalar else None

    restore.retry(repair)


def _by_keyword(
    kept: int, names: tuple[str, ...], function: Function, args: Arguments, kwargs: Keywords
) -> Again | None:
    if not kept < len(args) <= kept + len(names):
        return None
    return functools.partial(function, *args[:kept], **dict(zip(names, args[kept:])), **kwargs)


def by_position(restore: Restorer) -> None:
    for function in restore.change.functions:
        signatures.retry_by_keyword(restore, function)


def updates_by_position(restore: Restorer) -> None:
    indexed = find("jax._src.numpy.array_methods:_IndexUpdateRef")
    if indexed is None:
        return
    options = ("indices_are_sorted", "unique_indices", "mode")
    methods = dict.fromkeys(_UPDATES, (2, options)) | {"get": (1, (*options, "fill_value"))}
    for method, (kept, names) in methods.items():
        repair = functools.partial(_by_keyword, kept, names)
        restore.retry_method(indexed, method, repair)


def float_indices(restore: Restorer) -> None:
    restore.retry(
        converting(lambda value: jnp.asarray(value).astype(int) if kind(value) == "f" else value, "indices")
    )


def crossing_in_a_plane(
    numpy: ModuleType, function: Function, args: Arguments, kwargs: Keywords
) -> Again | None:
    """`numpy` is NumPy or jax.numpy. A vector in the plane gets a third element of 0."""
    given = {**dict(zip(("a", "b", "axisa", "axisb", "axisc", "axis"), args)), **kwargs}
    axes = [given.get(f"axis{name}", -1) if given.get("axis") is None else given["axis"] for name in "abc"]
    vectors = [
        numpy.moveaxis(numpy.asarray(given[name]), axis, -1)
        for name, axis in zip("ab", axes)
        if name in given
    ]
    sizes = sorted(vector.shape[-1] for vector in vectors)
    if sizes not in ([2, 2], [2, 3]):
        return None

    def again() -> object:
        lifted = [numpy.insert(each, 2, 0, axis=-1) if each.shape[-1] == 2 else each for each in vectors]
        product = numpy.asarray(function(*lifted))
        return numpy.moveaxis(product, -1, axes[2]) if 3 in sizes else product[..., 2]

    return again


def cross_in_a_plane(restore: Restorer) -> None:
    restore.retry(functools.partial(crossing_in_a_plane, jnp))


def solving_for_vectors(function: Function, args: Arguments, kwargs: Keywords) -> Again | None:
    """None unless the right-hand side is what used to mean a batch of vectors."""
    ranks = [getattr(arg, "ndim", 0) for arg in args[:2]]
    if len(ranks) < 2 or not 2 <= ranks[1] == ranks[0] - 1:
        return None
    return lambda: jnp.asarray(function(args[0], jnp.asarray(args[1])[..., None], *args[2:], **kwargs))[
        ..., 0
    ]


def solve_for_vectors(restore: Restorer) -> None:
    restore.retry(solving_for_vectors)


def layout_with_sharding(restore: Restorer) -> None:
    """`Layout` has become `Format`, and its name has gone to what was `DeviceLocalLayout`."""
    layout, paired = find("jax._src.layout:Layout"), find("jax._src.layout:Format")

    class Either(type):
        def __call__(cls, *args: object, **kwargs: object) -> object:
            is_pair = (
                not args or args[0] is None or "sharding" in kwargs or isinstance(args[-1], era.Sharding)
            )
            if is_pair and not kwargs.keys() - {"sharding"} and restore.overrules():
                return paired(*args, **kwargs)
            return layout(*args, **kwargs)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, layout)

    def patch() -> None:
        public = {"__module__": "jax.experimental.layout", "__doc__": layout.__doc__}
        restore.patches.set(
            sys.modules["jax.experimental.layout"], "Layout", Either("Layout", (layout,), public)
        )

    if paired is not None and getattr(layout, "__name__", "") == "Layout" and hasattr(layout, "AUTO"):
        restore.patches.after_import("jax.experimental.layout", patch)


def any_permutation(restore: Restorer) -> None:
    def repair(ppermute: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        given = inspect.signature(ppermute).bind(*args, **kwargs).arguments
        if isinstance(given["perm"], (list, tuple)):
            return None
        return functools.partial(
            ppermute, **{**given, "perm": [tuple(map(int, pair)) for pair in given["perm"]]}
        )

    restore.retry(repair)
