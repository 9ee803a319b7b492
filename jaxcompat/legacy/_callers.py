"""Which package is calling, and whether it should see a given change undone."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Mapping
from types import FrameType

from jaxcompat._base.callers import package_of, user_frame
from jaxcompat._dating.dates import UNDATED, Dates, Package
from jaxcompat._history import versions
from jaxcompat._history.versions import Version


def _running() -> Version:
    """Old code may ask for a name of NumPy before it imports JAX, which must not be imported early."""
    if hasattr(sys.modules.get("jax"), "__version__"):
        return versions.of(sys.modules["jax"].__version__)
    from importlib import metadata

    return versions.of(metadata.version("jax"))


RUNNING = _running()
# What JAX and the rest of jaxcompat are to the layer: code that must see JAX as it is.
STOCK = Package("jax", RUNNING, RUNNING, "it is JAX", lambda word: set())
# The parts of jaxcompat that stand between a caller and JAX.
_WRAPPERS = ("jaxcompat.legacy", "jaxcompat._install", "jaxcompat._observe", "jaxcompat._patching")
# Its Python modules and its compiled ones have a folder each.
_STANDARD_LIBRARY = {
    os.path.dirname(os.path.abspath(getattr(each, "__file__", os.__file__))) for each in (os, math)
}

_dates: Dates | None = None
# By module name. None for a module that only passes calls on, such as JAX's and the standard library's.
_packages: dict[object, Package | None] = {}
_memos: list[dict[object, object]] = []
# Called with each package when it is first seen.
listeners: list[Callable[[Package], None]] = []


def use(dates: Dates | None) -> None:
    global _dates
    _dates = dates
    _packages.clear()
    for memo in _memos:
        memo.clear()
    if dates is None:
        _memos.clear()


def has_dates() -> bool:
    return _dates is not None


def new_memo() -> dict[object, object]:
    """A dict for answers that follow from the dates. It is emptied when they change."""
    _memos.append({})
    return _memos[-1]


def program() -> Package:
    return STOCK if _dates is None else _dates.program


def of_module(name: str, file: object) -> Package | None:
    """The package of a module with this `__name__` and `__file__`, or None if it only passes calls on."""
    top = name.partition(".")[0]
    if top == "jaxcompat" and not name.startswith(_WRAPPERS):
        return STOCK
    folder = None
    if isinstance(file, str):
        depth = name.count(".") + 1 + os.path.basename(file).startswith("__init__.")
        folder = os.path.normpath(os.path.join(os.path.abspath(file), *[".."] * depth))
    is_standard = folder in _STANDARD_LIBRARY or top in sys.builtin_module_names or top.startswith("_frozen")
    if top != "__main__" and (top in UNDATED or is_standard):
        return None
    package = STOCK if _dates is None else _dates.of(top, folder)
    for listener in listeners:
        listener(package)
    return package


def of_globals(namespace: Mapping[str, object]) -> Package | None:
    name = namespace.get("__name__")
    if name not in _packages:
        _packages[name] = of_module(str(name), namespace.get("__file__"))
    return _packages.get(name)


def caller(frame: FrameType | None = None) -> Package:
    """The package of the innermost frame that uses JAX and is not JAX, from `frame` outwards."""
    frame = frame or sys._getframe(1)
    while frame is not None:
        namespace = frame.f_globals
        package = _packages.get(namespace.get("__name__")) or of_globals(namespace)
        if package is not None and package.uses_jax:
            return package
        frame = frame.f_back
    return program()


def responsible_frame(must_use_jax: bool) -> FrameType:
    """The frame that `caller` dates, or else the one that `asker` does. A trace names its line."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        package = of_globals(frame.f_globals) if package_of(frame) != "jaxcompat" else None
        if package is not None and (package.uses_jax or not must_use_jax):
            return frame
        frame = frame.f_back
    return user_frame()


def asker(frame: FrameType | None) -> Package:
    """The package whose own line of code is running. Unlike `caller`, it is `STOCK` if that line is JAX's."""
    while frame is not None:
        if (package := of_globals(frame.f_globals)) is not None:
            return package
        if (top := package_of(frame)) in UNDATED and top != "jaxcompat":
            return STOCK
        frame = frame.f_back
    return program()


def user_of(frame: FrameType) -> Package:
    """Like `asker`, but a library that does not use JAX acts for whoever called it."""
    package = asker(frame)
    return package if package.uses_jax else caller(frame)


def release() -> Version | None:
    """The JAX release of the calling package, or None if its date is unknown."""
    return caller().release


def is_current(package: Package) -> bool:
    return package.release is not None and package.release >= RUNNING


def predates(package: Package, change: Version) -> bool:
    """Whether a package is known to be older than a release."""
    return package.release is not None and package.release < change and package is not STOCK


def may_predate(package: Package, change: Version) -> bool:
    """Whether a call that JAX has refused since a release is repaired for this package."""
    # A program that uses a new name in one place may have been brought up to date only there.
    oldest = versions.OLDEST if package.is_own and package.oldest != package.release else package.oldest
    return not is_current(package) and oldest < min(change, RUNNING)


def sees_name(package: Package, name: str, removed: Version) -> bool:
    """Whether a package gets a name that a release removed."""
    if is_current(package):
        return False
    if predates(package, removed) or (package.release is None and package.is_own):
        return True
    # A date is an estimate. Code that cannot run without a name gets it all the same.
    return needs(package, name)


def needs(package: Package, name: str) -> bool:
    """Whether a package's source uses a name of JAX without a guard, under any of its spellings."""
    last = name.rpartition(".")[2]
    return any(needed.startswith("jax") and needed.endswith(f".{last}") for needed in package.needs(last))
