"""What the rest of jaxcompat may ask of an array: a `jax.Array`, or a `DeviceArray` before JAX 0.4."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from jaxcompat._base.placement import Placement
from jaxcompat._jax.types import Array, Device, DType, HostArray, Index, Shape, Sharding

# A device, the part of the whole that it holds, and that part as a single-device array.
Shard = tuple[Device, Index, Array]


class Builder(Protocol):
    """Makes arrays of one type and placement from host pieces, one for each of `indices`."""

    indices: list[Index]
    platform: str

    def __call__(self, pieces: Sequence[HostArray], adopt: bool = False) -> Array:
        """With `adopt` the array may keep the pieces' memory. Otherwise it is copied before this returns."""


class Era(Protocol):
    """The modules `array_era` and `device_array_era`. Their arrays hold numbers, and are never typed keys."""

    # The classes of concrete arrays. The first is the usual one.
    ARRAY_TYPES: tuple[type[Array], ...]
    # The classes that say where something is, each as "device", "mesh", "spec" or "sharding".
    PLACED_TYPES: dict[type, str]
    TRACERS_CAN_COPY: bool

    def single(self, device: Device, memory_kind: str | None = None) -> Sharding:
        """The sharding that puts a whole array on one device."""

    def memory_kinds(self, device: Device) -> list[str]: ...

    def sharding_of(self, array: Array) -> Sharding: ...

    def devices_of(self, array: Array) -> set[Device]: ...

    def is_committed(self, array: Array) -> bool: ...

    def is_local(self, array: Array) -> bool:
        """Whether this process can address every device of the array."""

    def is_unreduced(self, array: Array) -> bool:
        """Whether each device holds only a partial sum."""

    def is_at(self, array: Array, sharding: Sharding) -> bool:
        """Whether a move to `sharding` would leave every shard where it is."""

    def describe(self, what: str, value: Any, ndim: int = 0) -> Placement | None:
        """An instance of `PLACED_TYPES` as plain data, or None if it does not say where data goes."""

    def build_placed(self, what: str, placement: Placement, devices: Sequence[Device]) -> Any:
        """The reverse of `describe`, on the given devices."""

    def build_sharding(self, placement: Placement, devices: Sequence[Device], ndim: int = 0) -> Sharding:
        """The sharding for an array that was saved with this placement."""

    def shards(self, array: Array) -> list[Shard]:
        """The shards that this process holds."""

    def is_viewed_in_place(self, buffer: Array) -> bool:
        """Whether `np.asarray` reads a single-device array with no transfer, and so caches nothing."""

    def read(self, buffers: Sequence[Array]) -> list[HostArray]:
        """Read-only host values of single-device arrays, fetched together and cached on none of them."""

    def builder(
        self, shape: Shape, dtype: DType, weak_type: bool, sharding: Sharding, committed: bool, /
    ) -> Builder:
        """A builder for such arrays. Raises whatever JAX does if the shape does not fit the sharding."""

    def copy(self, arrays: list[Array]) -> list[Array]:
        """Exact copies of live arrays, each in a buffer of its own."""

    def compiled_copy(self, array: Array) -> Array:
        """An exact copy, made by one compiled program for each shard."""

    def uncommit(self, array: Array) -> Array:
        """A single-device array's buffer, as an array that JAX may move to wherever it is used."""

    def move(self, arrays: list[Array], sharding: Sharding) -> list[Array]:
        """The arrays, committed to `sharding`. A result may share buffers with its source."""

    # Classes for `isinstance`. They come last, so that the annotations above still mean the types.
    DeviceArray: type[Array]
    Device: type
    Sharding: type
