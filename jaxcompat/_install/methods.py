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
            _set_pickle_methods(patches, owner)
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
def _jax_arrays() -> ModuleType:
    """The pickling modules are imported on first use, which keeps `install()` quick."""
    from jaxcompat._pickling.picklers import jax_arrays

    return jax_arrays


def _set_pickle_methods(patches: Patches, owner: type) -> None:
    stock = owner.__reduce__

    def reduce_ex(self: Array, protocol: int = 2) -> object:
        return _jax_arrays().reduce_array(self, protocol, stock)

    for name in ("__reduce_ex__", "__reduce__"):
        patches.set(owner, name, reduce_ex)


def _reduce_placed(value: object) -> object:
    return _jax_arrays().reduce_placed(value)
