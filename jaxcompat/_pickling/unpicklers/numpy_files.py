"""NumPy's `.npy` and `.npz` files. An array of objects in one is a pickle, and is read like any other."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxcompat._pickling.errors import damaged, past_limit, refusal
from jaxcompat._pickling.objects import numpy_values
from jaxcompat._pickling.objects.trusted import ObjectMaker
from jaxcompat._pickling.streams import other_formats
from jaxcompat._pickling.streams.adapters import EXPANSION_RATIO, FREE_EXPANSION
from jaxcompat._pickling.streams.payloads import Payload
from jaxcompat._pickling.streams.source import Source

_LONGEST_HEADER = 10_000  # as in numpy.load
Unpickle = Callable[[Source], Any]


def read(source: Source, maker: ObjectMaker, unpickle: Unpickle) -> Any:
    """A dict for an archive, and a list if `numpy.save` wrote several arrays into one file."""
    if source.numpy_format == "npz":
        return _read_archive(source, maker, unpickle)
    arrays = [_read_array(source, maker, unpickle)]
    while source.peek(len(other_formats.NPY)) == other_formats.NPY:
        arrays.append(_read_array(source, maker, unpickle))
    return arrays if len(arrays) > 1 else arrays[0]


def _read_archive(source: Source, maker: ObjectMaker, unpickle: Unpickle) -> dict[str, Any]:
    import zipfile

    if not source.has_random_access:
        raise refusal(
            "The data is a zip archive, which cannot be read from a stream. Save it to a file first."
        )
    size, found = source.remaining(), {}
    with zipfile.ZipFile(source.file) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if other := next((member for member in members if not member.filename.endswith(".npy")), None):
            raise refusal(f"The archive holds {other.filename}, which is no NumPy array. Unzip it.")
        expanded = sum(member.file_size for member in members)
        if not maker.runs_code and expanded > FREE_EXPANSION + EXPANSION_RATIO * size:
            raise past_limit(f"it expands more than {EXPANSION_RATIO} times", "unzip it first")
        for member in members:
            with archive.open(member) as file:
                found[member.filename[: -len(".npy")]] = _read_array(Source(file), maker, unpickle)
                if file.read(1):  # reaching its end compares the checksum
                    raise damaged(f"{member.filename} goes on after its array")
    source.seek(source.start + size)
    return found


def _read_array(source: Source, maker: ObjectMaker, unpickle: Unpickle) -> Any:
    *mark, version, _ = source.read(len(other_formats.NPY) + 2)
    size = int.from_bytes(source.read(2 if version == 1 else 4), "little")
    if bytes(mark) != other_formats.NPY or version not in (1, 2, 3) or size > _LONGEST_HEADER:
        raise damaged("an array has no valid header")
    text = source.read(size).decode("utf-8" if version == 3 else "latin1")
    try:
        header = ast.literal_eval(text)
    except MemoryError:  # the parser's word for an expression that is too deep
        raise damaged("an array has no valid header") from None
    _check_dtype(header["descr"])
    dtype, shape = np.lib.format.descr_to_dtype(header["descr"]), numpy_values.checked_shape(header["shape"])
    if dtype.hasobject:
        array = unpickle(source)
        # `numpy.save` wraps anything that is no array, such as a dict, in an array of no dimensions.
        return array[()] if type(array) is np.ndarray and not array.shape else array
    defer = maker.is_lazy and source.defers
    data = Payload.next_in(source, math.prod(shape) * dtype.itemsize, True, defer)
    stored = numpy_values.from_bytes(data, dtype, shape, "F" if header["fortran_order"] else "C")
    return stored if maker.is_lazy else numpy_values.check_text(stored.read())


def _check_dtype(description: Any) -> None:
    """NumPy's parser dies on some codes, such as a time unit that is divided by zero."""
    if type(description) is list:
        for field in description:
            _check_dtype(field[1])
    elif not numpy_values.is_known_code(description):
        raise refusal(f"The data has an array of dtype {description!r}, which jaxcompat does not know.")
