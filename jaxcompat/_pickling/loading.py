"""`load` and `loads`."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Iterable
from typing import Any, Literal

from jaxcompat._jax import context
from jaxcompat._pickling import reading
from jaxcompat._pickling.placing import OnMissing
from jaxcompat._pickling.restoring import Restorer, To
from jaxcompat._pickling.stored import Stored
from jaxcompat._pickling.streams import source as sources
from jaxcompat._pickling.streams.source import Origin, Source
from jaxcompat._pickling.templates.filling import fill

OnUnknown = Literal["raise", "stub"]


def load(
    file_or_path: Origin,
    to: To = None,
    on_missing: OnMissing = "warn",
    weights_only: bool = False,
    *,
    like: object = None,
    allow: Iterable[object] = (),
    on_unknown: OnUnknown = "raise",
) -> Any:
    """Read a pickle that jaxcompat or any stock JAX wrote, with exact values.

    Like `pickle.load`, this runs code that the file names, unless you pass `weights_only=True` or `like=`.

    Args:
        file_or_path: A binary file or a path. The data may be compressed with gzip, bzip2 or xz.
        to: Overrides the placement of JAX arrays: "host" for NumPy, a device, its name or a sharding, or a
            function that returns one of those, or None to keep an array's place. The function gets a record
            with `path`, `shape`, `dtype`, `nbytes` and `placement`.
        on_missing: If saved devices are missing, "warn" gives one PlacementWarning and "raise" an error.
        weights_only: Make only arrays, plain containers and what `allow` lists.
        like: A pytree of arrays, `ShapeDtypeStruct`s and other leaves. The result has its structure and
            classes, with each array, number and text taken from the file by path. An array gets the
            template's dtype, and its sharding if it has one. Nothing else is loaded.
        allow: More classes and functions for `weights_only`.
        on_unknown: With "stub", an object whose class is not allowed or cannot be imported becomes an
            inert pytree of its arguments, items and attributes.

    Returns:
        The saved object, or a tree like `like`.

    Raises:
        pickle.UnpicklingError: The data is damaged, is no pickle, or names a class that cannot be used.
        PlacementError: An array cannot be put where it should go.
        ValueError: The file lacks paths of `like`, or has other shapes there. The message lists them all.

    Example:
        >>> import jax, jax.numpy as jnp, jaxcompat
        >>> jaxcompat.dump({"w": jnp.ones(3), "moments": jnp.zeros(3)}, "state.pkl")
        >>> state = jaxcompat.load("state.pkl", like={"w": jax.ShapeDtypeStruct((3,), jnp.float16)})
        >>> list(state), state["w"].dtype.name
        (['w'], 'float16')
    """
    if on_unknown not in ("raise", "stub"):
        raise ValueError(f"on_unknown must be 'raise' or 'stub', not {on_unknown!r}.")
    allowed, restorer, stubs = _checked(allow), Restorer(to, on_missing), on_unknown == "stub"
    revisits = like is not None or restorer.needs_paths
    with context.explicit_put(), sources.reading(file_or_path, revisits, limited=weights_only) as source:
        if like is not None:
            result = fill(like, reading.read_inert(source, limited=weights_only).value, restorer)
        else:
            if restorer.needs_paths:
                restorer.paths = _paths_by_number(source, weights_only)
            if weights_only:
                result = reading.read_safely(source, restorer, stubs, allowed)
            else:
                result = reading.read_trusted(source, restorer, stubs)
    restorer.warn()
    return result


def loads(
    data: bytes | bytearray | memoryview,
    to: To = None,
    on_missing: OnMissing = "warn",
    weights_only: bool = False,
    *,
    like: object = None,
    allow: Iterable[object] = (),
    on_unknown: OnUnknown = "raise",
) -> Any:
    """Like `load`, from bytes.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> data = jaxcompat.dumps({"table": jnp.ones(9), "bias": jnp.ones(2)})
        >>> state = jaxcompat.loads(data, to=lambda record: "host" if "table" in record.path else None)
        >>> type(state["table"]).__name__
        'ndarray'
    """
    if isinstance(data, (str, os.PathLike)):
        raise TypeError("loads takes bytes. Use load for a path.")
    return load(io.BytesIO(data), to, on_missing, weights_only, like=like, allow=allow, on_unknown=on_unknown)


def _checked(allow: Iterable[object]) -> list[object]:
    allowed = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, type) else None
    if allowed is None or not all(map(callable, allowed)):
        raise TypeError("allow takes a list of classes or functions themselves, such as allow=[TrainState].")
    return allowed


def _paths_by_number(source: Source, limited: bool) -> dict[int, str]:
    """An array's path is known only once the whole file has been read, so it is read twice."""
    found: dict[int, str] = {}
    try:
        for path, node in reading.read_inert(source, limited).walk():
            if isinstance(node, Stored):
                found.setdefault(node.number, path)
    except pickle.UnpicklingError:
        pass  # the load itself meets the same fault, or can read past it
    source.seek(source.start)
    return found
