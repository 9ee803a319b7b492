"""What arrays themselves used to allow."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable

from jaxcompat._jax import Tracer, era
from jaxcompat._jax.types import Array
from jaxcompat._patching.ledger import MISSING
from jaxcompat.legacy import _callers, _members
from jaxcompat.legacy._restorer import Restorer
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords


def compare_with_containers(restore: Restorer) -> None:
    def wrap(answer: bool, inner: Callable[[Array, object], object]) -> Callable[[Array, object], object]:
        def compare(self: Array, other: object) -> object:
            try:
                return inner(self, other)
            except TypeError:
                if type(other) in (tuple, list, dict, set) and restore.overrules():
                    return answer
                raise

        return compare

    for owner in (*era.ARRAY_TYPES, Tracer):
        restore.patches.wrap(owner, "__eq__", functools.partial(wrap, False))
        restore.patches.wrap(owner, "__ne__", functools.partial(wrap, True))


def truth_of_empty(restore: Restorer) -> None:
    def wrap(inner: Callable[[Array], bool]) -> Callable[[Array], bool]:
        def truth(self: Array) -> bool:
            try:
                return inner(self)
            except ValueError:
                if self.size == 0 and restore.overrules():
                    return False
                raise

        return truth if callable(inner) else inner

    for owner in era.ARRAY_TYPES:
        restore.patches.wrap(owner, "__bool__", wrap)


def scalar_of_one_element(restore: Restorer) -> None:
    def wrap(kind: Function, inner: Callable[[Array], object]) -> Callable[[Array], object]:
        def convert(self: Array) -> object:
            try:
                return inner(self)
            except TypeError:
                if not self.ndim or self.size != 1 or not restore.overrules():
                    raise
            return kind(self.item())

        return inner if inner is MISSING else convert

    for owner in era.ARRAY_TYPES:
        for kind in (float, int, complex):
            restore.patches.wrap(owner, f"__{kind.__name__}__", functools.partial(wrap, kind))


def hash_of_tracers(restore: Restorer) -> None:
    def by_identity(self: object) -> int:
        # JAX and current libraries rely on this error, to keep tracers out of their caches.
        user = _callers.user_of(sys._getframe(1))
        is_dated = user.release is not None or user.is_own
        if not is_dated or _callers.is_current(user) or not restore.overrules():
            raise TypeError(f"unhashable type: {type(self).__name__!r}")
        return id(self)

    def hiding_tracers(inner: classmethod[type, [type], object]) -> object:
        return classmethod(
            lambda cls, other: (
                False if cls is Hashable and issubclass(other, Tracer) else inner.__func__(cls, other)
            )
        )

    if Tracer.__hash__ is None:
        restore.patches.set(Tracer, "__hash__", by_identity)
        restore.patches.wrap(Hashable, "__subclasshook__", hiding_tracers)


def dlpack_capsules(restore: Restorer) -> None:
    def repair(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        # The second argument used to be a backend, which the capsule itself names.
        is_capsule = args and type(args[0]).__name__ == "PyCapsule"
        return functools.partial(function, _Capsule(args[0])) if is_capsule else None

    restore.retry(repair)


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


def committed_device(restore: Restorer) -> None:
    def device(array: Array) -> object:
        return min(era.devices_of(array), key=lambda each: each.id) if era.is_committed(array) else None

    if restore.change.changed <= _callers.RUNNING:
        _members.add_attribute(restore, era.ARRAY_TYPES[0], "_device", property(device))
