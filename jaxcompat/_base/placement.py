"""Where an array lives, as plain data that means the same on every JAX."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple, Union

Axis = Union[str, int]
SpecEntry = Union[None, Axis, tuple[Axis, ...]]
KINDS = ("default", "single", "named", "pmap", "gspmd", "positional")
AXIS_TYPES = ("Auto", "Explicit", "Manual")


class Placement(NamedTuple):
    """Every sharding is told as a mesh and a spec, so that a JAX without its class can still follow it."""

    kind: str = "default"
    platform: str = ""
    device_ids: tuple[int, ...] = ()
    memory_kind: str | None = None
    mesh_shape: tuple[int, ...] = ()
    axis_names: tuple[Axis, ...] = ()
    axis_types: tuple[str, ...] = ()
    spec: tuple[SpecEntry, ...] = ()
    reduced: tuple[Axis, ...] = ()
    unreduced: tuple[Axis, ...] = ()
    # pmap: dimensions that its buffers lack.
    unstacked: tuple[int, ...] = ()
    # gspmd and positional: the sharding's own device order, as positions in `device_ids`.
    assignment: tuple[int, ...] = ()

    @property
    def has_mesh(self) -> bool:
        return self.kind not in ("default", "single")

    def tiles(self) -> tuple[int, ...]:
        """Into how many parts each dimension that the spec mentions is cut."""
        sizes = dict(zip(self.axis_names, self.mesh_shape))
        return tuple(math.prod(sizes[axis] for axis in axes_of(entry)) for entry in self.spec)

    def __str__(self) -> str:
        if self.kind == "default":
            return "default device"
        text = device_names(self.platform, self.device_ids)
        if self.has_mesh:
            mesh = ", ".join(f"{name}={size}" for name, size in zip(self.axis_names, self.mesh_shape))
            text += f" mesh({mesh}) P({', '.join(map(repr, self.spec))})"
        return f"{text} {self.memory_kind}" if self.memory_kind else text


def axes_of(entry: SpecEntry) -> tuple[Axis, ...]:
    if entry is None:
        return ()
    return entry if isinstance(entry, tuple) else (entry,)


def device_names(platform: str, ids: Iterable[int]) -> str:
    return ", ".join(f"{platform}:{number}" for number in ids)
