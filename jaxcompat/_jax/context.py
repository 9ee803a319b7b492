"""JAX's ambient state: 64-bit mode, the default device, transfer guards and tracing."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import jax
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Device, DType, Mesh

Context = AbstractContextManager[Any]
enable_x64 = find("jax:enable_x64", "jax.experimental:enable_x64")
set_mesh = find("jax:set_mesh", "jax.sharding:use_mesh")
explicit_put = find("jax._src.config:explicit_device_put_scope") or nullcontext
explicit_get = find("jax._src.config:explicit_device_get_scope") or nullcontext
_trace_state_clean = find("jax._src.core:trace_state_clean", "jax.core:trace_state_clean")
_concrete_mesh = find("jax._src.mesh:get_concrete_mesh", "jax.sharding:get_mesh")
_resources = find("jax._src.mesh:thread_resources")
_distributed = find("jax._src.distributed:global_state")
_config: Any = jax.config  # its options are made at run time
_WIDE = frozenset(map(np.dtype, ("int64", "uint64", "float64", "complex128")))


def is_wide(dtype: DType) -> bool:
    return dtype in _WIDE


def x64_is_on() -> bool:
    return bool(_config.jax_enable_x64)


def x64_for(*dtypes: DType) -> Context:
    """Stops JAX from narrowing these dtypes while x64 is off."""
    return enable_x64(True) if any(map(is_wide, dtypes)) else nullcontext()


def canonical_dtype(dtype: DType | str) -> DType:
    return np.dtype(jax.dtypes.canonicalize_dtype(dtype))


def host_transfers(level: str) -> Context:
    """Sets JAX's transfer guard for both directions between host and device, if it has one."""
    stack = ExitStack()
    if hasattr(jax, "transfer_guard"):
        stack.enter_context(jax.transfer_guard_host_to_device(level))
        stack.enter_context(jax.transfer_guard_device_to_host(level))
    return stack


def guards_device_transfers() -> bool:
    return _config.jax_transfer_guard_device_to_device not in (None, "allow")


def default_device(device: Device) -> Context:
    return jax.default_device(device) if hasattr(jax, "default_device") else nullcontext()


def chosen_device() -> Device | None:
    """The device that `jax.default_device` names, or None if it is not set."""
    chosen = getattr(jax.config, "jax_default_device", None)
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str) else chosen


def device_in_use() -> Device:
    """Where JAX puts an array for which no device is named."""
    return chosen_device() or jax.local_devices()[0]


def mesh_that_is_set() -> Mesh | None:
    """The mesh of the enclosing `set_mesh`, if there is one."""
    return _unless_empty(_concrete_mesh and _concrete_mesh())


def current_mesh() -> Mesh | None:
    """The mesh of the enclosing `set_mesh` or `with mesh:`, if there is one."""
    return mesh_that_is_set() or _unless_empty(_resources and _resources.env.physical_mesh)


def _unless_empty(mesh: Mesh | None) -> Mesh | None:
    return None if getattr(mesh, "empty", True) else mesh


def is_simulated(device: Device) -> bool:
    """Whether this is a CPU device that plays an accelerator, as in the project's tests."""
    return bool(device.platform != "cpu" and device.client.platform == "cpu")


def is_tracing() -> bool:
    if _trace_state_clean is None:
        return isinstance(jax.lax.stop_gradient(jax.numpy.zeros(())) + 0, jax.core.Tracer)
    return not _trace_state_clean()


def concrete_value(value: Any) -> Any:
    """The array or number behind the tracers of grad and vmap, or None for one that is being compiled."""
    while isinstance(value, jax.core.Tracer):
        value = getattr(value, "primal", getattr(value, "val", None))
    return value if hasattr(value, "shape") or isinstance(value, (int, float, complex)) else None


def coordinator_port() -> str:
    """Tells jobs apart. Hosts may spell the coordinator's name differently, but not its port."""
    return str(getattr(_distributed, "coordinator_address", None) or "").rpartition(":")[2]
