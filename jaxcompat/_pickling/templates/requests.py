"""Turn one saved value into what one leaf of a template asks for."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxcompat._arrays import devices
from jaxcompat._base.placement import Placement, axes_of
from jaxcompat._jax import Tracer, context, dtypes, era, keys, literals, refs
from jaxcompat._jax.host_buffers import as_bytes
from jaxcompat._jax.types import DType, HostArray, Shape
from jaxcompat._pickling.arrays.building import ArrayLoader, Target
from jaxcompat._pickling.arrays.placing import Location
from jaxcompat._pickling.format.record import Record, whole_record
from jaxcompat._pickling.format.stored import Stored, StoredNumPy
from jaxcompat._pickling.format.stubs import Stub
from jaxcompat._pickling.objects.numpy_values import check_text
from jaxcompat._pickling.streams.payloads import Payload
from jaxcompat._pickling.templates import kinds
from jaxcompat._pickling.templates.matching import describe


class Mismatch(Exception):
    """Its text follows the leaf's path in a sentence."""


class Request:
    """One value to read. `position` is where its bytes are in the file."""

    def __init__(self, source: object, make: Callable[[], object]) -> None:
        first = source.payloads[:1] if isinstance(source, Stored) else [getattr(source, "data", None)]
        self.position = first[0].position if first and isinstance(first[0], Payload) else 0
        self._make = make
        self.result: object = None

    def serve(self) -> None:
        self.result = self._make()


class _Wanted(NamedTuple):
    """An array to make. For a typed key, `shape` and `dtype` are its data's."""

    shape: Shape
    dtype: DType | None
    target: Target
    key_impl: Any = None


def is_taken_whole(leaf: object) -> bool:
    """Whether a template's array has more to it than numbers of one dtype."""
    return isinstance(leaf, np.ndarray) and (leaf.dtype.kind == "O" or hasattr(leaf, "mask"))


def _is_same(leaf: object, saved: object) -> bool:
    # Equality alone would take -0.0 for 0.0.
    return (
        type(leaf) is type(saved)
        and leaf == saved
        and (type(leaf) in (*kinds.TEXT, int) or repr(leaf) == repr(saved))
    )


def request(leaf: Any, saved: Any, path: str, arrays: ArrayLoader) -> Request:
    """Raises Mismatch if the saved value is of another kind or shape."""
    if type(leaf) in literals.TYPES:
        leaf = literals.unwrap(leaf)
    if isinstance(saved, Stub) and re.fullmatch(r"jax\..*\bRef", saved.stub_name):
        saved = getattr(getattr(saved, "_refs", None), "_buf", saved)
    if type(saved) is Stub and saved.stub_name == "jax.new_ref" and len(saved.stub_args) == 1:
        saved = saved.stub_args[0]
    if saved is None:
        raise Mismatch(f"is {_title(leaf)}, but the file has None. Put None in the template, or leave it out")
    if type(leaf) in kinds.TEXT or type(saved) in kinds.TEXT:
        if type(leaf) is not type(saved):
            raise Mismatch(f"is {_title(leaf)}, but the file has {describe(saved)}")
        return Request(saved, lambda: leaf if _is_same(leaf, saved) else saved)
    if type(leaf) in kinds.NUMBERS and (type(saved) in kinds.NUMBERS or isinstance(saved, np.generic)):
        return Request(saved, lambda: leaf if _is_same(leaf, saved) else saved)
    if isinstance(leaf, (np.ndarray, np.generic)) and not _is_numeric(leaf.dtype):
        return _request_other_numpy(leaf, saved)
    if type(leaf) in kinds.NUMBERS:
        # A step count starts as a number, and is an array after the first jitted step.
        wanted = _Wanted((), None, None if isinstance(saved, Stored) else "host")
    else:
        wanted = _wanted(leaf)
    shape, saved_impl = _numeric_shape(leaf, saved), isinstance(saved, Stored) and saved.record.key_impl
    if shape != wanted.shape:
        held = f"{saved_impl} keys with data" if saved_impl else "an array"
        raise Mismatch(f"is {_title(leaf)}, but the file has {held} of shape {shape}")
    if wanted.key_impl is not None:
        is_data = isinstance(saved, Stored) and saved.record.dtype == "uint32"
        if not (is_data or getattr(saved, "dtype", None) == wanted.dtype):
            raise Mismatch(f"is {_title(leaf)}, but the file has no key data there")
        if saved_impl and keys.impl_named(saved_impl) != wanted.key_impl:
            raise Mismatch(f"is {_title(leaf)}, but the file has a {saved_impl} key")
    return Request(saved, lambda: _finished(leaf, wanted, _make(saved, wanted, path, arrays)))


def _title(leaf: Any) -> str:
    if not hasattr(leaf, "dtype"):
        return f"a {type(leaf).__name__}"
    return f"{leaf.dtype} of shape {tuple(leaf.shape)}"


def _is_numeric(dtype: DType) -> bool:
    return dtypes.itemsize(dtype.name) is not None


def _numeric_shape(leaf: object, saved: Any) -> Shape:
    if isinstance(saved, Stored):
        return saved.record.shape
    if type(saved) in kinds.NUMBERS:
        if type(saved) is int and not -(2**63) <= saved < 2**64:
            raise Mismatch(f"is {_title(leaf)}, but the file has an integer of more than 64 bits")
        return ()
    if isinstance(saved, (StoredNumPy, np.ndarray, np.generic)) and _is_numeric(saved.dtype):
        return saved.shape
    held = (
        f"an array of dtype {saved.dtype}"
        if isinstance(saved, (StoredNumPy, np.ndarray))
        else describe(saved)
    )
    raise Mismatch(f"is {_title(leaf)}, but the file has {held}")


def _request_other_numpy(leaf: Any, saved: Any) -> Request:
    """Text, times and the like have no casts that are always safe, so they come as they were saved."""
    is_array = isinstance(saved, (StoredNumPy, np.ndarray, np.generic))
    if not is_array or (saved.dtype.kind, saved.shape) != (leaf.dtype.kind, leaf.shape):
        held = f"{saved.dtype} of shape {saved.shape}" if is_array else describe(saved)
        raise Mismatch(f"is {_title(leaf)}, but the file has {held}")
    return Request(saved, lambda: check_text(saved.read()) if isinstance(saved, StoredNumPy) else saved)


def _wanted(leaf: Any) -> _Wanted:
    if isinstance(leaf, (np.ndarray, np.generic)):
        return _Wanted(leaf.shape, leaf.dtype, "host")
    shape, dtype, impl = tuple(leaf.shape), leaf.dtype, None
    if not isinstance(dtype, np.dtype):
        impl = keys.impl(dtype)
        shape, dtype = (*shape, *impl.key_shape), np.dtype("uint32")
    array = refs.array_in(leaf) if type(leaf) in refs.TYPES else leaf
    if array is None or isinstance(array, Tracer):
        return _Wanted(shape, dtype, None, impl)
    if not isinstance(array, jax.ShapeDtypeStruct):
        array = keys.unwrap(array)
        return _Wanted(shape, dtype, Location(era.sharding_of(array), era.is_committed(array)), impl)
    sharding = getattr(leaf, "sharding", None)
    mesh = getattr(sharding, "mesh", None)
    if type(mesh).__name__ == "AbstractMesh":
        # This is what `jax.eval_shape` gives under `jax.set_mesh`.
        current = context.current_mesh()
        is_set = current is not None and mesh.axis_names == current.axis_names  # type: ignore[union-attr]
        sharding = devices.resolve(sharding.spec) if is_set else None  # type: ignore[union-attr]
    return _Wanted(shape, dtype, None if sharding is None else Location(sharding, True), impl)


def _as_stored(saved: Any) -> Stored:
    if isinstance(saved, Stored):
        return saved
    if isinstance(saved, StoredNumPy) and saved.order == "C" and saved.dtype.str[0] != ">":
        record = whole_record(saved.shape, saved.dtype.name)
        return Stored(record, [saved.data] if record.offsets else [])
    values: HostArray = saved.read() if isinstance(saved, StoredNumPy) else np.asarray(saved)
    values = values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())
    record = whole_record(values.shape, values.dtype.name)
    return Stored(record, [as_bytes(values).data] if record.offsets else [])


def _make(saved: object, wanted: _Wanted, path: str, arrays: ArrayLoader) -> Any:
    stored = _as_stored(saved)
    record = stored.record._replace(path=path)
    target = wanted.target if isinstance(wanted.target, str) else arrays.target(record) or wanted.target
    target = target or _on_current_mesh(record)
    return arrays.maker_for(record._replace(key_impl=None), target, wanted.dtype)(stored.payloads)


def _on_current_mesh(record: Record) -> Location | None:
    """Under `jax.set_mesh`, an array that stayed on its saved mesh could not be used beside the others."""
    mesh, saved = context.mesh_that_is_set(), record.placement
    if mesh is None or saved.kind != "named":
        return None
    moved = saved._replace(axis_names=mesh.axis_names, mesh_shape=mesh.devices.shape)
    has_axes = {axis for entry in saved.spec for axis in axes_of(entry)} <= set(mesh.axis_names)
    fits = has_axes and not any(map(operator.mod, record.shape, moved.tiles()))
    return Location(
        devices.resolve(era.build_placed("spec", Placement(spec=saved.spec if fits else ()), [])), True
    )


def _finished(leaf: Any, wanted: _Wanted, array: Any) -> object:
    if isinstance(array, np.ndarray):
        return array if isinstance(leaf, np.ndarray) or not isinstance(leaf, np.generic) else array[()]
    if wanted.key_impl is not None:
        array = keys.wrap(wanted.key_impl, array)
    return jax.new_ref(array) if type(leaf) in refs.TYPES else array
