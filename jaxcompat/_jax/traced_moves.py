"""A move that works under jit, grad and vmap.

Inside jit, `jax.device_put(x, device)` is ignored without a word. Only lowering knows which devices a
program runs on, so this primitive decides there: the move either changes nothing, or cannot be made.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

import jax
from jax.interpreters import ad, batching

from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import context, era, keys
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, Device, Sharding

_move_p = find("jax.extend.core:Primitive", "jax.core:Primitive")("jaxcompat_to_device")
_DEVICE_AWARE = find("jax._src.dispatch:prim_requires_devices_during_lowering")
_Sharding = find("jax.sharding:Sharding")
_reshard = find("jax.sharding:reshard", "jax._src.pjit:reshard")
# Moves a concrete array to a sharding, and commits it there or not.
Eager = Callable[[Array, Sharding, bool], Array]


class _Home(NamedTuple):
    sharding: Sharding
    committed: bool


def move(value: Array, sharding: Sharding, eager: Eager, commit: bool = True) -> Array:
    """`value` on `sharding`. `eager` makes the move wherever the value turns out to be concrete."""
    bind = functools.partial(_move_p.bind, value, commit=commit, eager=eager, home=_home(value))
    if _Sharding is None or not isinstance(sharding, _Sharding) or _is_plain_device(sharding):
        return cast(Array, bind(sharding=sharding))
    # Within one program's devices XLA can reshard, and JAX itself refuses other devices.
    # The primitive then moves nothing, and is there to send a cotangent back to the input's device.
    value = bind(sharding=None)
    if context.concrete_value(value) is not None:
        return cast(Array, jax.device_put(value, sharding))
    # jit reuses a trace under any mesh of the same shape, so the mesh that is set must not name its devices.
    target = _without_devices(sharding)
    if target is sharding:
        value = jax.device_put(value, sharding)
    # Under jit, device_put alone may leave the choice of sharding to XLA.
    is_auto = all(kind.name == "Auto" for kind in _axis_types(sharding))
    return cast(Array, (jax.lax.with_sharding_constraint if is_auto else _reshard)(value, target))


def _without_devices(sharding: Sharding) -> Sharding:
    """A sharding over the mesh of `set_mesh`, as one over its abstract mesh. Any other stays as it is."""
    named, mesh = jax.sharding.NamedSharding, context.mesh_that_is_set()
    # The comparison fails for a special kind of memory too, which only device_put can reach.
    if mesh is not None and isinstance(sharding, named) and sharding == named(mesh, sharding.spec):
        return named(mesh.abstract_mesh, sharding.spec)
    return sharding


def _home(value: Array) -> _Home | None:
    """Where a cotangent must go back to, to meet the values that it is combined with next."""
    array = context.concrete_value(value)
    if array is None or isinstance(array, keys.TYPES):
        return None
    if type(array) not in era.ARRAY_TYPES:  # NumPy's or Python's
        return _Home(era.single(context.device_in_use()), False)
    if len(era.devices_of(array)) == 1:
        return _Home(era.sharding_of(array), era.is_committed(array))
    is_batched = array.shape != value.shape
    return None if is_batched else _Home(era.sharding_of(array), True)


def _transpose(cotangent: Array, _: object, *, eager: Eager, home: _Home | None, **__: object) -> list[Array]:
    if home is None or isinstance(cotangent, ad.Zero):
        return [cotangent]
    return [move(cotangent, home.sharding, eager, home.committed)]


def _run(value: Array, *, sharding: Sharding | None, commit: bool, eager: Eager, home: object) -> Array:
    return value if sharding is None else eager(value, sharding, commit)


def _is_plain_device(sharding: Sharding) -> bool:
    placement = era.describe("sharding", sharding)
    return placement is not None and not placement.has_mesh and placement.memory_kind is None


def _axis_types(sharding: Sharding) -> tuple[Any, ...]:
    types = getattr(getattr(sharding, "mesh", None), "axis_types", ())
    return types if isinstance(types, tuple) else ()


def _program_devices(module: Any) -> list[Device] | None:
    """The devices that a program is being compiled for, or None where JAX does not tell."""
    axes = getattr(module, "axis_context", None)
    mesh = getattr(axes, "mesh", None)
    if mesh is None:
        return getattr(axes, "device_assignment", None)
    try:
        return list(mesh.devices.flat)
    except (AttributeError, ValueError):  # an abstract mesh has a size, but no devices
        return [None] * mesh.size if mesh.size > 1 else None


def _check(params: dict[str, Any], platforms: Iterable[str], devices: list[Device] | None) -> None:
    """Raises PlacementError unless the move leaves the value where the program runs."""
    sharding = params["sharding"]
    if sharding is None or not params["commit"]:
        return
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


def _lower(lowering: Any, value: Any, **params: Any) -> list[Any]:
    module = lowering.module_context
    platforms = getattr(module, "platforms", None) or [module.platform]
    _check(params, platforms, _program_devices(module))
    return [value]


def _translate(module: Any, avals_in: Any, avals_out: Any, value: Any, **params: Any) -> list[Any]:
    _check(params, [module.platform], None)
    return [value]


_move_p.def_impl(_run)
_move_p.def_abstract_eval(lambda aval, **_: aval)
ad.deflinear2(_move_p, _transpose)
batching.defvectorized(_move_p)
find("jax.interpreters.mlir:register_lowering")(_move_p, _lower)
if _DEVICE_AWARE is not None:
    _DEVICE_AWARE.add(_move_p)
elif not hasattr(jax, "Array"):
    find("jax.interpreters.xla:register_translation")(_move_p, _translate)
