"""Run the right unpickler over a source, and name the true cause if it fails."""

from __future__ import annotations

import gzip
import itertools
import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from jaxcompat._base.errors import PlacementError
from jaxcompat._pickling import errors
from jaxcompat._pickling.arrays.decoding import ArrayDecoder
from jaxcompat._pickling.errors import NOT_THE_FILES_FAULT
from jaxcompat._pickling.format.inert import Inert
from jaxcompat._pickling.objects.limits import Limits, NoLimits
from jaxcompat._pickling.objects.safe import InertMaker, SafeMaker
from jaxcompat._pickling.objects.trusted import ObjectMaker
from jaxcompat._pickling.streams.container import Contents, unpack
from jaxcompat._pickling.streams.source import Source
from jaxcompat._pickling.unpicklers import in_python, numpy_files, safe_in_c, trusted_in_c


def read(source: Source, maker: ObjectMaker) -> Any:
    """The next pickle of `source`, or all of a NumPy file."""
    try:
        with blaming_the_file(maker.arrays):
            if source.numpy_format:
                if isinstance(maker, SafeMaker):
                    maker.plain.compound = True  # an array of objects is how NumPy saves a dict
                result = numpy_files.read(
                    source, maker, lambda inner: _read_in_python(Contents(inner), maker)
                )
            elif isinstance(maker, SafeMaker):
                result = _read_safely(unpack(source), maker)
            else:
                result = _read_trusted(source, maker)
            if maker.unfinished:
                raise errors.damaged("it ends with an object half made")
            if isinstance(maker, SafeMaker) and maker.refused:
                raise maker.refusal()
            return result
    except BaseException as error:
        if isinstance(maker, SafeMaker):
            maker.discard()
            # Any other fault that shows after a refusal may only be its consequence.
            if (
                maker.refused
                and isinstance(error, pickle.UnpicklingError)
                and error.args != errors.truncated().args
            ):
                raise maker.refusal() from None
        raise


def read_inert(source: Source, limited: bool = True) -> Inert:
    maker = InertMaker(Limits(source) if limited else NoLimits())
    with maker.closing():
        return Inert(read(source, maker), maker.dropped_calls, maker.unknown_names(), maker.made_stubs)


def read_all_inert(source: Source) -> Iterator[Inert]:
    """Every pickle of a source that can go back. A log may hold one for each step."""
    for number in itertools.count(1):
        try:
            contents = read_inert(source)
        except pickle.UnpicklingError as error:
            if number == 1:
                raise
            raise errors.refusal(f"In what follows pickle {number - 1}: {error}") from error
        yield contents
        if not source.peek(1):
            return
        source.start, source.numpy_format = source.tell(), None


def _read_safely(contents: Contents, maker: SafeMaker) -> Any:
    with suppress(safe_in_c.Unusual):
        return safe_in_c.load(contents, maker)
    return _read_in_python(contents, maker)


def _read_in_python(contents: Contents, maker: ObjectMaker) -> Any:
    unpickler = in_python.Unpickler(contents, maker)
    try:
        result = unpickler.load()
        maker.check_result(result)
        return result
    finally:
        # The unpickler refers to itself, and its memo holds every array and payload.
        unpickler.__dict__.clear()


def _read_trusted(source: Source, maker: ObjectMaker) -> Any:
    contents = unpack(source)
    if maker.stubs or (frames := trusted_in_c.frames_of(contents)) is None:
        return _read_in_python(contents, maker)
    start, unpickler = contents.opcodes.tell(), trusted_in_c.Unpickler(contents, frames, maker.arrays)
    try:
        return unpickler.load()
    except trusted_in_c.NeedsPython:
        contents.opcodes.seek(start)
    except (PlacementError, Warning):
        raise
    except Exception as error:
        if error is maker.arrays.failure or _is_the_devices(error):
            raise
        if contents.payloads is None:
            # There is no checksum, so reading it again without calls tells whether the data is sound.
            source.seek(source.start)
            read_inert(source, limited=False)
        if isinstance(error, NOT_THE_FILES_FAULT) or not (suspects := unpickler.suspects(error)):
            raise
        raise errors.class_failed(suspects, error) from error
    return _read_in_python(contents, maker)


def _is_the_devices(error: BaseException) -> bool:
    return isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" in str(error)


@contextmanager
def blaming_the_file(arrays: ArrayDecoder) -> Iterator[None]:
    """Turns whatever damaged data makes an unpickler raise into an UnpicklingError."""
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
        if error is arrays.failure or _is_the_devices(error):
            raise
        raise errors.damaged(f"reading it raised {errors.summary(error)}") from error
