"""The errors and warnings that several parts of jaxcompat raise."""

from __future__ import annotations

from collections.abc import Sequence


class PlacementError(ValueError, RuntimeError):
    """An array cannot be put where it was saved, or where it was asked to go."""

    # Also a RuntimeError, because that is what `jax.devices("gpu")` raises without a GPU.
    __module__ = "jaxcompat"


class PlacementWarning(UserWarning):
    """A load put arrays somewhere other than where they were saved. Their values are whole."""

    __module__ = "jaxcompat"


def listing(names: Sequence[str], most: int = 3) -> str:
    """The first few names and a count of the rest, since a tree may have thousands."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def deleted_error(name: str) -> RuntimeError:
    return RuntimeError(
        f"{name} has been deleted, or donated to a jitted function. "
        "Copy it before it is donated, or use the function's result instead."
    )


def tracer_error(name: str, action: str) -> TypeError:
    return TypeError(
        f"{name} is a tracer, which has no value to {action}. "
        "Return it from the jit, grad or vmap function first, or use jax.debug.callback."
    )


def unreduced_error(name: str) -> PlacementError:
    return PlacementError(f"{name} is unreduced: each device holds a partial sum. Reshard it first.")
