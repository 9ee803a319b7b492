"""Run the right reader over a source, and name the true cause if it fails."""

from __future__ import annotations

import gzip
import pickle
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from jaxcompat._base.errors import PlacementError
from jaxcompat._pickling import errors
from jaxcompat._pickling.readers import fast, graph
from jaxcompat._pickling.readers.inert import Inert
from jaxcompat._pickling.readers.limits import Limits, NoLimits
from jaxcompat._pickling.readers.reader import NOT_THE_FILES_FAULT, Reader
from jaxcompat._pickling.readers.safe import InertReader, SafeReader
from jaxcompat._pickling.receiving import Receiver
from jaxcompat._pickling.streams.container import Contents, unpack
from jaxcompat._pickling.streams.source import Source


def read_trusted(source: Source, receiver: Receiver, stubs: bool = False) -> Any:
    """Runs whatever the file names. With `stubs`, what cannot be imported becomes an inert record."""
    with _blaming_the_file(receiver):
        contents = unpack(source)
        if not stubs and (frames := fast.frames_of(contents)) is not None:
            start = contents.opcodes.tell()
            try:
                return _read_fast(source, contents, fast.FastReader(contents, frames, receiver), receiver)
            except fast.NeedsPython:
                contents.opcodes.seek(start)
        with _closing(Reader(contents, receiver, stubs)) as reader:
            result = reader.load()
            if reader.has_made_stubs:
                graph.survey([result])
            return result


def read_safely(source: Source, receiver: Receiver, stubs: bool, allow: Sequence[object]) -> Any:
    with _blaming_the_file(receiver):
        contents = unpack(source)
        with _closing(SafeReader(contents, receiver, Limits(source), stubs, allow)) as reader:
            return reader.load()


def read_inert(source: Source, limited: bool = True) -> Inert:
    with _blaming_the_file(None):
        contents = unpack(source)
        with _closing(InertReader(contents, Limits(source) if limited else NoLimits(source))) as reader:
            return Inert(reader.load(), reader.dropped_calls, reader.unknown_names())


def _read_fast(source: Source, contents: Contents, reader: fast.FastReader, receiver: Receiver) -> Any:
    try:
        return reader.load()
    except (fast.NeedsPython, PlacementError, Warning):
        raise
    except Exception as error:
        if error is receiver.failure or _is_the_devices(error):
            raise
        if contents.payloads is None:
            # There is no checksum, so a reader that calls nothing tells whether the data is sound.
            source.seek(source.start)
            read_inert(source, limited=False)
        if isinstance(error, NOT_THE_FILES_FAULT) or not (suspects := reader.suspects(error)):
            raise
        raise errors.class_failed(suspects, error) from error


@contextmanager
def _closing(reader: Any) -> Iterator[Any]:
    try:
        yield reader
    finally:
        # The reader refers to itself, and its memo holds every array and payload.
        vars(reader).clear()


def _is_the_devices(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" in str(error)


@contextmanager
def _blaming_the_file(receiver: Receiver | None) -> Iterator[None]:
    """Turns whatever damaged data makes a reader raise into an UnpicklingError."""
    try:
        yield
    except EOFError as error:
        raise errors.truncated() from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise errors.damaged(f"decompressing it failed ({error})") from error
    except pickle.UnpicklingError as error:
        if str(error).isprintable():
            raise
        raise errors.refusal(str(error)) from None
    except NOT_THE_FILES_FAULT:
        raise
    except Exception as error:
        if (receiver is not None and error is receiver.failure) or _is_the_devices(error):
            raise
        raise errors.damaged(f"reading it raised {errors.summary(error)}") from error
