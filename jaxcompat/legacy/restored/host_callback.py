"""`jax.experimental.host_callback`, over today's callbacks. Functions get NumPy arrays, as they did."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TextIO, cast

import jax
import jax.custom_batching
import jax.experimental
import jax.numpy as jnp
import numpy as np

from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array

Transforms = tuple[tuple[str, dict[str, object]], ...]
_axis_names: Callable[[], list[str]] = find("jax._src.core:unsafe_get_axis_names") or list


def _device_number() -> Array | int:
    """Under pmap, which of the local devices this is."""
    names = _axis_names()
    return jax.lax.axis_index(names[0]) if names else 0


def _on_host(
    function: Callable[..., object], with_device: bool, *more: object
) -> Callable[[object, int], object]:
    def receive(arg: object, number: int) -> object:
        devices = jax.local_devices()
        device = {"device": devices[int(number) % len(devices)]} if with_device else {}
        return function(jax.tree_util.tree_map(np.asarray, arg), *more, **device)

    return receive


def _tap(function: Callable[..., object], with_device: bool, transforms: Transforms, arg: object) -> None:
    @jax.custom_batching.custom_vmap
    def send(arg: object, number: Array) -> tuple[()]:
        # JAX can keep callbacks in order only on one device.
        ordered = jax.device_count() == 1 and not _axis_names()
        receive = cast(Callable[..., None], _on_host(function, with_device, transforms))
        jax.debug.callback(receive, arg, number, ordered=ordered)
        return ()

    @send.def_vmap
    def send_whole_batch(
        size: int, is_batched: list[object], arg: object, number: Array
    ) -> tuple[tuple[()], tuple[()]]:
        dims = tuple(0 if batched else None for batched in jax.tree_util.tree_leaves(is_batched[0]))
        _tap(function, with_device, (*transforms, ("batch", {"batch_dims": dims})), arg)
        return (), ()

    send(jax.lax.stop_gradient(arg), _device_number() if with_device and not transforms else 0)


def id_tap(
    tap_func: Callable[..., object],
    arg: object,
    *,
    result: object = None,
    tap_with_device: bool = False,
    device_index: int = 0,
    callback_flavor: object = None,
) -> object:
    _tap(tap_func, tap_with_device, (), arg)
    return arg if result is None else result


def id_print(
    arg: object,
    *,
    result: object = None,
    tap_with_device: bool = False,
    device_index: int = 0,
    output_stream: TextIO | None = None,
    threshold: int | None = None,
    **labels: object,
) -> object:
    def show(value: object, transforms: Transforms, **device: object) -> None:
        heading = {**labels, **device, **({"transforms": list(transforms)} if transforms else {})}
        lines = [" ".join(f"{name}: {heading[name]}" for name in sorted(heading)), _text(value, threshold)]
        print("\n".join(filter(None, lines)), file=output_stream)

    return id_tap(show, arg, result=result, tap_with_device=tap_with_device)


def _text(value: object, threshold: int | None) -> str:
    if isinstance(value, dict):
        return "{ " + " ".join(f"{key}={_text(value[key], threshold)}" for key in sorted(value)) + " }"
    if isinstance(value, (tuple, list)):
        inside = " ".join(_text(item, threshold) for item in value)
        return f"( {inside} )" if isinstance(value, tuple) else f"[ {inside} ]"
    return np.array2string(value, threshold=threshold) if isinstance(value, np.ndarray) else str(value)


def call(
    callback_func: Callable[..., object],
    arg: object,
    *,
    result_shape: object = None,
    call_with_device: bool = False,
    device_index: int = 0,
    callback_flavor: object = None,
) -> object:
    shapes = jax.tree_util.tree_map(
        lambda like: jax.ShapeDtypeStruct(np.shape(like), jnp.result_type(getattr(like, "dtype", like))),
        result_shape,
    )
    receive = _on_host(callback_func, call_with_device)

    def answer(arg: object, number: int) -> object:
        results = receive(arg, number)
        return (
            jax.tree_util.tree_map(
                lambda _, result: np.asarray(result, jnp.result_type(result)), shapes, results
            )
            if jax.tree_util.tree_leaves(shapes)
            else shapes
        )

    run = functools.partial(jax.experimental.io_callback, answer, shapes, ordered=not _axis_names())
    return run(arg, _device_number() if call_with_device else 0)


def barrier_wait(logging_name: str | None = None) -> None:
    jax.effects_barrier()
