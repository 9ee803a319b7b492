"""The plain data that describes one saved array, and its validation."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxcompat._arrays import blocks
from jaxcompat._arrays.blocks import Offset, Shape
from jaxcompat._base import paths
from jaxcompat._base.placement import AXIS_TYPES, KINDS, Placement, axes_of
from jaxcompat._jax import dtypes
from jaxcompat._jax.types import DType
from jaxcompat._pickling.errors import damaged, lacking, newer_format

VERSION = 2
PLACED = ("device", "mesh", "spec", "sharding")
_MAX_DIMENSIONS = 64
_LONGEST_TEXT = 1000
Fields = dict[str, Any]


class Origin(NamedTuple):
    """Which part of which multi-process job wrote a record."""

    process_index: int
    process_count: int
    job: str
    # How many arrays of this type and placement the process had pickled parts of before this one.
    serial: int


class Record(NamedTuple):
    """What `load(to=function)` shows that function. For a typed key, `shape` and `dtype` are its data's."""

    shape: Shape
    dtype: str
    block_shape: Shape
    offsets: tuple[Offset, ...]
    placement: Placement = Placement()
    weak_type: bool = False
    committed: bool = False
    key_impl: str | None = None
    origin: Origin | None = None
    # Whether an uncommitted array was on another backend than its process's default one.
    off_default: bool = False
    # Where the array is in the loaded object, such as "['params']['w']". It is not stored.
    path: str = ""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * (dtypes.itemsize(self.dtype) or 0)

    @property
    def block_nbytes(self) -> int:
        return math.prod(self.block_shape) * (dtypes.itemsize(self.dtype) or 0)

    @property
    def is_whole(self) -> bool:
        return blocks.is_whole(self.shape, self.block_shape, len(self.offsets))

    @property
    def title(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


def whole_record(shape: Shape, dtype: str, weak_type: bool = False) -> Record:
    """For an array that comes in one block and has no placement."""
    return Record(shape, dtype, shape, ((0,) * len(shape),) if math.prod(shape) else (), weak_type=weak_type)


def host_dtype(name: str) -> DType:
    dtype: DType | None = dtypes.by_name(name)
    if dtype is None:
        raise lacking(f"dtype {name}", "Upgrade JAX.")
    return dtype


def _without_defaults(value: Any) -> dict[str, Any]:
    defaults = value._field_defaults
    return {
        name: item for name, item in value._asdict().items() if name not in defaults or item != defaults[name]
    }


@functools.lru_cache(maxsize=256)
def _encoded_placement(placement: Placement) -> Fields:
    """One object, so that a pickle holds it once and a reader checks it once."""
    return _without_defaults(placement)


def encode_placed(what: str, placement: Placement) -> Fields:
    return {"version": 1, "type": what, "placement": _encoded_placement(placement)}


def encode(record: Record, numbered: bool = False) -> Fields:
    """In the lowest format version that can hold it. A `numbered` record's payloads are in a container."""
    fields = {**_without_defaults(record), **encode_placed("array", record.placement)}
    if numbered or record.off_default:
        fields["version"] = 2
    if record.origin is not None:
        fields["origin"] = record.origin._asdict()
    return fields


Check = Callable[[Any], bool]


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**60


def _text(value: Any) -> bool:
    return type(value) is str and len(value) <= _LONGEST_TEXT


def _flag(value: Any) -> bool:
    return type(value) is bool


def _axis(value: Any) -> bool:
    return _text(value) or (type(value) is int and abs(value) < 2**60)


def _tuple_of(check: Check) -> Check:
    return lambda value: type(value) is tuple and all(map(check, value))


def _shape(value: Any) -> bool:
    if type(value) is not tuple or len(value) > _MAX_DIMENSIONS:
        return False
    for size in value:  # noqa: SIM110  (a loop takes half the time, and every record has three shapes)
        if type(size) is not int or not 0 <= size < 2**60:
            return False
    return True


_counts, _axes = _tuple_of(_count), _tuple_of(_axis)
_CHECKS: dict[str, Check] = {
    **dict.fromkeys(("shape", "block_shape", "mesh_shape", "unstacked"), _shape),
    **dict.fromkeys(("device_ids", "assignment"), _counts),
    **dict.fromkeys(("dtype", "key_impl", "platform", "memory_kind", "job"), _text),
    **dict.fromkeys(("process_index", "process_count", "serial"), _count),
    **dict.fromkeys(("axis_names", "reduced", "unreduced"), _axes),
    **dict.fromkeys(("weak_type", "committed", "off_default"), _flag),
    "offsets": _tuple_of(_shape),
    "kind": lambda value: _text(value) and value in KINDS,
    "axis_types": _tuple_of(lambda value: _text(value) and value in AXIS_TYPES),
    "spec": _tuple_of(lambda entry: entry is None or _axis(entry) or _axes(entry)),
    "placement": lambda value: isinstance(value, Placement),
    "origin": lambda value: isinstance(value, Origin),
}


def _typed(kind: Any, fields: Any) -> Any:
    if type(fields) is not dict:
        raise damaged(f"a {kind.__name__.lower()} is not a dict")
    checks, required = _FIELDS[kind]
    for name, value in fields.items():
        if name not in checks or not checks[name](value):
            raise damaged(f"a record has a bad field {paths.short_repr(name)}")
    if not required <= fields.keys():
        raise damaged(f"a record lacks the field {min(required - fields.keys())!r}")
    return kind(**fields)


_FIELDS = {
    kind: (
        {name: _CHECKS[name] for name in kind._fields if name in _CHECKS},
        set(kind._fields) - set(kind._field_defaults),
    )
    for kind in (Record, Placement, Origin)
}


def decode(fields: Any, placements: dict[int, tuple[object, Placement]]) -> tuple[str, Any]:
    """("array", a Record), or one of PLACED with a Placement. `placements` has those of earlier records."""
    version = fields.get("version") if type(fields) is dict else None
    if type(version) is not int or version < 1:
        raise damaged("a record has no format version")
    if version > VERSION:
        raise newer_format(min(version, 2**60), VERSION)
    what, encoded = fields.get("type"), fields.get("placement")
    if id(encoded) not in placements:
        placements[id(encoded)] = encoded, _typed(Placement, encoded)
    placement = placements[id(encoded)][1]
    if not _text(what) or what not in ("array", *PLACED):
        raise damaged("a record has an unknown type")
    _check_placement(what, placement)
    if what != "array":
        return what, placement
    rest = {**fields, "placement": placement}
    del rest["version"], rest["type"]
    if "origin" in rest:
        rest["origin"] = _typed(Origin, rest["origin"])
    record = _typed(Record, rest)
    check_record(record)
    return what, record


def without_shape(fields: Fields) -> Fields:
    return {**fields, "shape": None, "block_shape": None, "offsets": None}


def reshaped(record: Record, fields: Fields) -> Record | None:
    """`record` with the shape in `fields`, if they describe an array in one block. Else None."""
    shape = fields.get("shape")
    if not isinstance(shape, tuple) or len(shape) > _MAX_DIMENSIONS or not _shape(shape := tuple(shape)):
        return None
    offsets = ((0,) * len(shape),)
    if 0 in shape or fields.get("block_shape") != shape or fields.get("offsets") != offsets:
        return None
    return Record(shape, record.dtype, shape, offsets, *record[4:])


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise damaged(problem)


@functools.lru_cache(maxsize=256)
def _check_placement(what: str, placement: Placement) -> None:
    used = [axis for entry in placement.spec for axis in axes_of(entry)]
    used += [*placement.reduced, *placement.unreduced]
    _require(len(used) == len(set(used)), "the spec uses an axis twice")
    if what == "spec":
        return
    ids, names = placement.device_ids, placement.axis_names
    _require(what == "array" or placement.kind != "default", f"a {what} has no devices")
    _require(what != "mesh" or placement.kind == "named", "a mesh has no axes")
    expected = 0 if placement.kind == "default" else math.prod(placement.mesh_shape)
    _require(len(ids) == len(set(ids)) == expected, "the devices do not fill the mesh")
    _require(placement.kind == "default" or (ids and placement.platform), "a placement has no devices")
    _require(placement.has_mesh or not placement.mesh_shape, "a single device has a mesh")
    _require(len(names) == len(set(names)) == len(placement.mesh_shape), "the mesh's axes are misnamed")
    _require(len(placement.axis_types) in (0, len(names)), "the axis types do not match the mesh")
    _require(set(used) <= set(names), "the spec does not match the mesh")
    for dimension in placement.unstacked:
        is_cut = dimension < len(placement.spec) and len(axes_of(placement.spec[dimension])) == 1
        _require(placement.kind == "pmap" and is_cut, "an unstacked dimension is not a mapped one")
    if placement.kind in ("gspmd", "positional"):
        _require(sorted(placement.assignment) == list(range(len(ids))), "the device order is incomplete")
        _require(names and placement.spec == names[:-1], "the tiles do not match the mesh")
    else:
        _require(not placement.assignment, "a mesh has a second device order")


@functools.lru_cache(maxsize=1024)
def check_record(record: Record) -> None:
    shape, block, placement = record.shape, record.block_shape, record.placement
    itemsize = dtypes.itemsize(record.dtype)
    if itemsize is None:
        raise damaged(f"{record.dtype[:40]!r} is not a dtype")
    _require(len(block) == len(shape), "a block has the wrong number of dimensions")
    _require(math.prod(filter(None, shape)) * itemsize < 2**62, f"no array can have the shape {shape}")
    tiles = placement.tiles()
    fits = len(tiles) <= len(shape) and not any(size % count for size, count in zip(shape, tiles))
    if placement.kind in ("gspmd", "positional") and tiles:
        fits = fits and len(tiles) == len(shape)
    fits = fits and all(shape[dimension] == tiles[dimension] for dimension in placement.unstacked)
    _require(fits and not placement.unreduced, f"the shape {shape} does not fit its sharding")
    _require(record.key_impl is None or (shape and record.dtype.startswith("uint")), "a key has no key data")
    if not math.prod(shape):
        _require(not record.offsets, "an empty array has data")
        return
    _require(all(block) and not any(map(int.__mod__, shape, block)), "the blocks do not tile the array")
    for offset in record.offsets:
        on_grid = all(start % step == 0 and start < size for start, step, size in zip(offset, block, shape))
        _require(on_grid and len(offset) == len(shape), f"no block can start at {offset}")
    _require(len(set(record.offsets)) == len(record.offsets), "a block is stored twice")
    _require(record.is_whole or record.origin, f"blocks of a {record.title} array are missing")
