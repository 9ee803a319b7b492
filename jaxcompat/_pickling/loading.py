"""`load` and `loads`."""

from __future__ import annotations

import gzip
import io
import os
import pickle
from typing import IO, Any

from jaxcompat._base.errors import PlacementError
from jaxcompat._jax import context
from jaxcompat._pickling.reader import Reader
from jaxcompat._pickling.record import damaged
from jaxcompat._pickling.restoring import Receiver, Restorer
from jaxcompat._pickling.restricted import RestrictedReader
from jaxcompat._pickling.source import reading, truncated


def load(
    file_or_path: IO[bytes] | str | os.PathLike[str],
    to: Any = None,
    on_missing: str = "warn",
    weights_only: bool = False,
) -> Any:
    """Read a pickle that jaxcompat or any stock JAX wrote, plain or gzipped, with exact values.

    Like `pickle.load`, this runs code that the file names. `weights_only=True` does not: it allows arrays
    and plain containers, and refuses anything else.

    `to` overrides the saved placement: "host" for NumPy, anything that `to_device` takes, or a function
    from an array's saved record to one of those (None keeps the saved placement). If saved devices are
    missing, `on_missing` is "warn" for one PlacementWarning or "raise" for a PlacementError.
    """
    restorer = Restorer(to, on_missing)
    with context.explicit_put():
        result = read(file_or_path, RestrictedReader if weights_only else Reader, restorer)
    restorer.warn_once()
    restorer.warn_if_wide()
    return result


def loads(data: Any, to: Any = None, on_missing: str = "warn", weights_only: bool = False) -> Any:
    """`load` from bytes."""
    if isinstance(data, (str, os.PathLike)):
        raise TypeError("loads takes bytes. Use load for a path.")
    return load(io.BytesIO(data), to, on_missing, weights_only)


def read(origin: Any, reader_class: type[Reader], receiver: Receiver) -> Any:
    """Runs a reader, and turns whatever damaged data makes it raise into an UnpicklingError."""
    opened = False
    try:
        with reading(origin) as source:
            opened = True
            reader = reader_class(source, receiver)
            try:
                return reader.load()
            finally:
                # The reader refers to itself, and its memo holds every array and payload.
                reader.__dict__.clear()
    except EOFError as error:
        raise truncated() from error
    except (pickle.UnpicklingError, PlacementError, MemoryError, Warning):
        raise
    except Exception as error:
        ours = not opened or error is getattr(receiver, "failure", None)
        machine = isinstance(error, OSError) and not isinstance(error, gzip.BadGzipFile)
        if ours or machine or "RESOURCE_EXHAUSTED" in str(error):
            raise
        raise damaged(f"reading it raised {type(error).__name__}: {str(error)[:300]}") from error
