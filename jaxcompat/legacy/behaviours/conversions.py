"""Values that JAX's functions used to convert for themselves, and now refuse."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._jax.types import Array
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords, Repair

Again = Callable[[], object]
_KINDS: dict[type, str] = {bool: "b", int: "i", float: "f", complex: "c"}


def converting(convert: Callable[[Array], object], *parameters: str) -> Repair:
    """A repair that converts these parameters' arguments. `convert` returns other values as they are."""

    def repair(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        def fixed(name: str, value: object) -> object:
            return convert(cast(Array, value)) if name in parameters else value

        names = [*inspect.signature(today).parameters, *[""] * len(args)]
        new_args, new_kwargs = (
            [*map(fixed, names, args)],
            {name: fixed(name, kwargs[name]) for name in kwargs},
        )
        pairs = zip((*args, *kwargs.values()), (*new_args, *new_kwargs.values()))
        is_changed = any(old is not new for old, new in pairs)
        return functools.partial(today, *new_args, **new_kwargs) if is_changed else None

    return repair


def kind(value: object) -> str:
    """NumPy's letter for the dtype of an array or a number, or "" for anything else."""
    return _KINDS.get(type(value)) or getattr(getattr(value, "dtype", None), "kind", "")


def floats_as_sizes(restore: Restorer) -> None:
    def whole(value: object) -> object:
        if isinstance(value, (list, tuple)) or (kind(value) == "f" and np.ndim(cast(Array, value))):
            items = list(cast("list[object]", value))
            return tuple(map(whole, items)) if any(kind(item) == "f" for item in items) else value
        return int(cast(float, value)) if kind(value) == "f" else value

    restore.retry(converting(whole, "num_classes", "indices_or_sections", "axis", "dimensions", "dims", "k"))


def booleans_as_indices(restore: Restorer) -> None:
    restore.retry(
        converting(lambda value: jnp.asarray(value, int) if kind(value) == "b" else value, "indices")
    )


def integer_quantiles(restore: Restorer) -> None:
    restore.retry(
        converting(lambda value: jnp.asarray(value, float) if kind(value) in ("i", "u") else value, "q")
    )


def complex_magnitudes(restore: Restorer) -> None:
    def repair(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        if not any(kind(arg) == "c" for arg in args):
            return None
        return lambda: today(*(jnp.abs(cast(Array, arg)) for arg in args), **kwargs)

    restore.retry(repair)


def integers_wrap(restore: Restorer) -> None:
    def array(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        dtype = args[1] if args[1:] else kwargs.get("dtype")
        if not (args and dtype is not None and isinstance(sys.exc_info()[1], OverflowError)):
            return None
        return lambda: today(_low_bits(args[0], dtype), *args[1:], **kwargs)

    def scalar(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        is_overflow = isinstance(sys.exc_info()[1], OverflowError)
        return (lambda: today(args[0], _low_bits(args[1], args[0]))) if is_overflow and args[1:] else None

    restore.retry(array, "jax.numpy.array", "jax.numpy.asarray")
    restore.retry_method(type(jnp.uint32), "__call__", scalar)


def wide_data_in_keys(restore: Restorer) -> None:
    def narrowed(data: object) -> object:
        return data % 2**32 if type(data) is int and not 0 <= data < 2**32 else data

    restore.retry(converting(narrowed, "data"))


def _low_bits(values: object, dtype: object) -> object:
    numbers = np.array(values, object)
    wrapped = np.array([int(number) % 2**64 for number in numbers.flat], np.uint64).reshape(numbers.shape)
    return wrapped.astype(jax.dtypes.canonicalize_dtype(dtype))


def incomparable_is_unequal(restore: Restorer) -> None:
    def is_array(value: object) -> bool:
        return all(map(kind, jax.tree_util.tree_leaves(value, lambda node: node is None)))

    def repair(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        return None if all(map(is_array, args[:2])) else lambda: jnp.asarray(False)

    restore.retry(repair)


def initial_arrays(restore: Restorer) -> None:
    def repair(combine: Function, today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        initial = cast(Array, kwargs.get("initial"))

        def again() -> object:
            reduced = cast(Array, today(*args, **{**kwargs, "initial": None}))
            return combine(reduced, initial.astype(reduced.dtype))

        return again if getattr(initial, "ndim", 0) else None

    operations: dict[str, Function] = {
        "sum": jnp.add,
        "prod": jnp.multiply,
        "max": jnp.maximum,
        "min": jnp.minimum,
    }
    for ending, combine in operations.items():
        functions = [name for name in restore.change.functions if name.endswith(ending)]
        restore.retry(functools.partial(repair, combine), *functions)


def abstract_dtypes(restore: Restorer) -> None:
    concrete: dict[type, type] = {
        **dict.fromkeys((np.floating, np.inexact, np.number), float),
        **dict.fromkeys((np.integer, np.signedinteger), int),
        np.complexfloating: complex,
    }

    def repair(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        is_abstract = args and isinstance(args[0], type) and args[0] in concrete
        return (
            functools.partial(today, concrete[cast(type, args[0])], *args[1:], **kwargs)
            if is_abstract
            else None
        )

    # Every function that takes a dtype goes through this one.
    restore.retry(repair, "jax._src.dtypes.check_and_canonicalize_user_dtype")


def batch_of_one_key(restore: Restorer) -> None:
    def single(key: Array) -> object:
        shape = getattr(key, "shape", ())
        batch = shape[:-1] if kind(key) == "u" else shape
        return key[(0,) * len(batch)] if set(batch) == {1} else key

    # Every sampler goes through this one, in whichever of the two modules this JAX has it.
    homes = ("jax._src.random", "jax._src.random.core")
    restore.retry(converting(single, "key"), *(f"{home}._check_prng_key" for home in homes))


def sigmoid_of_integers(restore: Restorer) -> None:
    def as_float(x: Array) -> Array:
        return jnp.true_divide(x, jnp.ones_like(x)) if kind(x) in ("b", "i", "u") else x

    restore.retry(converting(as_float, "x"))
