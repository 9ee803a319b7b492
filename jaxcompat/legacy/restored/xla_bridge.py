"""What a backend has lost."""

from __future__ import annotations

from typing import Protocol

from jaxcompat._jax.types import Device


class _Backend(Protocol):
    def devices(self) -> list[Device]: ...


def get_default_device_assignment(
    backend: _Backend, replicas: int, partitions: int | None = None
) -> list[Device] | list[list[Device]]:
    devices, width = backend.devices(), partitions or 1
    if replicas * width > len(devices):
        raise ValueError(f"{replicas * width} devices are wanted, and the backend has {len(devices)}.")
    return (
        devices[:replicas]
        if partitions is None
        else [devices[row * width :][:width] for row in range(replicas)]
    )
