"""Hypothesis strategies for arrays of every dtype, shape and placement that this JAX has."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, cast

import jax
import numpy as np

try:
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError(
        "These strategies need Hypothesis, which the extra jaxcompat[testing] installs: "
        "run `pip install '.[testing]'` in a clone of jaxcompat.",
        name="hypothesis",
    ) from error

from jaxcompat._arrays.devices import devices_on, present
from jaxcompat._arrays.holders import holds
from jaxcompat._arrays.leaves import JAX_TYPES
from jaxcompat._arrays.narrowing import has_short_range
from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import context, era, keys, samples
from jaxcompat._jax import dtypes as known_dtypes
from jaxcompat._jax.types import Array, Device, DType, HostArray, Shape, Sharding

# As float32: quiet and signalling NaNs with payloads, -0.0, a denormal, and infinity.
_ODD_WORDS = [0x7FC12345, 0x7F800001, 0xFFC00001, 0x80000000, 0x00000001, 0x7F800000, 0xFFFFFFFF, 0x7FF07F81]


def _devices_of(backend: str) -> list[Device]:
    devices = devices_on(backend)
    if not devices:
        raise PlacementError(f"There is no {backend} backend. Devices present: {present()}.")
    return devices


def dtypes(backend: str = "cpu") -> st.SearchStrategy[DType]:
    """Every NumPy dtype that `backend` holds exactly, with bfloat16, float8 and int4 where JAX has them."""
    device = _devices_of(backend)[0]
    exact = [dtype for dtype in samples.dtypes_on(device) if not has_short_range(device.platform, dtype)]
    return st.sampled_from(exact)


def shapes() -> st.SearchStrategy[Shape]:
    """Small shapes, 0-d and empty ones included."""
    return st.lists(st.sampled_from([4, 1, 2, 3, 8, 0]), max_size=3).map(tuple)


@st.composite
def host_arrays(
    draw: st.DrawFn, dtype: DType | str | type | None = None, shape: Shape | None = None
) -> HostArray:
    """NumPy arrays of arbitrary bits, so NaN payloads and denormals are common."""
    dtype = np.dtype(draw(dtypes()) if dtype is None else dtype)
    shape = draw(shapes()) if shape is None else shape
    size = math.prod(shape) * dtype.itemsize
    words = np.random.default_rng(draw(st.integers(0, 2**32))).integers(
        2**32, size=size // 4 + 1, dtype="uint32"
    )
    odd = draw(st.lists(st.sampled_from(_ODD_WORDS), max_size=min(4, len(words))))
    words[: len(odd)] = odd
    raw = words.view("uint8")[:size]
    bits = known_dtypes.bits(dtype.name)
    if bits < 8:
        raw = raw & (2**bits - 1)
        if dtype.name.startswith("int"):
            raw = raw.astype("int8").astype(dtype)
    return np.array(raw.view(dtype).reshape(shape))


@st.composite
def placements(draw: st.DrawFn, shape: Sequence[int], backend: str = "cpu") -> Device | Sharding:
    """A Device, or a Sharding that fits `shape`: meshes in any device order, specs, and memory kinds."""
    devices = draw(st.permutations(_devices_of(backend)))
    if not samples.HAS_SHARDINGS or draw(st.integers(0, 3)) == 0:
        return devices[0]
    memory = draw(st.sampled_from([None, None, *samples.special_memories(devices[0])]))
    fitting = [
        sizes for sizes in ((), (2,), (4,), (1,), (8,), (2, 2), (4, 2)) if math.prod(sizes) <= len(devices)
    ]
    mesh_shape = draw(st.sampled_from(fitting))
    if not mesh_shape:
        return era.single(devices[0], memory)
    axes: list[list[str]] = [[] for _ in shape]
    remaining = list(shape)
    for name, size in draw(st.permutations(list(zip("xy", mesh_shape)))):
        dimension = draw(
            st.sampled_from([*(d for d, left in enumerate(remaining) if left % size == 0), None])
        )
        if dimension is not None:
            axes[dimension].append(name)
            remaining[dimension] //= size
    spec = [names[0] if len(names) == 1 else tuple(names) or None for names in axes]
    explicit = samples.HAS_EXPLICIT_AXES and draw(st.booleans())
    return samples.named_sharding(devices, mesh_shape, spec, explicit, memory)


@st.composite
def arrays(draw: st.DrawFn, backend: str = "cpu") -> Array:
    """JAX arrays made by stock JAX: any dtype or a typed key, weak or not, committed or not."""
    shape = draw(shapes())
    kind = draw(st.sampled_from(["plain", "plain", "plain", "weak", *(["key"] if keys.SUPPORTED else [])]))
    device = draw(st.sampled_from(_devices_of(backend)))
    where = draw(st.none() | placements(shape, backend))
    value: Any
    if kind == "key":
        impl = keys.impl_named(draw(st.sampled_from(["threefry2x32", "rbg"])))
        data = draw(host_arrays("uint32", (*shape, *impl.key_shape)))
        value = keys.wrap(impl, samples.uncommitted(data, device))
    elif kind == "weak":
        with context.default_device(device):
            value = jax.numpy.full(shape, draw(st.sampled_from([2.5, 7, 1j])))
    else:
        # Straight from the host: some versions cannot slice an int4 array on its device.
        value = draw(host_arrays(draw(dtypes(backend)), shape))
        if where is None:
            return samples.uncommitted(value, device)
    if where is None and era.devices_of(keys.unwrap(value)) == {device}:
        return cast(Array, value)
    with context.x64_for(keys.unwrap(value).dtype):
        return cast(Array, jax.device_put(value, device if where is None else where))


def trees(backend: str = "cpu") -> st.SearchStrategy[Any]:
    """Nested dicts, lists and tuples of plain values and at least one array, which may stand twice."""
    leaves = (
        arrays(backend)
        | arrays(backend).map(lambda array: [array, array])
        | st.sampled_from([None, 3, "text"])
    )
    return st.recursive(
        leaves,
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.tuples(inner, inner)
            | st.dictionaries(st.text("ab"), inner, max_size=3)
        ),
        max_leaves=4,
    ).filter(lambda tree: holds(tree, JAX_TYPES))
