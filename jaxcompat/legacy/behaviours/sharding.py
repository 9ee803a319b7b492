"""What PartitionSpec, NamedSharding and pjit used to allow."""

from __future__ import annotations

import functools
import gc
import operator
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import jax

from jaxcompat._jax import era
from jaxcompat._jax.types import Array, PartitionSpec
from jaxcompat.legacy import _callers, _members
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy.behaviours._placement import retry_with_inputs_moved


def _is_asked_by_old_code(restore: Restorer, frame: FrameType) -> bool:
    """JAX handles specs all the time, and on behalf of old code too. It must see them as they are."""
    if is_old := gets(restore.change, _callers.user_of(frame)):
        restore.report()
    return is_old


def spec_equals_tuple(restore: Restorer) -> None:
    kind: type[Any] = jax.sharding.PartitionSpec

    def wrap(inner: Callable[[object, object], object]) -> Callable[[PartitionSpec, object], object]:
        def equals(spec: PartitionSpec, other: Any) -> object:
            if issubclass(type(other), tuple) and _is_asked_by_old_code(restore, sys._getframe(1)):
                return inner(spec, kind(*other)) is True
            return inner(spec, other)

        return equals

    restore.patches.wrap(kind, "__eq__", wrap)


def spec_is_a_tuple(restore: Restorer) -> None:
    kind: type[Any] = jax.sharding.PartitionSpec

    class PartitionSpec(tuple[object, ...]):
        """`isinstance` also asks an object for its `__class__`, and old code gets this one."""

        def __new__(cls, *entries: Any) -> Any:
            return kind(*entries)

    def class_of(spec: object) -> type:
        asker = sys._getframe(1)
        # Most of the askers are JAX's own, and this is the quickest way to tell.
        is_jax = asker.f_globals.get("__name__", "").startswith(("jax.", "jaxcompat."))
        return PartitionSpec if not is_jax and _is_asked_by_old_code(restore, asker) else kind

    def repeat(spec: Any, count: int) -> object:
        return tuple(spec) * count if _is_asked_by_old_code(restore, sys._getframe(1)) else NotImplemented

    # Assigning to `kind.__class__` would change the class's own type. A patch on either side of this one
    # refreshes Python's cache of attributes, when it is made and when it is undone.
    (namespace,) = gc.get_referents(vars(kind))
    restore.patches.set(kind, "__rmul__", repeat)
    restore.patches.add_item(namespace, "__class__", property(class_of))
    restore.patches.set(kind, "__mul__", repeat)


def pjit_moves_inputs(restore: Restorer) -> None:
    def used_to_move(array: Array, place: object) -> bool:
        return isinstance(place, jax.sharding.Sharding) or len(array.devices()) > 1

    if restore.change.changed <= _callers.RUNNING:
        retry_with_inputs_moved(restore, used_to_move)


def _add_to_sharded_arrays(restore: Restorer, **attributes: Callable[[Array], object]) -> None:
    """Other arrays lack them, as they did. Old code told the kinds apart by that."""

    def if_sharded(name: str, get: Callable[[Array], object], array: Array) -> object:
        if not isinstance(array.sharding, jax.sharding.NamedSharding):
            raise AttributeError(f"An array on one device has no attribute {name!r}.")
        return get(array)

    for name, get in attributes.items() if restore.change.changed <= _callers.RUNNING else ():
        _members.add_attribute(
            restore, era.ARRAY_TYPES[0], name, property(functools.partial(if_sharded, name, get))
        )


def specs_of_arrays(restore: Restorer) -> None:
    def sharding_spec(array: Array) -> object:
        from jaxcompat.legacy.restored import sharding_specs

        return sharding_specs.sharding_spec(array)

    _add_to_sharded_arrays(restore, sharding_spec=sharding_spec)


def global_arrays(restore: Restorer) -> None:
    _add_to_sharded_arrays(
        restore,
        mesh=operator.attrgetter("sharding.mesh"),
        mesh_axes=operator.attrgetter("sharding.spec"),
        local_shards=operator.attrgetter("addressable_shards"),
        local_data=operator.attrgetter("addressable_data"),
    )


def op_shardings(restore: Restorer) -> None:
    if restore.change.changed <= _callers.RUNNING:
        _members.add_attribute(
            restore,
            jax.sharding.Sharding,
            "_to_xla_op_sharding",
            lambda self, num_dimensions: self._to_xla_hlo_sharding(num_dimensions).to_proto(),
        )
