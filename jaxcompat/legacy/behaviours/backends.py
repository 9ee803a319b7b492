"""What XLA's clients and devices used to offer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import jax

from jaxcompat._jax import era
from jaxcompat._jax.probe import find
from jaxcompat._jax.types import Array, ArrayLike, Device
from jaxcompat.legacy import _callers, _members
from jaxcompat.legacy._restorer import Restorer

if TYPE_CHECKING:
    from jaxlib.xla_client import Client, CompileOptions


def compile_without_devices(restore: Restorer) -> None:
    if restore.change.changed > _callers.RUNNING:
        return
    xla = find("jax._src.lib:xla_client")

    def compile(
        today: Callable[..., object],
        client: Client,
        computation: str | bytes,
        compile_options: CompileOptions | None = None,
    ) -> object:
        options = compile_options or xla.CompileOptions()
        if isinstance(computation, xla.XlaComputation):
            computation = find("jaxlib._jax:mlir").xla_computation_to_mlir_module(computation)
        devices = client.devices()[: options.num_replicas * options.num_partitions]
        return client.compile_and_load(computation, xla.DeviceList(tuple(devices)), options)

    def lacks_devices(*args: object, **kwargs: object) -> bool:
        return all(isinstance(each, xla.CompileOptions) for each in (*args, *kwargs.values())[2:])

    restore.replace_method(xla.Client, "compile", compile, when=lacks_devices)


def buffer_from_pyval(restore: Restorer) -> None:
    def put(
        client: Client, argument: ArrayLike, device: Device | None = None, force_copy: bool = False
    ) -> Array:
        array: Array = jax.device_put(argument, device or client.local_devices()[0], may_alias=not force_copy)
        return array

    if restore.change.changed <= _callers.RUNNING:
        _members.add_attribute(restore, find("jax._src.lib:xla_client").Client, "buffer_from_pyval", put)


def live_buffers(restore: Restorer) -> None:
    def on_device(today: Callable[[Device], list[Array]], device: Device) -> list[Array]:
        arrays = [each for each in device.client.live_arrays() if device in each.devices()]
        pieces = [piece for each in arrays for place, _, piece in era.shards(each) if place == device]
        # The piece of a sharded array is a live array too, once it has been asked for.
        return list({piece.unsafe_buffer_pointer(): piece for piece in pieces}.values())

    restore.replace_method(era.Device, "live_buffers", on_device)
