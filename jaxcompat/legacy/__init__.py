"""The names and behaviours that JAX has removed, for code that still uses them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

from jaxcompat._base import tally
from jaxcompat._patching.ledger import LOCK, Depth, Patches, stop_all

if TYPE_CHECKING:
    from jaxcompat.legacy._request import Request

__all__ = ["install", "uninstall"]
tally.watch_package(__name__)
_request: Request


def _apply(patches: Patches) -> None:
    from jaxcompat.legacy import _layer

    _layer.start(patches, _request)


def _apply_host_copies(packages: tuple[str, ...], patches: Patches) -> None:
    from jaxcompat.legacy.behaviours import copies

    copies.for_packages(patches, packages)


_PATCHES = Patches(Depth.LEGACY, _apply)


def install(
    host_copies: Iterable[str] = (), as_of: str | Mapping[str, str] | None = None
) -> AbstractContextManager[object]:
    """Turn the compatibility layer on: each package sees the JAX of its own date.

    Old code gets the names and results of its time, and current code gets stock JAX. `jaxcompat explain`
    shows each package's date and the evidence for it.

    Args:
        host_copies: Packages whose eager copies return NumPy arrays, as they did on JAX 0.2.28.
        as_of: A JAX release such as "0.3.17", a date such as "2022-08", or "today". It dates the program
            and every package of unknown date. A mapping, such as `{"flax": "2022-02"}`, dates the packages
            that it names; the program is "__main__".

    Returns:
        A handle. Used in a `with` statement, it undoes this call at the end of the block.

    Raises:
        ValueError: A package's name is not one that could be imported, or a date names no release.

    >>> import jax, jaxcompat
    >>> with jaxcompat.legacy.install(as_of="0.2.28"):
    ...     round(float(jax.random.uniform(jax.random.PRNGKey(0))), 4)
    0.4185
    """
    from jaxcompat._dating import choices
    from jaxcompat.legacy import _failure, _libraries
    from jaxcompat.legacy._request import Request

    global _request
    packages = (host_copies,) if isinstance(host_copies, str) else tuple(host_copies)
    for package in packages:
        if not isinstance(package, str) or not all(part.isidentifier() for part in package.split(".")):
            raise ValueError(f"host_copies takes names as they are imported, like 'trax', not {package!r}.")
    dates = {} if as_of is None else choices.parse(as_of, "as_of")
    with ExitStack() as handle:
        with LOCK:
            if not _PATCHES.active:
                _request = Request()
                _PATCHES.on_stop(_request.close)
                _libraries.apply(_PATCHES, _request)
                _failure.apply(_PATCHES)
            if dates:
                handle.callback(_request.add(dates))
        handle.enter_context(_PATCHES.start())
        if packages:
            handle.enter_context(
                Patches(Depth.LEGACY, functools.partial(_apply_host_copies, packages)).start()
            )
        return handle.pop_all()


def uninstall() -> None:
    """Undo every `legacy.install()`. What `jaxcompat.install()` did stays."""
    stop_all(Depth.LEGACY)
