"""Restore removed attributes of arrays, of other classes and of `jax.config`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import MethodType
from typing import cast

import jax

from jaxcompat._dating.dates import Package
from jaxcompat._history import catalogue, changes
from jaxcompat._history.catalogue import Entry
from jaxcompat._jax import Tracer, era, keys, moved
from jaxcompat._jax.types import Device
from jaxcompat._patching.ledger import MISSING, Patches
from jaxcompat.legacy import _callers, _gone, _resolver, _warning
from jaxcompat.legacy._callers import RUNNING
from jaxcompat.legacy._restorer import Feature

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
# The options that the program has set itself since the layer was switched on.
options_set: set[str] = set()


class Restored:
    """An attribute that JAX itself does not see. `inner` is JAX's own, which may exist only to refuse."""

    def __init__(self, dotted: str, inner: property = MISSING) -> None:
        self._dotted, self._name, self._inner = dotted, dotted.rpartition(".")[2], inner

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if self._inner is not MISSING:
            with suppress(AttributeError):
                return self._inner.__get__(instance, owner)
        entry, user = _entry(self._dotted), _callers.user_of(sys._getframe(1))
        if instance is None and (self._inner is not MISSING or _sees(entry, user)):
            return self
        if not _sees(entry, user) or self._is_missing(instance, user):
            raise AttributeError(f"{type(instance).__name__!r} object has no attribute {self._name!r}")
        function = cast(Callable[[object], object], _resolver.implementation(entry))
        value = MethodType(function, instance) if entry.kind == "function" else function(instance)
        _warning.used(entry)
        return value

    def _is_missing(self, instance: object, user: Package) -> bool:
        """Before jax.Array only sharded arrays had `device_buffers`, and code told them apart by it."""
        if self._name != "device_buffers" or (user.release or ()) >= (0, 4, 1):
            return False
        from jaxcompat.legacy.restored.array import is_sharded

        return not is_sharded(instance)


def _sees(entry: Entry, package: Package) -> bool:
    return _callers.may_predate(package, _warning.removal(entry)) and (
        package.release is not None or package.is_own
    )


def _entry(name: str) -> Entry:
    return cast(Entry, catalogue.lookup(name))


def _restore(patches: Patches, owner: object, dotted: str) -> None:
    name = dotted.rpartition(".")[2]
    present = getattr(owner, name, None)
    if present is None or (name.startswith("device_buffer") and isinstance(present, property)):
        patches.wrap(owner, name, functools.partial(Restored, dotted))


def _restore_on_class(owner_name: str, dotted: str, patches: Patches) -> None:
    if owner := moved.find_present(owner_name):
        _restore(patches, owner, dotted)


def _restore_on_arrays(dotted: str, patches: Patches) -> None:
    name = dotted.rpartition(".")[2]
    owners = keys.TYPES if name == "unsafe_raw_array" else era.ARRAY_TYPES[:1]
    is_traceable = name in _TRACEABLE and not hasattr(jax.core.ShapedArray, name)
    for owner in (*owners, *[Tracer] * is_traceable):
        _restore(patches, owner, dotted)
    if name == "device" and isinstance(getattr(owners[0], name, None), property):
        # `x.device` is a property now, so the old call lands on the device that it returns.
        patches.set(era.Device, "__call__", _call_device)


def features() -> Iterator[Feature]:
    for dotted, owner_name in _OF_OTHER_CLASSES.items():
        if _entry(dotted).removed_by(RUNNING):
            apply = functools.partial(_restore_on_class, owner_name, dotted)
            yield Feature(functools.partial(_sees, _entry(dotted)), apply)
    for dotted in (f"jax.Array.{name}" for name in (*_TRACEABLE, *_CONCRETE, "unsafe_raw_array")):
        yield Feature(functools.partial(_sees, _entry(dotted)), functools.partial(_restore_on_arrays, dotted))


def _call_device(device: Device) -> Device:
    entry = _entry("jax.Array.device")
    if not _sees(entry, _callers.caller()):
        raise TypeError(f"{type(device).__name__!r} object is not callable")
    _warning.used(entry)
    return device


def restore_config(patches: Patches) -> None:
    config_class = type(jax.config)
    patches.on_stop(options_set.clear)
    patches.set(config_class, "__getattr__", _config_attribute)
    patches.wrap(config_class, "update", _taking_settled_options)
    patches.wrap(config_class, "_read", _reading_settled_options)
    # The private module holds the method as it was when JAX was imported.
    if hasattr(module := sys.modules.get("jax._src.config"), "update"):
        patches.set(module, "update", jax.config.update)


def _config_attribute(config: object, name: str) -> object:
    asker = sys._getframe(1)
    entry = None if name.startswith("_") else catalogue.lookup(f"jax.config.{name}")
    if entry is not None and entry.removed and _resolver.is_seen(entry, asker):
        value = (
            changes.SETTLED_OPTIONS[name].value
            if name in changes.SETTLED_OPTIONS
            else _resolver.value_of(entry)
        )
        if value is not None:
            _warning.used(entry)
            return value
        if entry.removed_by(RUNNING):
            raise AttributeError(_gone.explain(entry))
    raise AttributeError(f"'Config' object has no attribute {name!r}")


def _reading_settled_options(inner: Callable[[object, str], object]) -> Callable[[object, str], object]:
    @functools.wraps(inner)
    def read(self: object, name: str) -> object:
        try:
            return inner(self, name)
        except AttributeError:
            entry = catalogue.option(name)
            if entry is None or name not in changes.SETTLED_OPTIONS or _callers.is_current(_callers.caller()):
                raise
        _warning.used(entry)
        return changes.SETTLED_OPTIONS[name].value

    return read


def _taking_settled_options(
    inner: Callable[[object, str, object], None],
) -> Callable[[object, str, object], None]:
    @functools.wraps(inner)
    def update(self: object, name: str, val: object) -> None:
        options_set.add(name)
        try:
            return inner(self, name, val)
        except AttributeError:
            entry = catalogue.option(name)
            removed = entry and entry.removed_by(RUNNING)
            if entry is None or not removed or _callers.is_current(_callers.caller()):
                raise
        settled = changes.SETTLED_OPTIONS.get(name)
        if settled is None or (settled.changes_results and val != settled.value):
            raise AttributeError(_gone.explain(entry))
        _warning.used(entry)

    return update
