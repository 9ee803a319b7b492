"""The methods that `install()` puts on JAX's own classes."""

from __future__ import annotations

import copyreg
import functools
from collections.abc import Callable
from types import ModuleType

from jaxcompat._arrays.copying import copy_array, copy_key, copy_tracer
from jaxcompat._jax import Tracer, era, keys, literals
from jaxcompat._jax.types import Array
from jaxcompat._patching.ledger import Patches


def apply(patches: Patches) -> None:
    for classes, copier in ((era.ARRAY_TYPES, copy_array), (keys.TYPES, copy_key)):
        for owner in classes:
            _set_copy_methods(patches, owner, copier)
            patches.set(owner, "__reduce_ex__", _reduce_ex)
            patches.set(owner, "__reduce__", _reduce)
    if literals.ARRAY_SUBCLASS is not None:
        patches.set(literals.ARRAY_SUBCLASS, "__reduce_ex__", literals.reduce)
    if not era.TRACERS_CAN_COPY:
        _set_copy_methods(patches, Tracer, copy_tracer)
    for owner, what in era.PLACED_TYPES.items():
        # Stock pickle already handles a PartitionSpec.
        if what != "spec":
            patches.add_item(copyreg.dispatch_table, owner, _reduce_placed)


def _set_copy_methods(patches: Patches, owner: type, copier: Callable[[Array], Array]) -> None:
    def copy(self: Array, order: object = None) -> Array:
        """Return an exact copy on the same devices. `order` is accepted, as in NumPy, and ignored."""
        return copier(self)

    for name in ("copy", "__copy__", "__deepcopy__"):
        patches.set(owner, name, copy)


@functools.cache
def _reducing() -> ModuleType:
    """The pickling modules are imported on first use, which keeps `install()` quick."""
    from jaxcompat._pickling import reducing

    return reducing


def _reduce_ex(self: Array, protocol: int) -> object:
    return _reducing().reduce_array(self, protocol)


def _reduce(self: Array) -> object:
    return _reduce_ex(self, 2)


def _reduce_placed(value: object) -> object:
    return _reducing().reduce_placed(value)
