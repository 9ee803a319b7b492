"""Replace a file all at once, so that a failed or killed writer leaves the old one whole."""

from __future__ import annotations

import errno
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import BinaryIO

_SLOW_TO_FREE = 16 << 20


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place and mode of `path` if the block succeeds. Symlinks are followed."""
    try:
        old: os.stat_result | None = os.stat(path)
    except FileNotFoundError:
        old = None
    if old is not None and not stat.S_ISREG(old.st_mode):
        # A pipe or a device must be written to, not replaced. A folder fails here.
        with open(path, "wb") as file:
            yield file
        return
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))

    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, f"The folder {folder} does not exist", os.fspath(path))
    scratch = os.path.join(folder, f".jaxcompat-{os.urandom(8).hex()}.tmp")
    unnamed = _open_unnamed(folder)
    try:
        with open(scratch, "xb") if unnamed is None else open(unnamed, "wb") as file:
            if old is not None and hasattr(os, "fchown"):
                with suppress(OSError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                with suppress(OSError):
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            yield file
            if unnamed is not None:
                file.flush()
                # src_dir_fd is ignored for an absolute path, but makes Python follow the link.
                os.link(f"/proc/self/fd/{unnamed}", scratch, src_dir_fd=unnamed)
        is_large = old is not None and old.st_size >= _SLOW_TO_FREE
        # A file system with unnamed files is local. NFS would leave litter for a file that is still open.
        with _freed_later(target) if is_large and unnamed is not None else nullcontext():
            os.replace(scratch, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(scratch)
        raise


@contextmanager
def _freed_later(path: str) -> Iterator[None]:
    """Freeing a large file can take longer than writing one. Its last holder pays, so a thread holds it."""
    held = None
    with suppress(OSError):
        held = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield
    finally:
        if held is not None:
            try:
                threading.Thread(target=os.close, args=(held,)).start()
            except RuntimeError:  # Python is shutting down
                os.close(held)


def _open_unnamed(folder: str) -> int | None:
    """On Linux, a file without a name, so that a killed writer leaves no litter."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
