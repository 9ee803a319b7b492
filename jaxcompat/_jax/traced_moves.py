"""A move that works under jit, grad and vmap.

Inside jit, `jax.device_put(x, device)` is ignored without a word. Only lowering knows which devices a
program runs on, so this primitive decides there: the move either changes nothing, or cannot be made.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
from jax.interpreters import ad, batching

from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import context, era
from jaxcompat._jax.probe import find

_move_p = find("jax.extend.core:Primitive", "jax.core:Primitive")("jaxcompat_to_device")
_DEVICE_AWARE = find("jax._src.dispatch:prim_requires_devices_during_lowering")
_Sharding = find("jax.sharding:Sharding")
_reshard = find("jax.sharding:reshard", "jax._src.pjit:reshard")
Eager = Callable[[Any, Any], Any]


def move(value: Any, sharding: Any, eager: Eager) -> Any:
    """`eager(array, sharding)` makes the move wherever the value turns out to be concrete."""
    if _Sharding is not None and isinstance(sharding, _Sharding) and not _is_plain_device(sharding):
        # Within one program's devices XLA can reshard, and JAX itself refuses other devices.
        moved = jax.device_put(value, sharding)
        if context.concrete_value(moved) is not None:
            return moved
        # Under jit, device_put alone may leave the choice of sharding to XLA.
        if any(kind.name != "Auto" for kind in _axis_types(sharding)):
            return _reshard(moved, sharding)
        return jax.lax.with_sharding_constraint(moved, sharding)
    return _move_p.bind(value, sharding=sharding, eager=eager, origin=_origin(value))


def _origin(value: Any) -> Any:
    """Where a cotangent must go back to, to meet the values that it is combined with next."""
    array = context.concrete_value(value)
    if type(array) not in era.ARRAY_TYPES or not era.is_committed(array):
        return None
    is_batched = array.shape != value.shape
    return None if is_batched and len(era.devices_of(array)) > 1 else era.sharding_of(array)


def _transpose(cotangent: Any, _: Any, *, sharding: Any, eager: Eager, origin: Any) -> list[Any]:
    return [cotangent if origin is None or isinstance(cotangent, ad.Zero) else move(cotangent, origin, eager)]


def _is_plain_device(sharding: Any) -> bool:
    placement = era.describe("sharding", sharding)
    return placement is not None and not placement.has_mesh and placement.memory_kind is None


def _axis_types(sharding: Any) -> tuple[Any, ...]:
    types = getattr(getattr(sharding, "mesh", None), "axis_types", ())
    return types if isinstance(types, tuple) else ()


def _program_devices(module: Any) -> Any:
    """None where JAX does not tell."""
    axes = getattr(module, "axis_context", None)
    mesh = getattr(axes, "mesh", None)
    if mesh is None:
        return getattr(axes, "device_assignment", None)
    try:
        return list(mesh.devices.flat)
    except (AttributeError, ValueError):  # an abstract mesh has a size, but no devices
        return [None] * mesh.size if mesh.size > 1 else None


def _check(sharding: Any, platforms: Any, devices: Any) -> None:
    target = era.describe("sharding", sharding)
    assert target is not None
    platforms = {"gpu" if platform in ("cuda", "rocm") else platform for platform in platforms}
    if devices is not None:
        names = [f"{device.platform}:{device.id}" for device in devices if device is not None]
        if names == [str(target)]:
            return
        program = ", ".join(names) or f"{len(devices)} devices"
    elif platforms != {target.platform}:
        program = ", ".join(sorted(platforms))
    elif jax.device_count(target.platform) == 1:
        return
    else:
        program = f"a {target.platform} device that JAX {jax.__version__} does not name while compiling"
    raise PlacementError(
        f"Cannot move an array to {target} inside a compiled function that runs on {program}: "
        "XLA keeps a program on its own devices. Move the arguments before the call, or the result after it."
    )


def _lower(lowering: Any, value: Any, *, sharding: Any, **_: Any) -> list[Any]:
    module = lowering.module_context
    platforms = getattr(module, "platforms", None) or [module.platform]
    _check(sharding, platforms, _program_devices(module))
    return [value]


def _translate(module: Any, avals_in: Any, avals_out: Any, value: Any, **params: Any) -> list[Any]:
    _check(params["sharding"], [module.platform], None)
    return [value]


_move_p.def_impl(lambda value, *, sharding, eager, origin: eager(value, sharding))
_move_p.def_abstract_eval(lambda aval, **_: aval)
ad.deflinear2(_move_p, _transpose)
batching.defvectorized(_move_p)
find("jax.interpreters.mlir:register_lowering")(_move_p, _lower)
if _DEVICE_AWARE is not None:
    _DEVICE_AWARE.add(_move_p)
elif not hasattr(jax, "Array"):
    find("jax.interpreters.xla:register_translation")(_move_p, _translate)
