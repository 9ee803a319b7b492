"""Copy `jax.Array`s exactly, by the fastest route that this JAX has for them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

import jax

from jaxcompat._jax import context, copy_programs, fast_paths, host_buffers, layouts, shardings, slow_paths
from jaxcompat._jax.array_shards import builder, is_committed, is_local, read, reassemble, shards
from jaxcompat._jax.types import Array


def copy(arrays: list[Array]) -> list[Array]:
    """Exact copies of live arrays, each in a buffer of its own."""
    if not arrays:
        return []
    if context.guards_device_transfers():
        # The guard takes a copy within one device for a transfer.
        with jax.transfer_guard_device_to_device("allow"):
            return copy(arrays)
    rank, size = _most_dimensions_and_elements(arrays)
    if rank >= layouts.fewest_dimensions() and any(map(has_custom_layout, arrays)):
        return [layouts.copy(array) if has_custom_layout(array) else copy([array])[0] for array in arrays]
    if size >= host_buffers.LARGE:
        copies = _speed_up_filling(_fast_copy("copy", fast_paths.copy, arrays) or [])
    else:
        compiled = len(arrays) in copy_programs.SIZES and _fast_copy("executor", copy_programs.copy, arrays)
        copies = compiled or _fast_copy("copy", fast_paths.copy, arrays) or []
    return copies or _public_copy(arrays)


_shape_of = operator.attrgetter("aval.shape")


def _most_dimensions_and_elements(arrays: list[Array]) -> tuple[int, int]:
    if len(arrays) == 1:  # as deepcopy calls it, once for each leaf
        shape = _shape_of(arrays[0])
        return len(shape), math.prod(shape)
    shapes = set(map(_shape_of, arrays))
    return max(map(len, shapes)), max(map(math.prod, shapes))


def has_custom_layout(array: Array) -> bool:
    # The shards of an array that spans processes are copied one by one, and checked then.
    return layouts.is_custom(array) and is_local(array)


_proven_paths: set[str] = set()


def _fast_copy(
    path: str, copier: Callable[[list[Array]], list[Array] | None] | None, arrays: list[Array]
) -> list[Array] | None:
    """Copies by a private route, or None. Its first result is checked, in case JAX has changed it."""
    if copier is None or getattr(fast_paths, path) is None:
        return None
    try:
        copies = copier(arrays)
    except fast_paths.CHANGED as error:
        fast_paths.switch_off(path, error)
        return None
    if copies is None or path in _proven_paths:
        return copies
    sample = next((pair for pair in zip(arrays, copies) if pair[0].size), None)
    if sample is not None:
        if not _is_copy(*sample):
            fast_paths.switch_off(path, "its result was no exact and independent copy")
            return None
        _proven_paths.add(path)
    return copies


def _is_copy(source: Array, result: Array) -> bool:
    facts = [(array.aval, array.sharding, is_committed(array)) for array in (source, result)]
    if facts[0] != facts[1] or result is source:
        return False
    if not source.size or not source.addressable_shards:
        return True
    before, after = (host_buffers.address_of(shards(array)[0][2]) for array in (source, result))
    return before is None or before != after


def _speed_up_filling(copies: list[Array]) -> list[Array]:
    """Asks for huge pages for the buffers, which XLA has reserved and is filling in the background."""
    for result in copies:
        for device, _, shard in shards(result) if result.size >= host_buffers.LARGE else ():
            is_large = device.platform == "cpu" and shard.size >= host_buffers.LARGE
            if is_large and (address := host_buffers.address_of(shard)):
                host_buffers.prefer_huge_pages(address, shard.on_device_size_in_bytes())
    return copies


def _public_copy(arrays: list[Array]) -> list[Array]:
    if not all(map(is_local, arrays)):
        # JAX would want the other processes to take part, so each copies just its own shards.
        parts = [[shard for _, _, shard in shards(array)] for array in arrays]
        return [reassemble(array, copy(own)) for array, own in zip(arrays, parts)]
    if slow_paths.CAN_REFUSE_ALIAS:
        copies = slow_paths.copy(arrays)
        if all(map(_is_copy, arrays, copies)):
            return copies
    with context.host_transfers("allow"):
        return [_copy_by_shard(array) for array in arrays]


def _copy_by_shard(array: Array) -> Array:
    devices, _, buffers = zip(*shards(array))
    if devices[0].platform != "cpu" and not shardings.special_memory(array.sharding):
        return compiled_copy(array)
    # The data is in the host's memory already, so a memory copy will do, and needs no compiling.
    build = builder(array.shape, array.dtype, array.weak_type, array.sharding, is_committed(array))
    return build(read(buffers))


def compiled_copy(array: Array) -> Array:
    return reassemble(
        array, [slow_paths.compiled_copy(buffer, device) for device, _, buffer in shards(array)]
    )
