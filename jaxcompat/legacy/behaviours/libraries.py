"""Calls that NumPy and SciPy used to take, or used to answer differently."""

from __future__ import annotations

import functools
import importlib
import sys
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import cast

import numpy as np

from jaxcompat._jax.types import HostArray
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _members, _restorer
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours import arguments

Again = Callable[[], object]
# Given today's function and a call, returns the old way to make the call, or None if there is no other.
Alternative = Callable[[Function, Arguments, Keywords], "Again | None"]


class _Wrapper:
    """Equal to the function that it wraps, since `__array_function__` and Numba look that up in dicts."""

    __wrapped__: Function

    def __init__(self, today: Function, restore: Restorer, alternative: Alternative) -> None:
        functools.update_wrapper(cast(Function, self), today)
        self._restore, self._alternative = restore, alternative

    def _old_way(self, args: Arguments, kwargs: Keywords) -> Again | None:
        change, frame = self._restore.change, sys._getframe(2)
        # A current library, such as pandas, may count on today's results and refusals, whoever called it.
        is_harmless = change.kind == "refused" and not change.needs_date
        package = _callers.user_of(frame) if is_harmless else _callers.asker(frame)
        again = self._alternative(self.__wrapped__, args, kwargs) if _restorer.gets(change, package) else None
        if again is not None:
            self._restore.report()
        return again

    def __eq__(self, other: object) -> bool:
        return other is self or self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__wrapped__.__name__

    def __getattr__(self, name: str) -> object:
        return getattr(self.__wrapped__, name)


class _Retrying(_Wrapper):
    def __call__(self, /, *args: object, **kwargs: object) -> object:
        try:
            return self.__wrapped__(*args, **kwargs)
        except (TypeError, ValueError, OverflowError):
            again = self._old_way(args, kwargs)
            if again is None:
                raise
        return again()


class _Replacing(_Wrapper):
    def __call__(self, /, *args: object, **kwargs: object) -> object:
        again = self._old_way(args, kwargs)
        return self.__wrapped__(*args, **kwargs) if again is None else again()


def _offer(restore: Restorer, alternative: Alternative, *functions: str) -> None:
    kind = _Retrying if restore.change.kind == "refused" else _Replacing

    @functools.cache
    def wrap(today: Function) -> Function:
        return today if today is MISSING else kind(today, restore, alternative)

    def patch(module: str, name: str) -> None:
        restore.patches.wrap(sys.modules[module], name, wrap)

    for function in functions or restore.change.functions:
        module, _, name = function.rpartition(".")
        restore.patches.after_import(module, functools.partial(patch, module, name))


def _respelling(keywords: Mapping[str, Callable[[object], Keywords]]) -> Alternative:
    """`keywords` has a function for each removed keyword, from its value to today's keywords."""

    def respelt(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        kept = {name: value for name, value in kwargs.items() if name not in keywords}
        for name in kwargs.keys() & keywords.keys():
            kept.update({} if kwargs[name] is None else keywords[name](kwargs[name]))
        return functools.partial(today, *args, **kept) if kwargs.keys() & keywords.keys() else None

    return respelt


def _renamed(name: str) -> Callable[[object], Keywords]:
    return lambda value: {name: value}


def _unused(value: object) -> Keywords:
    return {}


def numpy_keywords(restore: Restorer) -> None:
    def reshape(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        moved = [name for name in ("a", "newshape") if name in kwargs]
        kept = {name: value for name, value in kwargs.items() if name not in moved}
        return functools.partial(today, *args, *map(kwargs.get, moved), **kept) if moved else None

    keywords = {
        "interpolation": _renamed("method"),
        "normed": _renamed("density"),
        **dict.fromkeys(("bias", "ddof", "fix_imports"), _unused),
    }
    _offer(restore, reshape, "numpy.reshape")
    _offer(restore, _respelling(keywords), *(set(restore.change.functions) - {"numpy.reshape"}))


def scipy_keywords(restore: Restorer) -> None:
    keywords: dict[str, Callable[[object], Keywords]] = {
        **dict.fromkeys(("tol", "cond", "rcond"), _renamed("rtol")),
        **dict.fromkeys(("debug", "turbo"), _unused),
        "restrt": _renamed("restart"),
        "eigvals": _renamed("subset_by_index"),
        "sym_pos": lambda is_positive: {"assume_a": "pos"} if is_positive else {},
        "nyq": lambda frequency: {"fs": 2 * cast(float, frequency)},
    }
    _offer(restore, _respelling(keywords))


def error_estimates(restore: Restorer) -> None:
    def sqrtm(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        given = {**dict(zip(("A", "disp", "blocksize"), args)), **kwargs}

        def root() -> object:
            square, found = np.asarray(given["A"]), np.asarray(today(given["A"]))
            error = np.linalg.norm(found @ found - square) ** 2 / np.linalg.norm(square)
            return found if given.get("disp", True) else (found, error)

        return root if len(given) > 1 and "A" in given else None

    _offer(restore, sqrtm)


def array_copies_if_needed(restore: Restorer) -> None:
    def array(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        is_spared = kwargs.get("copy") is False
        return functools.partial(today, *args, **{**kwargs, "copy": None}) if is_spared else None

    _offer(restore, array)


def lenient_arrays(restore: Restorer) -> None:
    def array(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        error, dtype = sys.exc_info()[1], args[1] if args[1:] else kwargs.get("dtype")
        if isinstance(error, OverflowError) and dtype is not None:
            return lambda: today(np.array(args[0], np.int64).astype(cast(str, dtype)), *args[1:], **kwargs)
        is_ragged = "inhomogeneous" in str(error) and dtype is None
        return functools.partial(today, args[0], **{**kwargs, "dtype": object}) if is_ragged else None

    _offer(restore, array)


def stacks_of_iterators(restore: Restorer) -> None:
    def stack(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        is_iterator = args and isinstance(args[0], Iterable) and not hasattr(args[0], "__getitem__")
        return (
            (lambda: today(list(cast("Iterable[object]", args[0])), *args[1:], **kwargs))
            if is_iterator
            else None
        )

    _offer(restore, stack)


def numpy_cross_in_a_plane(restore: Restorer) -> None:
    _offer(restore, functools.partial(arguments.crossing_in_a_plane, np))


def numpy_lists(restore: Restorer) -> None:
    def as_list(today: Function, args: Arguments, kwargs: Keywords) -> Again:
        return lambda: list(found) if isinstance(found := today(*args, **kwargs), tuple) else found

    _offer(restore, as_list)


def numpy_flat_inverse(restore: Restorer) -> None:
    def unique(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        given = {**dict(zip(("ar", "return_index", "return_inverse"), args)), **kwargs}

        def flat() -> object:
            results = cast("tuple[HostArray, ...]", today(*args, **kwargs))
            inverse = 1 + bool(given.get("return_index"))
            return tuple(each.ravel() if place == inverse else each for place, each in enumerate(results))

        return flat if given.get("return_inverse") else None

    _offer(restore, unique)


def numpy_solve_for_vectors(restore: Restorer) -> None:
    def solve(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        if (
            len(args) != 2
            or not 2 <= np.ndim(cast(HostArray, args[1])) == np.ndim(cast(HostArray, args[0])) - 1
        ):
            return None
        return lambda: np.asarray(today(args[0], np.asarray(args[1])[..., None]))[..., 0]

    _offer(restore, solve)


def real_eigenvalues(restore: Restorer) -> None:
    def real_if_possible(today: Function, args: Arguments, kwargs: Keywords) -> object:
        found, a = today(*args, **kwargs), cast(HostArray, args[0] if args else kwargs["a"])
        is_pair = isinstance(found, tuple)
        parts = cast("tuple[HostArray, ...]", found if is_pair else (found,))
        if np.iscomplexobj(a) or parts[0].imag.any():
            return found
        real = [np.array(part.real) for part in parts]
        return type(found)(*real) if is_pair else real[0]

    _offer(restore, lambda *call: functools.partial(real_if_possible, *call))


def simpson_averages(restore: Restorer) -> None:
    def simpson(today: Function, args: Arguments, kwargs: Keywords) -> Again:
        old = importlib.import_module("jaxcompat.legacy.restored.scipy_library")
        return functools.partial(old.simps, *args, **kwargs)

    # SciPy 1.11 to 1.13 still have the older name, and give it the new rule too.
    _offer(restore, simpson, *restore.change.functions, "scipy.integrate.simps")


def mode_keeps_its_axis(restore: Restorer) -> None:
    def mode(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        given = {**dict(zip(("a", "axis", "nan_policy", "keepdims"), args)), **kwargs}
        if given.get("axis", 0) is None and "keepdims" not in given:
            given.update(a=np.ravel(cast(HostArray, given["a"])), axis=0)
        return None if "keepdims" in given else functools.partial(today, **given, keepdims=True)

    _offer(restore, mode)


def optimizers_use_float64(restore: Restorer) -> None:
    def from_float64(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        start = np.asarray(args[1] if args[1:] else kwargs.get("x0"))
        if start.dtype not in (np.float16, np.float32):
            return None
        if args[1:]:
            return functools.partial(today, args[0], start.astype(float), *args[2:], **kwargs)
        return functools.partial(today, *args, **{**kwargs, "x0": start.astype(float)})

    _offer(restore, from_float64)


def toeplitz_ravels(restore: Restorer) -> None:
    def flat(value: object) -> object:
        return value if value is None else np.ravel(cast(HostArray, value))

    def flattened(today: Function, args: Arguments, kwargs: Keywords) -> Again:
        return functools.partial(
            today, *map(flat, args), **{name: flat(each) for name, each in kwargs.items()}
        )

    _offer(restore, flattened)


circulant_ravels = toeplitz_ravels


def real_signs(restore: Restorer) -> None:
    def with_real_sign(
        today: Callable[..., tuple[HostArray, HostArray]],
        a: HostArray,
        axis: int | None = None,
        b: HostArray | None = None,
        keepdims: bool = False,
        return_sign: bool = True,
    ) -> tuple[HostArray, HostArray]:
        # The sign was taken after the largest term had been factored out, with its phase.
        peak = np.max(a if b is None else np.where(np.equal(b, 0), -np.inf, a), axis, keepdims=True)
        size, phase = today(a - peak, axis, b, keepdims, return_sign)
        sign = np.sign(np.where(phase.real == 0, phase.imag, phase.real)).astype(phase.dtype)
        return size + np.log(phase * sign) + peak.reshape(np.shape(size)), sign

    def if_complex(today: Function, args: Arguments, kwargs: Keywords) -> Again | None:
        given = {**dict(zip(("a", "axis", "b", "keepdims", "return_sign"), args)), **kwargs}
        is_due = given.get("return_sign") and any(
            np.asarray(given.get(name)).dtype.kind == "c" for name in "ab"
        )
        return functools.partial(cast(Function, with_real_sign), today, **given) if is_due else None

    _offer(restore, if_complex)


def _spelt_out(annotation: object) -> object:
    """With the meaning of each `type` statement's alias in the place of the alias."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if type(origin or annotation).__name__ == "TypeAliasType":
        value = getattr(origin or annotation, "__value__")  # noqa: B009
        return _spelt_out(value[arguments] if arguments else value)
    is_union = origin is typing.Union or origin is getattr(types, "UnionType", typing.Union)
    return typing.Union[tuple(map(_spelt_out, arguments))] if is_union else annotation


def plain_type_aliases(restore: Restorer) -> None:
    def patch() -> None:
        for name in ("ArrayLike", "DTypeLike"):
            plain = _spelt_out(vars(sys.modules["numpy.typing"])[name])
            _members.substitute(restore, f"numpy.typing.{name}", plain, reports=True)

    restore.patches.after_import("numpy.typing", patch)
