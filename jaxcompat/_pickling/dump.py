"""`dump` and `dumps`."""

from __future__ import annotations

import io

from jaxcompat._pickling.picklers import pickler
from jaxcompat._pickling.streams import sink
from jaxcompat._pickling.streams.sink import Destination
from jaxcompat._pickling.templates.flattening import leaves_by_path


def dump(
    obj: object,
    file_or_path: Destination,
    *,
    portable: bool = False,
    leaves_only: bool = False,
    sync: bool = True,
) -> None:
    """Pickle `obj` with checksums, so that its JAX arrays come back exactly and on their devices.

    It needs no `install()`, and `pickle.load` can read the result.

    Args:
        obj: Anything that pickle takes. With `leaves_only`, it may also hold any function.
        file_or_path: A binary file, or a path. A path is replaced atomically, and compressed if it ends
            in ".gz".
        portable: Save arrays as NumPy arrays, so that the reader needs neither jaxcompat nor JAX.
        leaves_only: Save all state as plain values by path, and no class or function.
            `load(like=...)` puts it back into a template.
        sync: Wait until a path's new contents would survive a power cut. An open file is never synced.

    Raises:
        pickle.PicklingError: A value cannot be pickled. The message has its path.
        RuntimeError: An array has been deleted or donated.
        TypeError: A value is a tracer.
        ValueError: With `leaves_only`, a value has state that cannot be saved. The message has its path.

    Example:
        >>> import jax.numpy as jnp, jaxcompat
        >>> jaxcompat.dump({"w": jnp.arange(3), "step": 7}, "state.pkl")
        >>> jaxcompat.load("state.pkl")["w"].tolist()
        [0, 1, 2]
    """
    value = leaves_by_path(obj) if leaves_only else obj
    with sink.writing(file_or_path, sync) as opened:
        pickler.write(opened, value, bool(portable), obj)


def dumps(obj: object, *, portable: bool = False, leaves_only: bool = False) -> bytes:
    """Like `dump`, but it returns the bytes.

    Example:
        >>> import jax.numpy as jnp, jaxcompat, pickle
        >>> pickle.loads(jaxcompat.dumps(jnp.arange(3), portable=True)).tolist()
        [0, 1, 2]
    """
    buffer = io.BytesIO()
    dump(obj, buffer, portable=portable, leaves_only=leaves_only)
    return buffer.getvalue()
