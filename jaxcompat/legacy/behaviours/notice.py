"""Tell a program from before JAX 0.5, once, that its random numbers are not those of its time."""

from __future__ import annotations

import sys

import jax

from jaxcompat._base.callers import warn_user
from jaxcompat._history import versions
from jaxcompat._history.behaviours import BEHAVIOURS
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _age
from jaxcompat.legacy._retrying import Function

_CHANGED = BEHAVIOURS["random.streams"].changed


def samplers_home() -> str:
    """The private module in which JAX's samplers call each other."""
    return "jax._src.random.core" if "jax._src.random.core" in sys.modules else "jax._src.random"


class _Notice:
    has_drawn = is_given = False

    def give_if_due(self) -> None:
        removed = min(_age.written_before.values(), default=_CHANGED)
        if self.has_drawn and removed < _CHANGED and not self.is_given and not _age.chosen:
            self.is_given = True
            release = versions.show(versions.before(removed))
            warn_user(
                f"This program uses names from JAX {release} or earlier. Seeded random numbers changed in "
                "JAX 0.5.0, so they differ from those of its time. To get those, use "
                f"`jaxcompat run --as-of {release}`, or set JAXCOMPAT_AS_OF={release}.",
                UserWarning,
            )

    def watching(self, inner: Function) -> Function:
        def check_key(*args: object, **kwargs: object) -> object:
            if not self.is_given and getattr(jax.config, "jax_threefry_partitionable", True):
                self.has_drawn = True
                self.give_if_due()
            return inner(*args, **kwargs)

        return inner if inner is MISSING else check_key


def apply(patches: Patches) -> None:
    if _age.RUNNING >= _CHANGED:
        notice = _Notice()
        _age.listeners.append(notice.give_if_due)
        patches.on_stop(lambda: _age.listeners.remove(notice.give_if_due))
        # Every sampler checks its key in Python, also when its program is already compiled.
        patches.wrap(sys.modules[samplers_home()], "_check_prng_key", notice.watching)
