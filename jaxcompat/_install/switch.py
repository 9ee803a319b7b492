"""Switch exact copies and pickles on and off."""

from __future__ import annotations

from contextlib import AbstractContextManager

from jaxcompat._patching.ledger import Depth, Patches, stop_all


def _apply(patches: Patches) -> None:
    from jaxcompat._install import methods

    methods.apply(patches)


_PATCHES = Patches(Depth.INSTALL, _apply)


def install() -> AbstractContextManager[object]:
    """Make `copy()`, `copy.copy`, `copy.deepcopy` and pickling of JAX's own arrays exact, in all threads.

    It starts no backend, and if JAX is not imported yet it waits for that.

    Returns:
        A context manager. They stay exact until every `with install():` block has ended. A call
        outside a `with` statement lasts until `uninstall()`.

    Example:
        >>> import copy, jax.numpy as jnp, jaxcompat
        >>> with jaxcompat.install():
        ...     backup = copy.deepcopy({"w": jnp.ones(2)})
    """
    return _PATCHES.start()


def uninstall() -> None:
    """Leave JAX as it was found. This ends every `install()` and `legacy.install()`, whoever holds it.

    Example:
        >>> import jaxcompat
        >>> _ = jaxcompat.install()
        >>> jaxcompat.uninstall()
        >>> jaxcompat.is_installed()
        False
    """
    stop_all(Depth.INSTALL, Depth.LEGACY)


def is_installed() -> bool:
    """Whether `install()` is in force, or is waiting for JAX to be imported.

    Example:
        >>> import jaxcompat
        >>> with jaxcompat.install():
        ...     jaxcompat.is_installed()
        True
    """
    return _PATCHES.active
