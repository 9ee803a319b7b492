"""Keep what was learnt from files on disk, until one of those files changes."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar, cast

from jaxcompat._history import tables

T = TypeVar("T")
_HERE = os.path.dirname(__file__)
# A result also depends on the code that computed it, and on the history.
_OWN_FILES = [os.path.join(_HERE, f"{name}.py") for name in ("names", "pins", "distributions", "program")]
_OWN_FILES += [tables.path("names"), tables.path("distributions")]


def _stamps(paths: Iterable[str]) -> dict[str, list[int]]:
    stamps = {}
    for path in paths:
        try:
            status = os.stat(path)
            stamps[path] = [status.st_mtime_ns, status.st_size]
        except OSError:
            stamps[path] = []
    return stamps


_OWN_STAMPS = _stamps(_OWN_FILES)


def folder() -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("JAXCOMPAT_CACHE") or os.path.join(home, "jaxcompat")


def cached(key: object, compute: Callable[[], tuple[T, Iterable[str]]]) -> T:
    """`compute` returns a value that JSON keeps as it is, and the paths that the value depends on.

    A cache that cannot be read or written only costs time.
    """
    path = os.path.join(folder(), hashlib.sha256(ascii((_HERE, key)).encode()).hexdigest()[:32] + ".json")
    with suppress(OSError, ValueError, TypeError), open(path, encoding="utf-8") as file:
        own, stamps, kept = json.load(file)
        if own == _OWN_STAMPS and stamps == _stamps(stamps):
            return cast(T, kept)
    value, inputs = compute()
    with suppress(OSError):
        os.makedirs(folder(), exist_ok=True)
        # A reader that meets half of this file finds invalid JSON, and computes the value itself.
        with open(path, "w", encoding="utf-8") as file:
            json.dump([_OWN_STAMPS, _stamps(inputs), value], file)
    return value
