"""Restore removed keywords: by rule where one was renamed or became positional, else by its adapter."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import cast

from jaxcompat._base import events
from jaxcompat._dating.dates import Package
from jaxcompat._history import additions, catalogue, changes
from jaxcompat._history.catalogue import Entry
from jaxcompat._jax import moved
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _callers, _resolver, _warning, _wrapping
from jaxcompat.legacy._restorer import Feature
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords

# Given the old keyword's value, returns today's keywords, or None if that value has no spelling today.
Adapter = Callable[[object], "Keywords | None"]
_ARRAY_METHODS = {"jax.numpy.clip": "clip", "jax.numpy.sort": "sort", "jax.numpy.argsort": "argsort"}


def features() -> Iterator[Feature]:
    lost: dict[str, dict[str, Entry]] = {}
    for function, keyword, entry in catalogue.removed_keywords(_callers.RUNNING, changes.REMOVALS):
        if additions.is_restored(entry):
            lost.setdefault(function, {})[keyword] = entry
    for function, entries in lost.items():
        yield Feature(functools.partial(_may_use, entries), functools.partial(_patch, function, entries))


def _may_use(entries: dict[str, Entry], package: Package) -> bool:
    # JAX often went on taking a keyword's default long after the history's date, so any old package may.
    if _callers.predates(package, _callers.RUNNING):
        return True
    return any(_callers.may_predate(package, _warning.removal(entry)) for entry in entries.values())


def _patch(function: str, entries: dict[str, Entry], patches: Patches) -> None:
    wrap = functools.partial(_taking, entries)

    def patch() -> None:
        found = moved.find_present(function)
        if not isinstance(found, type):
            _wrapping.replace(patches, function, wrap)
        elif constructor := next((name for name in ("__new__", "__init__") if name in vars(found)), None):
            _wrapping.replace_method(patches, found, constructor, wrap)

    patches.after_import(function.rpartition(".")[0], patch)
    if function in _ARRAY_METHODS:
        _wrapping.replace_array_method(patches, _ARRAY_METHODS[function], wrap)


def _taking(entries: dict[str, Entry], inner: Function) -> Function:
    has_none = entries.keys().isdisjoint
    # Today's keywords for each calling package and its keywords, where those were only renamed.
    renamed = cast("dict[object, list[str]]", _callers.new_memo())

    def call(*args: object, **kwargs: object) -> object:
        if not kwargs:
            return inner(*args)
        if has_none(kwargs):
            return inner(*args, **kwargs)
        package = _callers.caller(sys._getframe(1))
        key = (package.name, *kwargs)
        if key in renamed and not events.listeners:
            return inner(*args, **dict(zip(renamed[key], kwargs.values())))
        respelt = _respelt(entries, inner, args, kwargs) if _may_use(entries, package) else None
        if respelt is None:
            return inner(*args, **kwargs)
        names = [_new_name(entries[name]) if name in entries else name for name in kwargs]
        if all(names):
            renamed[key] = names
        return respelt()

    return call


def _new_name(entry: Entry) -> str:
    """Empty for a keyword that needs more than a new name."""
    is_renamed = str(entry.moved_to or "").isidentifier() and _resolver.implementation(entry) is None
    return sys.intern(str(entry.moved_to)) if is_renamed else ""


def _respelt(
    entries: dict[str, Entry], function: Function, args: Arguments, kwargs: Keywords
) -> Callable[[], object] | None:
    old = {keyword: entries[keyword] for keyword in kwargs if keyword in entries}
    today = {keyword: value for keyword, value in kwargs.items() if keyword not in old}
    by_position = dict(enumerate(args))
    for keyword, entry in old.items():
        adapter = cast("Adapter | None", _resolver.implementation(entry))
        if adapter is not None:
            added = adapter(kwargs[keyword])
        elif str(entry.moved_to).isdigit():
            position = int(str(entry.moved_to))
            added = None if position in by_position else {}
            by_position[position] = kwargs[keyword]
        else:
            added = {str(entry.moved_to): kwargs[keyword]}
        if added is None or added.keys() & today.keys():
            return None
        today.update(added)
    if not old or sorted(by_position) != list(range(len(by_position))):
        return None
    _warning.used(next(iter(old.values())))
    return functools.partial(function, *(by_position[position] for position in sorted(by_position)), **today)
