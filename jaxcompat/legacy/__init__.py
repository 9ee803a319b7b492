"""The names and behaviours that JAX has removed, for code that still uses them."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack

from jaxcompat._base import tally
from jaxcompat._patching.ledger import Depth, Patches, stop_all

__all__ = ["install", "uninstall"]
tally.watch_package(__name__)


def _apply(patches: Patches) -> None:
    from jaxcompat.legacy import _attributes, _keywords, _neighbours, _resolver, behaviours
    from jaxcompat.legacy.behaviours import notice, pickles

    _resolver.apply(patches)
    _attributes.restore_attributes(patches)
    _attributes.restore_config(patches)
    _keywords.apply(patches)
    behaviours.restore_loud(patches)
    notice.apply(patches)
    pickles.apply(patches)
    _neighbours.apply(patches)


def _apply_host_copies(packages: tuple[str, ...], patches: Patches) -> None:
    from jaxcompat.legacy.behaviours import copies

    copies.for_packages(patches, packages)


def _apply_as_of(release: tuple[int, ...], patches: Patches) -> None:
    from jaxcompat.legacy import behaviours

    behaviours.restore_silent(patches, release)


_PATCHES = Patches(Depth.LEGACY, _apply)


def install(host_copies: Iterable[str] = (), as_of: str | None = None) -> AbstractContextManager[object]:
    """Restore what the running JAX has removed. Each use gives a DeprecationWarning with today's spelling.

    Args:
        host_copies: Packages whose eager copies return NumPy arrays, as they did on JAX 0.2.28.
        as_of: A JAX release, such as "0.3.17", or a date, such as "2022-08". Results that have changed
            silently since then, seeded random numbers among them, become those of that JAX.

    Returns:
        A handle. Used in a `with` statement, it undoes this call at the end of the block.

    Raises:
        ValueError: A package's name is not one that could be imported, or `as_of` names no release.

    >>> import jax, jaxcompat
    >>> with jaxcompat.legacy.install(as_of="0.2.28"):
    ...     round(float(jax.random.uniform(jax.random.PRNGKey(0))), 4)
    0.4185
    """
    packages = (host_copies,) if isinstance(host_copies, str) else tuple(host_copies)
    for package in packages:
        if not isinstance(package, str) or not all(part.isidentifier() for part in package.split(".")):
            raise ValueError(f"host_copies takes names as they are imported, like 'trax', not {package!r}.")
    features = [_PATCHES]
    if packages:
        features.append(Patches(Depth.LEGACY, functools.partial(_apply_host_copies, packages)))
    if as_of is not None:
        from jaxcompat._history import versions

        features.append(Patches(Depth.LEGACY, functools.partial(_apply_as_of, versions.parse(as_of))))
    with ExitStack() as handle:
        for feature in features:
            handle.enter_context(feature.start())
        return handle.pop_all()


def uninstall() -> None:
    """Undo every `legacy.install()`. The shim of `jaxcompat.install()` stays."""
    stop_all(Depth.LEGACY)
