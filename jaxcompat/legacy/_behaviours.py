"""Restore removed behaviours. Each wrapper steps in only where JAX's own code refuses."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any

import jax

from jaxcompat._jax import Tracer, era, old_pmap
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy._warning import deprecated


def apply(patches: Patches) -> None:
    for owner in (*era.ARRAY_TYPES, Tracer):
        patches.wrap(owner, "__eq__", functools.partial(_comparing_with_containers, False))
        patches.wrap(owner, "__ne__", functools.partial(_comparing_with_containers, True))
    for owner in era.ARRAY_TYPES:
        for kind in (float, int, complex):
            patches.wrap(owner, f"__{kind.__name__}__", functools.partial(_taking_one_element, kind))
    if old_pmap.refuses_committed_inputs():
        patches.wrap(jax, "pmap", lambda pmap: old_pmap.lenient(pmap, _warn_of_pmap_move))
    patches.after_import(
        "jax.dlpack", lambda: patches.wrap(sys.modules["jax.dlpack"], "from_dlpack", _taking_capsules)
    )


def _comparing_with_containers(answer: bool, inner: Any) -> Any:
    def compare(self: Any, other: Any) -> Any:
        try:
            return inner(self, other)
        except TypeError:
            if type(other) not in (tuple, list, dict, set):
                raise
        kind = type(other).__name__
        deprecated("==", f"JAX no longer compares an array with a {kind}; use isinstance(x, {kind}) first")
        return answer

    return compare


def _taking_one_element(kind: Any, inner: Any) -> Any:
    def convert(self: Any) -> Any:
        try:
            return inner(self)
        except TypeError:
            if not self.ndim or self.size != 1:
                raise
        value = kind(self.item())
        deprecated(kind.__name__, f"Since JAX 0.4.25 {kind.__name__}() takes only 0-d arrays; use x.item()")
        return value

    return inner if inner is MISSING else convert


def _warn_of_pmap_move() -> None:
    deprecated(
        "jax.pmap", "pmap no longer moves committed inputs; use jax.device_put with a NamedSharding first"
    )


class _Capsule:
    """A bare DLPack capsule, dressed as the array that `from_dlpack` now wants."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        try:
            address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(self._capsule, b"dltensor")
        except ValueError:
            raise ValueError("This is not a DLPack capsule, or it has been used once already.") from None
        # A DLTensor starts with its data pointer, then the device's type and number.
        kind, number = (ctypes.c_int32 * 2).from_address(address + ctypes.sizeof(ctypes.c_void_p))
        return kind, number


def _taking_capsules(inner: Any) -> Any:
    @functools.wraps(inner)
    def from_dlpack(external_array: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return inner(external_array, *args, **kwargs)
        except TypeError:
            if type(external_array).__name__ != "PyCapsule":
                raise
        deprecated(
            "jax.dlpack.from_dlpack", "Since JAX 0.7.2 from_dlpack takes no capsule; pass the array itself"
        )
        # The second argument used to be a backend, which the capsule itself names.
        return inner(_Capsule(external_array))

    return from_dlpack
