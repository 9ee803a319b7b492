"""Working values for the removed names that are more than a new spelling."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxcompat._history.removed import Removed
from jaxcompat._jax import context, era, keys
from jaxcompat._jax.probe import find, find_dotted


def value_of(entry: Removed) -> Any:
    """None if this JAX has nothing to build it from."""
    last = entry.name.rpartition(".")[2]
    if last in _BY_LAST_NAME:
        return _BY_LAST_NAME[last]()
    if entry.today == "jax.Array":
        # As of old, a tracer is not a DeviceArray.
        return era.ARRAY_TYPES[0]
    if entry.name.startswith("jax.ops.index_"):
        return _indexed_update(entry.today.partition("].")[2].partition("(")[0])
    if entry.today.startswith("jax.tree."):
        return getattr(jax.tree_util, entry.today.replace("jax.tree.", "tree_"))
    return find_dotted(entry.today)


def _indexed_update(method: str) -> Callable[..., Any]:
    def update(
        x: Any, idx: Any, y: Any, indices_are_sorted: bool = False, unique_indices: bool = False
    ) -> Any:
        apply = getattr(jnp.asarray(x).at[idx], method)
        return apply(y, indices_are_sorted=indices_are_sorted, unique_indices=unique_indices)

    return update


class _ShardedMeta(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, era.ARRAY_TYPES) and len(era.devices_of(value)) > 1


class ShardedDeviceArray(metaclass=_ShardedMeta):
    """Any array on several devices is an instance."""


def leading_axis_sharding(devices: Sequence[Any], axis: int | None = 0) -> Any:
    """What pmap gives and takes today."""
    sharding: Any = jax.sharding
    spec = () if axis is None else (*[None] * axis, "devices")
    return sharding.NamedSharding(
        sharding.Mesh(np.array(devices), ("devices",)), sharding.PartitionSpec(*spec)
    )


class PmapSharding:
    """No array has one now, so code that tests for it rightly takes its NamedSharding branch."""

    @staticmethod
    def default(shape: Sequence[int], sharded_dim: int = 0, devices: Sequence[Any] | None = None) -> Any:
        chosen = jax.local_devices()[: shape[sharded_dim]] if devices is None else devices
        return leading_axis_sharding(chosen, sharded_dim)


def device_put_sharded(shards: Sequence[Any], devices: Sequence[Any]) -> Any:
    if not isinstance(shards, Sequence) or len(shards) != len(devices) or not len(devices):
        raise ValueError(
            f"device_put_sharded needs a list with one shard for each of {len(devices)} devices."
        )
    sharding = leading_axis_sharding(devices)

    def stack(*values: Any) -> Any:
        rows = [jax.device_put(_with_leading_axis(value), device) for value, device in zip(values, devices)]
        if len({(row.shape, row.dtype) for row in rows}) > 1:
            found = ", ".join(f"{row.dtype}{list(row.shape[1:])}" for row in rows)
            raise ValueError(f"The shards must have one shape and dtype, but they are {found}.")
        return jax.make_array_from_single_device_arrays((len(rows), *rows[0].shape[1:]), sharding, rows)

    return jax.tree_util.tree_map(stack, *shards)


def _with_leading_axis(value: Any) -> Any:
    return value[None] if isinstance(value, era.DeviceArray) else np.array(value)[None]


def device_put_replicated(x: Any, devices: Sequence[Any]) -> Any:
    if not len(devices):
        raise ValueError("device_put_replicated needs at least one device.")
    return device_put_sharded([x] * len(devices), devices)


def xla_computation(
    fun: Any,
    static_argnums: Any = (),
    axis_env: Any = None,
    backend: str | None = None,
    tuple_args: bool = False,
    return_shape: bool = False,
    donate_argnums: Any = (),
) -> Callable[..., Any]:
    if axis_env or tuple_args:
        raise NotImplementedError(
            "axis_env and tuple_args are gone. Use jax.pmap(f).lower or jax.jit(f).lower."
        )
    jitted: Any = jax.jit(fun, static_argnums=static_argnums, donate_argnums=donate_argnums, keep_unused=True)

    def computation(*args: Any, **kwargs: Any) -> Any:
        with context.default_device(backend and jax.local_devices(backend=backend)[0]):
            built = jitted.lower(*args, **kwargs).compiler_ir("hlo")
        return (built, jitted.eval_shape(*args, **kwargs)) if return_shape else built

    return computation


def _to_dlpack(x: Any, take_ownership: bool = False, stream: Any = None) -> Any:
    return x.__dlpack__(stream=stream)


def _build_tree(treedef: Any, xs: Any) -> Any:
    return treedef.from_iterable_tree(xs)


class _Flags:
    """Reads and sets `jax.config` as attributes."""

    def __getattr__(self, name: str) -> Any:
        return getattr(jax.config, name)

    def __setattr__(self, name: str, value: Any) -> None:
        config: Any = jax.config
        config.update(name, value)


def _enable_x64(new_val: bool = True) -> Any:
    return context.enable_x64(new_val)


_BY_LAST_NAME: dict[str, Callable[[], Any]] = {
    "ShardedDeviceArray": lambda: ShardedDeviceArray,
    "_ShardedDeviceArray": lambda: ShardedDeviceArray,
    "ShardedDeviceArrayBase": lambda: ShardedDeviceArray,
    "type_is_device_array": lambda: lambda x: isinstance(x, era.ARRAY_TYPES),
    "KeyArray": lambda: era.DeviceArray,
    # Libraries use this one to tell typed keys from other arrays.
    "PRNGKeyArray": lambda: keys.Key,
    "Shape": lambda: Sequence[int],
    "BatchTracer": lambda: find("jax._src.interpreters.batching:BatchTracer"),
    "abstractify": lambda: find("jax:typeof", "jax._src.core:get_aval"),
    "index": lambda: np.index_exp,
    "build_tree": lambda: _build_tree,
    "get_backend": lambda: find("jax.extend.backend:get_backend", "jax._src.xla_bridge:get_backend"),
    "Device": lambda: era.Device,
    "XlaRuntimeError": lambda: find("jax.errors:JaxRuntimeError", "jax._src.lib:xla_client.XlaRuntimeError"),
    "device_put_replicated": lambda: device_put_replicated,
    "device_put_sharded": lambda: device_put_sharded,
    "xla_computation": lambda: xla_computation,
    "PmapSharding": lambda: PmapSharding if hasattr(jax, "sharding") else None,
    "to_dlpack": lambda: _to_dlpack,
    "FLAGS": _Flags,
    "enable_x64": lambda: _enable_x64,
    "disable_x64": lambda: functools.partial(_enable_x64, False),
}


_STANDS_IN_FOR_JAX = True
