"""Restore removed module-level names, each only when it is asked for and JAX has said no."""

from __future__ import annotations

import functools
import sys
from types import FrameType
from typing import Any

import jax

from jaxcompat._base.callers import module_of, package_of
from jaxcompat._history.removed import REMOVED, REMOVED_MODULES
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _modules
from jaxcompat.legacy._methods import Restored
from jaxcompat.legacy._warning import deprecated


def apply(patches: Patches) -> None:
    gone = [module for module in REMOVED_MODULES if not _modules.exists(module)]
    names = [name for name in REMOVED if not name.startswith(".")]
    for module in dict.fromkeys(name.rpartition(".")[0] for name in [*gone, *names]):
        _modules.extend(patches, module, functools.partial(_supply, module, gone))
    # `jax.config` is an object, so `import jax.config` followed by `jax.config.config` arrives there.
    for name in ("config", "FLAGS"):
        if not hasattr(jax.config, name):
            entry = REMOVED[f"jax.config.{name}"]
            patches.set(type(jax.config), name, Restored(entry, functools.partial(_value_of, entry)))


def _value_of(entry: Any, owner: Any = None) -> Any:
    from jaxcompat._jax.old_names import value_of

    return value_of(entry)


def _supply(module: str, gone: list[str], name: str) -> Any:
    dotted = f"{module}.{name}"
    if dotted in gone:
        return sys.modules.get(dotted)
    if module == "jax.config" and dotted not in REMOVED and not name.startswith("_"):
        return getattr(jax.config, name, None)
    entry = REMOVED.get(dotted)
    if entry is None:
        return None
    asker = _asker()
    # JAX must go on seeing itself as it is.
    value = None if package_of(asker) in ("jax", "jaxlib") else _value_of(entry)
    # `from jax import name` asks twice, first from inside importlib.
    if value is not None and asker.f_code.co_name != "_handle_fromlist":
        deprecated(entry.name, entry)
    return value


def _asker() -> FrameType:
    frame = sys._getframe(2)
    while frame.f_back is not None and module_of(frame) == _modules.__name__:
        frame = frame.f_back
    return frame
