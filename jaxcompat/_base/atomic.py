"""Replace a file all at once, so that a failed or killed writer leaves the old one whole."""

from __future__ import annotations

import errno
import functools
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from jaxcompat._base.access import copy_rights

_OWN_DESCRIPTORS = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")


@contextmanager
def replacing(path: str | os.PathLike[str], sync: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place and access rights of `path` if the block succeeds. Symlinks are followed.

    With `sync` the data is on the disk before the name changes, and the name is before this returns.
    A pipe, a device or an open descriptor such as /dev/stdout is written to, not replaced.
    """
    try:
        old: os.stat_result | None = os.stat(path)
    except FileNotFoundError:
        old = None
    descriptor = None if old is None else _descriptor_named(os.path.abspath(os.fsdecode(path)))
    if descriptor is not None or (old is not None and not stat.S_ISREG(old.st_mode)):
        if descriptor == 1 and sys.stdout is not None:
            sys.stdout.flush()
        # Opening a descriptor's file anew would empty it, and lose its position. A folder fails here.
        with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
            yield file
        return
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))

    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, f"The folder {folder} does not exist", os.fspath(path))
    scratch = os.path.join(folder, f".jaxcompat-{os.urandom(8).hex()}.tmp")
    # Until it has the old file's rights, nobody else may open the new one.
    mode = 0o666 if old is None else 0o600
    unnamed = _open_unnamed(folder, mode)
    try:
        create = functools.partial(os.open, mode=mode)
        with open(scratch, "xb", opener=create) if unnamed is None else open(unnamed, "wb") as file:
            if old is not None:
                copy_rights(os.fspath(path), old, file.fileno())
            yield file
            file.flush()
            if sync:
                _sync(file.fileno())
            if unnamed is not None:
                # src_dir_fd is ignored for an absolute path, but makes Python follow the link.
                os.link(f"/proc/self/fd/{unnamed}", scratch, src_dir_fd=unnamed)
        os.replace(scratch, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(scratch)
        raise
    if sync:
        _sync_folder(folder)


def _descriptor_named(path: str) -> int | None:
    """The number of this process's open file that an existing path stands for, through any links."""
    while True:
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if re.fullmatch(r"\d+", name) and folder in map(os.path.realpath, _OWN_DESCRIPTORS):
            return int(name)
        if not os.path.islink(path):
            return None
        path = os.path.join(folder, os.readlink(path))


def _open_unnamed(folder: str, mode: int) -> int | None:
    """On Linux, a file without a name, so that a killed writer leaves nothing behind."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _sync(descriptor: int) -> None:
    try:
        if sys.platform == "darwin":  # its fsync stops at the drive's own cache
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        os.fsync(descriptor)
    except OSError as error:
        # Some network and FUSE file systems have no such call. Any other error means lost data.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise


def _sync_folder(folder: str) -> None:
    # Windows cannot open a folder, and nor can a user who may write to it but not list it.
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
