"""Keep the layer's wrappers out of tracebacks, as JAX keeps its own frames out."""

from __future__ import annotations

import functools
import os

import jax

from jaxcompat._jax.probe import find

_FOLDER = os.path.dirname(__file__) + os.sep


@functools.cache
def exclude_layer() -> None:
    """JAX then filters our frames with its own, and takes none for the user's line that made an equation."""
    for module in ("traceback_util", "source_info_util"):
        find(f"jax._src.{module}:register_exclusion")(os.path.dirname(__file__))


def drop_wrappers(error: BaseException) -> None:
    """JAX cannot filter the wrappers around its own filter. They call this just before a bare `raise`.

    An error that the layer itself has raised keeps its frames.
    """
    rest = error.__traceback__
    while rest is not None and rest.tb_frame.f_code.co_filename.startswith(_FOLDER):
        rest = rest.tb_next
    if rest is not None and jax.config.jax_traceback_filtering != "off":
        error.__traceback__ = rest
