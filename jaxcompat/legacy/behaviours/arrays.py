"""What arrays themselves used to allow."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable

from jaxcompat._jax import Tracer, era
from jaxcompat._jax.types import Array
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _age, _guards
from jaxcompat.legacy._retrying import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours._refusals import overrules, retry


def compare_with_containers(patches: Patches) -> None:
    def wrap(answer: bool, inner: Callable[[Array, object], object]) -> Callable[[Array, object], object]:
        def compare(self: Array, other: object) -> object:
            try:
                return inner(self, other)
            except TypeError:
                if type(other) in (tuple, list, dict, set) and overrules("arrays.compare_with_containers"):
                    return answer
                raise

        return compare

    for owner in (*era.ARRAY_TYPES, Tracer):
        patches.wrap(owner, "__eq__", functools.partial(wrap, False))
        patches.wrap(owner, "__ne__", functools.partial(wrap, True))


def truth_of_empty(patches: Patches) -> None:
    def wrap(inner: Callable[[Array], bool]) -> Callable[[Array], bool]:
        def truth(self: Array) -> bool:
            try:
                return inner(self)
            except ValueError:
                if self.size == 0 and overrules("arrays.truth_of_empty"):
                    return False
                raise

        return truth if callable(inner) else inner

    for owner in era.ARRAY_TYPES:
        patches.wrap(owner, "__bool__", wrap)


def scalar_of_one_element(patches: Patches) -> None:
    def wrap(kind: Function, inner: Callable[[Array], object]) -> Callable[[Array], object]:
        def convert(self: Array) -> object:
            try:
                return inner(self)
            except TypeError:
                if not self.ndim or self.size != 1 or not overrules("arrays.scalar_of_one_element"):
                    raise
            return kind(self.item())

        return inner if inner is MISSING else convert

    for owner in era.ARRAY_TYPES:
        for kind in (float, int, complex):
            patches.wrap(owner, f"__{kind.__name__}__", functools.partial(wrap, kind))


def hash_of_tracers(patches: Patches) -> None:
    def by_identity(self: object) -> int:
        # JAX and current libraries rely on this error, to keep tracers out of their caches.
        asker = sys._getframe(1)
        is_current = _guards.is_jax(asker) or (_guards.is_library(asker) and not _age.is_old(asker))
        if is_current or not overrules("arrays.hash_of_tracers", TypeError):
            raise TypeError(f"unhashable type: {type(self).__name__!r}")
        return id(self)

    def hiding_tracers(inner: classmethod[type, [type], object]) -> object:
        return classmethod(
            lambda cls, other: (
                False if cls is Hashable and issubclass(other, Tracer) else inner.__func__(cls, other)
            )
        )

    if Tracer.__hash__ is None:
        patches.set(Tracer, "__hash__", by_identity)
        patches.wrap(Hashable, "__subclasshook__", hiding_tracers)


def dlpack_capsules(patches: Patches) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        # The second argument used to be a backend, which the capsule itself names.
        is_capsule = args and type(args[0]).__name__ == "PyCapsule"
        return functools.partial(function, _Capsule(args[0])) if is_capsule else None

    retry(patches, "arrays.dlpack_capsules", ["jax.dlpack.from_dlpack"], repair)


class _Capsule:
    """A bare DLPack capsule, dressed as the array that `from_dlpack` now wants."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        import ctypes

        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        try:
            address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(self._capsule, b"dltensor")
        except ValueError:
            raise ValueError("This is not a DLPack capsule, or it has been used once already.") from None
        # A DLTensor starts with its data pointer, then the device's type and number.
        kind, number = (ctypes.c_int32 * 2).from_address(address + ctypes.sizeof(ctypes.c_void_p))
        return kind, number
