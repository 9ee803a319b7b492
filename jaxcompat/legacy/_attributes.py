"""Restore removed attributes of arrays, of other classes and of `jax.config`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType, MethodType
from typing import cast

import jax

from jaxcompat._history import catalogue, replacements
from jaxcompat._history.catalogue import Entry
from jaxcompat._jax import Tracer, era, keys, moved
from jaxcompat._jax.types import Device
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _gone, _guards, _resolver, _warning
from jaxcompat.legacy._age import RUNNING

# Each with a name for its class that costs no import.
_OF_OTHER_CLASSES = {
    "jax.core.Trace.level": "jax._src.core.Trace",
    "jax.core.Primitive.map_primitive": "jax._src.core.Primitive",
    "jax.core.ShapedArray.named_shape": "jax.core.ShapedArray",
    "jax.ShapeDtypeStruct.named_shape": "jax.ShapeDtypeStruct",
    "jaxlib.xla_client.Client.get_default_device_assignment": "jaxlib.xla_client.Client",
}
_TRACEABLE = ("tile", "split", "broadcast", "broadcast_in_dim")
_CONCRETE = ("to_py", "block_host_until_ready", "copy_to_device", "device", "device_buffer", "device_buffers")


class Restored:
    """An attribute that JAX itself does not see. `inner` is JAX's own, which may exist only to refuse."""

    def __init__(self, dotted: str, inner: property = MISSING) -> None:
        self._dotted, self._name, self._inner = dotted, dotted.rpartition(".")[2], inner

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if self._inner is not MISSING:
            with suppress(AttributeError):
                return self._inner.__get__(instance, owner)
        if instance is None:
            return self
        entry, asker = _entry(self._dotted), sys._getframe(1)
        if self._is_hidden(entry, instance, asker):
            raise AttributeError(f"{type(instance).__name__!r} object has no attribute {self._name!r}")
        function = cast(Callable[[object], object], _resolver.implementation(entry))
        value = MethodType(function, instance) if entry.kind == "function" else function(instance)
        _warning.used(entry)
        return value

    def _is_hidden(self, entry: Entry, instance: object, asker: FrameType) -> bool:
        if self._name == "device_buffers" and not _guards.reads_attribute(asker):
            # Before jax.Array only sharded arrays had it, and code told them apart by it.
            from jaxcompat.legacy.restored.array import is_sharded

            return _guards.is_jax(asker) or not is_sharded(instance)
        return _guards.is_jax(asker) or not (
            self._dotted.startswith("jax.Array.") or _resolver.is_needed(entry, asker)
        )


def _entry(name: str) -> Entry:
    return cast(Entry, catalogue.lookup(name))


def _restore(patches: Patches, owner: object, dotted: str) -> None:
    name = dotted.rpartition(".")[2]
    present = getattr(owner, name, None)
    if present is None or (name.startswith("device_buffer") and isinstance(present, property)):
        patches.wrap(owner, name, functools.partial(Restored, dotted))


def restore_attributes(patches: Patches) -> None:
    for dotted, owner_name in _OF_OTHER_CLASSES.items():
        if cast(Entry, catalogue.listed(dotted)).removed_by(RUNNING) and (
            owner := moved.find_present(owner_name)
        ):
            _restore(patches, owner, dotted)
    traceable = [name for name in _TRACEABLE if not hasattr(jax.core.ShapedArray, name)]
    owners = {era.ARRAY_TYPES[0]: [*_TRACEABLE, *_CONCRETE], Tracer: traceable}
    owners.update((owner, ["unsafe_raw_array"]) for owner in keys.TYPES)
    for owner, names in owners.items():
        for name in names:
            _restore(patches, owner, f"jax.Array.{name}")
    if isinstance(getattr(era.ARRAY_TYPES[0], "device", None), property):
        # `x.device` is a property now, so the old call lands on the device that it returns.
        patches.set(era.Device, "__call__", _call_device)


def _call_device(device: Device) -> Device:
    _warning.used(_entry("jax.Array.device"))
    return device


def restore_config(patches: Patches) -> None:
    config_class = type(jax.config)
    patches.set(config_class, "__getattr__", _config_attribute)
    patches.wrap(config_class, "update", _taking_settled_options)


def _config_attribute(config: object, name: str) -> object:
    asker = sys._getframe(1)
    entry = None if name.startswith("_") or _guards.is_jax(asker) else catalogue.lookup(f"jax.config.{name}")
    if entry is not None and entry.removed and not _guards.asks_for(asker, name):
        value = (
            replacements.SETTLED_OPTIONS[name].value
            if name in replacements.SETTLED_OPTIONS
            else _resolver.value_of(entry)
        )
        if value is not None:
            _warning.used(entry)
            return value
        if entry.removed_by(RUNNING):
            raise AttributeError(_gone.explain(entry))
    raise AttributeError(f"'Config' object has no attribute {name!r}")


def _taking_settled_options(
    inner: Callable[[object, str, object], None],
) -> Callable[[object, str, object], None]:
    @functools.wraps(inner)
    def update(self: object, name: str, val: object) -> None:
        try:
            return inner(self, name, val)
        except AttributeError:
            entry = catalogue.option(name)
            if (
                entry is None
                or not entry.removed_by(RUNNING)
                or _guards.catches(sys._getframe(1), AttributeError)
            ):
                raise
        settled = replacements.SETTLED_OPTIONS.get(name)
        if settled is None or (settled.changes_results and val != settled.value):
            raise AttributeError(_gone.explain(entry))
        _warning.used(entry)

    return update
