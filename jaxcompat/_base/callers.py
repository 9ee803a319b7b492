"""Find the line of user code that a call came from, behind JAX's frames and ours."""

from __future__ import annotations

import sys
import warnings
from types import FrameType

# Code that calls on someone else's behalf: `deepcopy` and `tree.map` stand between a user and a copy.
_GO_BETWEENS = frozenset(
    {"jax", "jaxlib", "jaxcompat", "numpy", "copy", "pickle", "contextlib", "functools", "importlib"}
)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def import_name(frame: FrameType) -> str:
    """Like `module_of`, but the real name of a module that runs with `python -m`."""
    return getattr(frame.f_globals.get("__spec__"), "name", None) or module_of(frame)


def package_of(frame: FrameType) -> str:
    return module_of(frame).partition(".")[0]


def user_frame() -> FrameType:
    """The innermost frame that is not a go-between."""
    frame = sys._getframe(1)
    while frame.f_back is not None and package_of(frame) in _GO_BETWEENS:
        frame = frame.f_back
    return frame


def warn_user(message: str, category: type[Warning]) -> None:
    frame = user_frame()
    registry = frame.f_globals.setdefault("__warningregistry__", {})
    warnings.warn_explicit(
        message, category, frame.f_code.co_filename, frame.f_lineno, module_of(frame), registry
    )
