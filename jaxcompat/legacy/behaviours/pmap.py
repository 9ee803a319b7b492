"""pmap as it was before it became `jit(shard_map)`. Its inputs and results were bound to no mesh."""

from __future__ import annotations

import dataclasses
import functools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import MethodType
from typing import Any

import jax
import numpy as np

from jaxcompat._jax import context, era
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Index, Shape, Sharding
from jaxcompat.legacy import _callers, _members, _wrapping
from jaxcompat.legacy._restorer import Restorer, gets
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords
from jaxcompat.legacy.behaviours import _pmapped, dtypes, transformations
from jaxcompat.legacy.behaviours._placement import (
    is_from_pmap,
    mapped_axis,
    retry_with_inputs_moved,
    row_axis,
)
from jaxcompat.legacy.behaviours._pmap_arguments import Options, on_this_device


class PmapFunction:
    """What old code's pmap returns. Unlike JAX's closure, it can be pickled."""

    __slots__ = ("__call__", "__dict__", "__weakref__", "_remake")

    def __init__(self, call: Function, inner: Function, args: Arguments, given: Keywords) -> None:
        self.__call__, self._remake = call, functools.partial(_pmap, *args, **given)
        _wrapping.pass_for(self, inner)

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[Function, tuple[()]]:
        return self._remake, ()

    def __deepcopy__(self, memo: object) -> PmapFunction:
        return self


def _pmap(*args: Any, **given: Any) -> object:
    return jax.pmap(*args, **given)


def _is_shard_map() -> bool:
    return find("jax._src.lib:pmap_lib") is None or getattr(jax.config, "jax_pmap_shmap_merge", False)


def _options(args: Sequence[Any], given: dict[str, Any]) -> Options:
    """Of a call that JAX has accepted. The keywords that it has lost have been dealt with there."""
    return Options(*args, **{name: given[name] for name in Options._fields if name in given})


def committed_inputs(restore: Restorer) -> None:
    def pmap(today: Callable[..., Function], fun: Function, *args: Any, **given: Any) -> Function:
        if given.get("devices") is not None:
            given["devices"] = tuple(given["devices"])
        stock = today(fun, *args, **given)
        call = _pmapped.pmap(fun, _options(args, given), stock, restore.report)
        return PmapFunction(call, stock, (fun, *args), given)

    if _is_shard_map():
        restore.replace(pmap, reports=False)


def compiles_once(restore: Restorer) -> None:
    if _is_shard_map() and hasattr(pjit := find("jax._src:pjit"), "_infer_params"):
        restore.patches.wrap(
            pjit, "_infer_params", functools.partial(_pmapped.placing_inputs, restore.report)
        )


def nested(restore: Restorer) -> None:
    def pmap(today: Callable[..., Function], fun: Function, *args: Any, **given: Any) -> Function:
        mapped, options = today(fun, *args, **given), _options(args, given)
        # A mesh has all its axes from the start, and only strings name them.
        fits_a_mesh = options.axis_name is None or isinstance(options.axis_name, str)

        def call(*args: object, **kwargs: object) -> object:
            if fits_a_mesh and not jax.sharding.get_abstract_mesh().manual_axes:
                return mapped(*args, **kwargs)
            restore.report()
            return on_this_device(fun, options, args, kwargs)

        return PmapFunction(call, mapped, (fun, *args), given)

    if _is_shard_map():
        restore.replace(pmap, reports=False)


def strong_results(restore: Restorer) -> None:
    def pmap(today: Callable[..., Function], fun: Function, *args: Any, **given: Any) -> Function:
        mapped = today(fun, *args, **given)
        return PmapFunction(
            lambda *args, **kwargs: dtypes.strong(restore, mapped(*args, **kwargs)),
            mapped,
            (fun, *args),
            given,
        )

    restore.replace(pmap, reports=False)


def no_donation_on_cpu(restore: Restorer) -> None:
    transformations.no_donation_on_cpu(restore)


def results_move(restore: Restorer) -> None:
    if _is_shard_map():
        retry_with_inputs_moved(
            restore, lambda array, place: is_from_pmap(array.sharding) or is_from_pmap(place)
        )


def _is_number(index: object) -> bool:
    return type(index) is int or isinstance(index, np.integer)


def _row(array: Array, axis: int, number: int) -> Array:
    # As any index of an array does, one that is out of bounds gives the nearest row.
    size = array.shape[axis]
    place = min(max(number + size * (number < 0), 0), size - 1)
    row = jax.lax.squeeze(era.shards(array)[place][2], [axis])
    # Before jax.Array a row was a bare buffer, which had no weak type.
    if array.weak_type and _callers.predates(_callers.caller(), (0, 4, 1)):
        row = jax.lax.convert_element_type(row, row.dtype)
    return era.uncommit(row)


def rows(restore: Restorer) -> None:
    def is_mapped(array: Array) -> bool:
        return row_axis(array) == 0 and not context.is_tracing()

    def names_a_row(array: Array, index: object) -> bool:
        first, *rest = index if type(index) is tuple and index else (index,)
        is_basic = all(_is_number(each) or each is ... or isinstance(each, slice) for each in rest)
        return _is_number(first) and is_basic and is_mapped(array)

    def index(today: Function, array: Array, index: Any) -> Array:
        first, *rest = index if type(index) is tuple else (index,)
        row = _row(array, 0, operator.index(first))
        return row[tuple(rest)] if rest else row

    def iterate(today: Function, array: Array) -> Iterator[Array]:
        return (_row(array, 0, number) for number in range(len(array)))

    restore.replace_method(era.ARRAY_TYPES[0], "__getitem__", index, when=names_a_row)
    restore.replace_method(era.ARRAY_TYPES[0], "__iter__", iterate, when=is_mapped)


@dataclasses.dataclass(frozen=True)
class _Shard:
    device: object
    index: Index
    replica_id: int
    data: Array


def shards_lack_the_axis(restore: Restorer) -> None:
    def squeezed(array: Array, buffer: Array) -> Array:
        return jax.lax.squeeze(buffer, [row_axis(array) or 0])

    def is_mapped(array: Array, *args: object, **kwargs: object) -> bool:
        return row_axis(array) is not None

    def data(today: Callable[..., Array], array: Array, index: int) -> Array:
        return squeezed(array, today(array, index))

    def shards(today: Callable[[Array], Sequence[Any]], array: Array) -> list[_Shard]:
        axis = row_axis(array) or 0
        return [
            _Shard(
                each.device,
                (*each.index[:axis], number, *each.index[axis + 1 :]),
                0,
                squeezed(array, each.data),
            )
            for number, each in enumerate(today(array))
        ]

    def assemble(
        today: Callable[..., Array],
        shape: Shape,
        sharding: Sharding,
        arrays: Sequence[Array],
        **options: object,
    ) -> Array:
        axis = mapped_axis(sharding) or 0
        return today(shape, sharding, [jax.lax.expand_dims(each, [axis]) for each in arrays], **options)

    def lacks_the_axis(shape: Shape, sharding: Sharding, arrays: Sequence[Array], **options: object) -> bool:
        return mapped_axis(sharding) is not None and all(np.ndim(each) < len(shape) for each in arrays)

    owner = era.ARRAY_TYPES[0]
    if _is_shard_map():
        restore.replace_method(owner, "addressable_data", data, when=is_mapped)
        restore.replace(assemble, "jax.make_array_from_single_device_arrays", when=lacks_the_axis)
        for name in ("addressable_shards", "global_shards"):
            restore.patches.wrap(owner, name, functools.partial(_property, restore, shards))


def devices_of_the_sharding(restore: Restorer) -> None:
    def devices(sharding: jax.sharding.NamedSharding) -> object:
        if not is_from_pmap(sharding):
            raise AttributeError("Only the sharding of a result of pmap has the attribute 'devices'.")
        return sharding.mesh.devices

    if _is_shard_map():
        _members.add_attribute(restore, jax.sharding.NamedSharding, "devices", property(devices))


def _property(restore: Restorer, adapter: Function, inner: Any) -> property:
    def get(array: Array) -> object:
        if row_axis(array) is None or not gets(restore.change, _callers.user_of(sys._getframe(1))):
            return inner.__get__(array)
        restore.report()
        return adapter(inner.__get__, array)

    return property(get)
