"""`load` and `loads`."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Iterable
from typing import Any, Literal

from jaxcompat._base.callers import warn_user
from jaxcompat._jax import context
from jaxcompat._pickling.arrays.building import ArrayLoader, To
from jaxcompat._pickling.arrays.placing import OnMissing
from jaxcompat._pickling.format import inert
from jaxcompat._pickling.format.stored import Stored
from jaxcompat._pickling.objects.default import DefaultMaker
from jaxcompat._pickling.objects.limits import VALUES_BY_DEFAULT, Limits
from jaxcompat._pickling.objects.safe import SafeMaker
from jaxcompat._pickling.objects.trusted import ObjectMaker
from jaxcompat._pickling.streams import source as sources
from jaxcompat._pickling.streams.source import Input, Source
from jaxcompat._pickling.templates.filling import fill
from jaxcompat._pickling.unpicklers import running

OnUnknown = Literal["raise", "stub"]


def load(
    file_or_path: Input,
    to: To = None,
    on_missing: OnMissing = "warn",
    weights_only: bool | None = None,
    *,
    like: object = None,
    allow: Iterable[object] = (),
    on_unknown: OnUnknown = "raise",
) -> Any:
    """Read a pickle that jaxcompat or any stock JAX wrote, with exact values.

    It runs none of the file's code. Beside arrays and plain values, it rebuilds the named tuples, enums,
    dataclasses and pytree classes that the program has imported, and finds JAX's functions by name.

    Args:
        file_or_path: A binary file or a path. The data may be compressed with gzip, bzip2 or xz, or be a
            NumPy `.npy` or `.npz` file.
        to: Overrides the placement of JAX arrays: "host" for NumPy, a device, its name or a sharding, or a
            function that returns one of those, or None to keep an array's place. The function gets a record
            with `path`, `shape`, `dtype`, `nbytes` and `placement`.
        on_missing: If saved devices are missing, "warn" gives one PlacementWarning and "raise" an error.
        weights_only: False trusts the file, and calls whatever it names, as `pickle.load` does. True makes
            only arrays, plain containers and what `allow` lists.
        like: A template, such as a fresh state. The result has its classes and functions, and takes all
            other state from the file by path. An array gets the dtype of the template's array or
            `ShapeDtypeStruct`, and its sharding if it has one. A dict key that it leaves out is not loaded.
        allow: Classes and functions that the file may call, with any arguments.
        on_unknown: With "stub", an object whose class is refused or cannot be imported becomes an
            inert pytree of its arguments, items and attributes.

    Returns:
        The saved object, or a tree like `like`.

    Raises:
        pickle.UnpicklingError: The data is damaged, is no pickle, or needs classes that are refused. The
            message lists them all.
        PlacementError: An array cannot be put where it should go, or processes load different checkpoints.
        ValueError: The file does not fit `like`. The message lists them all.

    Example:
        >>> import jax, jax.numpy as jnp, jaxcompat
        >>> jaxcompat.dump({"w": jnp.ones(3), "moments": jnp.zeros(3)}, "state.pkl")
        >>> state = jaxcompat.load("state.pkl", like={"w": jax.ShapeDtypeStruct((3,), jnp.float16)})
        >>> list(state), state["w"].dtype.name
        (['w'], 'float16')
    """
    if on_unknown not in ("raise", "stub"):
        raise ValueError(f"on_unknown must be 'raise' or 'stub', not {on_unknown!r}.")
    allowed, arrays, stubs = _checked(allow), ArrayLoader(to, on_missing), on_unknown == "stub"
    is_safe, revisits = weights_only is None or bool(weights_only), like is not None or arrays.needs_paths
    with context.explicit_put(), sources.reading(file_or_path, revisits, limited=is_safe) as source:
        maker: ObjectMaker
        if like is not None or weights_only is None:
            maker = DefaultMaker(arrays, Limits(source, VALUES_BY_DEFAULT), stubs, allowed)
        else:
            maker = (
                SafeMaker(arrays, Limits(source), stubs, allowed) if is_safe else ObjectMaker(arrays, stubs)
            )
        with maker.closing():
            if like is not None and isinstance(maker, DefaultMaker):
                result = fill(like, running.read_inert(source, is_safe).value, arrays, maker)
            else:
                if arrays.needs_paths:
                    arrays.paths = _paths_by_number(source, is_safe)
                result = running.read(source, maker)
            unread = inert.unread_arrays(maker.made_stubs)
    arrays.finish()
    if unread:
        warn_user(inert.describe_unread(unread), UserWarning)
    return result


def loads(
    data: bytes | bytearray | memoryview,
    to: To = None,
    on_missing: OnMissing = "warn",
    weights_only: bool | None = None,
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
        for path, node in running.read_inert(source, limited).walk():
            if isinstance(node, Stored):
                found.setdefault(node.number, path)
    except pickle.UnpicklingError:
        pass  # the load itself meets the same fault, or can read past it
    source.seek(source.start)
    return found
