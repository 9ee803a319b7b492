"""What JAX used to do, one file for each topic. `_history/behaviours.py` lists the adapters."""

from __future__ import annotations

import importlib

import jax

from jaxcompat._history.behaviours import BEHAVIOURS, Behaviour
from jaxcompat._history.versions import Version
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _age


def _restore(patches: Patches, behaviour: Behaviour) -> None:
    topic, _, adapter = behaviour.id.partition(".")
    getattr(importlib.import_module(f"{__name__}.{topic}"), adapter)(patches)


def restore_loud(patches: Patches) -> None:
    """These step in only where JAX refuses, and some releases refused in part, so all are put in place."""
    for behaviour in BEHAVIOURS.values():
        if behaviour.kind == "loud" or (behaviour.kind == "dated" and behaviour.changed <= _age.RUNNING):
            _restore(patches, behaviour)


def _applies(behaviour: Behaviour) -> bool:
    # `install()` keeps copies on device on the oldest JAX too.
    return behaviour.changed <= _age.RUNNING or behaviour.id.startswith("copies.")


def restore_silent(patches: Patches, release: Version) -> None:
    _age.chosen.append(release)
    patches.on_stop(lambda: _age.chosen.remove(release))
    undone = [
        each
        for each in BEHAVIOURS.values()
        if each.kind == "silent" and release < each.changed and _applies(each)
    ]
    if undone and hasattr(jax, "clear_caches"):
        # A function that has been traced once would keep the behaviour of that moment.
        jax.clear_caches()
        patches.on_stop(jax.clear_caches)
    for behaviour in undone:
        _restore(patches, behaviour)
