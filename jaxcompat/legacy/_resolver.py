"""Restore removed modules and names, each only when it is asked for and JAX has said no."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from types import FrameType, FunctionType, ModuleType

from jaxcompat._base.callers import module_of, package_of
from jaxcompat._dating.dates import Package
from jaxcompat._history import additions, catalogue, outside_source
from jaxcompat._history.catalogue import Entry
from jaxcompat._jax import moved
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _callers, _gone, _modules, _signatures, _warning, restored
from jaxcompat.legacy._callers import RUNNING
from jaxcompat.legacy._restorer import Feature
from jaxcompat.legacy._shortcuts import Shortcuts

# `jnp.asarray` imports from this module at each call, and a module `__getattr__` doubles the time of that.
_OFTEN_IMPORTED = "jax._src.state.types"


def apply(patches: Patches) -> Feature:
    """Returns the part that is in place only while some package needs it."""
    values, shortcuts = functools.cache(value_of), Shortcuts(patches)

    def extend(patches: Patches, module: ModuleType) -> None:
        _modules.add_supply(patches, module, functools.partial(_supply, module, values, shortcuts))

    def watch(module: ModuleType) -> None:
        if module.__name__ != _OFTEN_IMPORTED or moved.is_restored_module(module):
            extend(patches, module)

    def extend_often_imported(patches: Patches) -> None:
        patches.after_import(_OFTEN_IMPORTED, lambda: extend(patches, sys.modules[_OFTEN_IMPORTED]))

    # pytest takes this for a test, and would load it past our finder.
    if "_pytest" in sys.modules:
        importlib.import_module("jax.test_util")
    _modules.watch_jax(patches, watch, _is_wanted_module)
    # Importing these in the usual way would replace the attribute of the same name.
    for name in outside_source.NO_LONGER_MODULES:
        if not _modules.exists(name):
            supply = functools.partial(_attribute_of, moved.find_present(name))
            _modules.add_supply(patches, _modules.put_in_place(patches, name), supply)
    return Feature(_uses_often_imported, extend_often_imported)


def _uses_often_imported(package: Package) -> bool:
    return not _callers.is_current(package) and bool(package.needs(_OFTEN_IMPORTED.removeprefix("jax.")))


def _attribute_of(owner: object, name: str) -> object:
    is_hidden = name.startswith("_") or _callers.is_current(_user(_modules.asker()[0]))
    return None if is_hidden else getattr(owner, name, None)


def implementation(entry: Entry) -> object:
    """The adapter for an entry in restored/, or None if it has none, or none that this JAX can carry."""
    addition = additions.find(entry)
    return restored.adapter(addition.implementation) if addition else None


def value_of(entry: Entry) -> object:
    """What a removed name stands for, or None if it is gone."""
    if (found := implementation(entry)) is not None:
        return found
    if not entry.is_module:
        found = moved.find_moved(entry.name)
        return _signatures.of_moved(entry.name, found) if isinstance(found, FunctionType) else found
    # A restored module has all its old names, which the module that it moved to may not.
    for name in catalogue.lineage(entry.name):
        if name in sys.modules or _is_lost_module(name):
            return importlib.import_module(name)
    return moved.find_moved(entry.name)


def _is_lost_module(name: str) -> bool:
    entry = catalogue.lookup(name)
    if entry is None or not entry.is_module or not entry.removed_by(RUNNING):
        return False
    return entry.successor is None or bool(catalogue.members(name))


def _is_wanted_module(name: str) -> bool:
    asker, _ = _modules.asker()
    if asker.f_globals is globals():
        return _is_lost_module(name)
    if any(f"{each}.".startswith(f"{name}.") for each in _modules.named_in_pickles) and _may_unpickle(asker):
        return True
    entry = catalogue.lookup(name)
    return entry is not None and is_seen(entry, asker) and _is_lost_module(name)


def _may_unpickle(asker: FrameType) -> bool:
    """The unpickler in C has no frame of its own, so its caller is the one that asks."""
    if module_of(asker) in ("pickle", "jaxcompat.legacy.behaviours.pickles"):
        return True
    package = _callers.STOCK if package_of(asker) == "jaxcompat" else _callers.asker(asker)
    return not _callers.is_current(package) and bool(
        package.release or package.is_own or not package.uses_jax
    )


def _user(asker: FrameType) -> Package:
    """Our own probes must see JAX as it is, whoever made them run."""
    return _callers.STOCK if package_of(asker) == "jaxcompat" else _callers.user_of(asker)


def is_seen(entry: Entry, asker: FrameType) -> bool:
    """Whether the code in this frame gets a removed name."""
    return _callers.sees_name(_user(asker), entry.name, _warning.removal(entry))


def _supply(module: ModuleType, values: Callable[[Entry], object], shortcuts: Shortcuts, name: str) -> object:
    if name.startswith("__"):
        return _star_names(module) if name == "__all__" and moved.is_restored_module(module) else None
    asker, will_ask_again = _modules.asker()
    user = _user(asker)
    if user is _callers.STOCK:
        return None
    try:
        entry = None if _callers.is_current(user) else _entry(module, name)
        if entry is None or not (entry.removed or entry.removed_by(RUNNING)) or not is_seen(entry, asker):
            return None
        if user.release is not None and user.release < entry.added and not _callers.needs(user, entry.name):
            return None  # It came and went after the package's date.
        value = values(entry)
        if value is None and not entry.removed_by(RUNNING):
            return None
        if not will_ask_again and not moved.is_restored_module(value):
            _warning.used(entry, value is not None and (not entry.is_module or additions.is_restored(entry)))
        if value is not None and not will_ask_again and module.__name__ != _OFTEN_IMPORTED:
            shortcuts.add(module, name, asker)
        return _gone.placeholder(entry) if value is None else value
    finally:
        _modules.hide_restored()


def _entry(module: ModuleType, name: str) -> Entry | None:
    dotted = f"{module.__name__}.{name}"
    spellings = (
        f"{other}.{name}" for other in (module.__name__, *outside_source.OTHER_NAMES.get(module.__name__, ()))
    )
    entry = next(filter(None, map(catalogue.lookup, spellings)), None)
    if entry is not None or not moved.is_restored_module(module):
        return entry
    whole = catalogue.lookup(module.__name__)
    # The catalogue does not list what jaxlib's modules held, or what a private module merely imported.
    if whole and moved.find_moved(dotted) is not None:
        return Entry(dotted, "value", whole.spans)
    return None


def _star_names(module: ModuleType) -> list[str]:
    names = (
        entry.name.rpartition(".")[2]
        for entry in catalogue.members(module.__name__)
        if additions.is_restored(entry)
    )
    return [name for name in names if not name.startswith("_")]
