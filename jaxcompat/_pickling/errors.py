"""The errors for data that cannot be read. Each names one cause, and its remedy."""

from __future__ import annotations

import pickle

import jax

from jaxcompat._base import paths
from jaxcompat._base.errors import PlacementError

# These already name their cause, or have one outside the file.
NOT_THE_FILES_FAULT = (pickle.UnpicklingError, PlacementError, MemoryError, OSError, Warning)


def refusal(message: str, width: int = 1500) -> pickle.UnpicklingError:
    """The error for any message. Names in it may come from the file, so it is made plain text."""
    return pickle.UnpicklingError(paths.printable(paths.shortened(message, width)))


def damaged(problem: str) -> pickle.UnpicklingError:
    return refusal(f"The data is damaged or inconsistent: {problem}. Use another copy of it.")


def truncated() -> pickle.UnpicklingError:
    return refusal(
        "The data is empty or truncated, or a length in it is damaged: it ends before the pickle does. "
        "It may still be being written or copied; otherwise use another copy of it."
    )


def newer_format(version: int, known: int) -> pickle.UnpicklingError:
    return refusal(
        f"The data has format version {version}, and this jaxcompat reads up to {known}. Upgrade jaxcompat."
    )


def lacking(feature: str, remedy: str) -> pickle.UnpicklingError:
    return refusal(f"The data holds {feature}, which JAX {jax.__version__} lacks. {remedy}")


def past_limit(problem: str, remedy: str = "pass weights_only=False") -> pickle.UnpicklingError:
    return refusal(f"The data is past a limit of a safe load: {problem}. If you trust it, {remedy}.")


def class_failed(name: str, error: BaseException) -> pickle.UnpicklingError:
    return refusal(
        f"The data reads well, but rebuilding a {name} from it raised {summary(error)}. That class may have "
        "changed since it was saved. Use the version that saved it, or take the arrays without it: pass "
        "like=, or weights_only=True and on_unknown='stub'."
    )


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {paths.shortened(str(error), 400).rstrip('.')}"
