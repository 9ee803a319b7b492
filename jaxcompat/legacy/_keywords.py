"""Restore removed keywords: by rule where one was renamed or became positional, else by its adapter."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import cast

from jaxcompat._history import additions, catalogue, replacements
from jaxcompat._history.catalogue import Entry
from jaxcompat._jax import moved
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _resolver, _retrying, _warning
from jaxcompat.legacy._age import RUNNING
from jaxcompat.legacy._retrying import Arguments, Function, Keywords

# Given the old keyword's value, returns today's keywords, or None if that value has no spelling today.
Adapter = Callable[[object], "Keywords | None"]
_ARRAY_METHODS = {"clip": "jax.numpy.clip", "sort": "jax.numpy.sort", "argsort": "jax.numpy.argsort"}


def apply(patches: Patches) -> None:
    lost: dict[str, dict[str, Entry]] = {}
    for function, keyword, entry in catalogue.removed_keywords(RUNNING, replacements.RESTORED):
        if additions.is_restored(entry):
            lost.setdefault(function, {})[keyword] = entry
    for function, entries in lost.items():
        _patch(patches, function, functools.partial(_respelt, entries))
    for method, function in _ARRAY_METHODS.items():
        if function in lost:
            repair = functools.partial(_respelt, lost[function])
            _retrying.replace_array_method(patches, method, functools.partial(_retrying.retrying, repair))


def _patch(patches: Patches, function: str, repair: _retrying.Repair) -> None:
    def patch() -> None:
        found = moved.find_present(function)
        if isinstance(found, type):
            constructor = "__new__" if "__new__" in vars(found) else "__init__"
            if constructor == "__new__" or "__init__" in vars(found):
                _retrying.retry_method(patches, found, constructor, repair)
        elif function == "jax.numpy.clip":
            _retrying.replace(patches, function, functools.partial(_retrying_clip, repair))
        else:
            _retrying.retry(patches, function, repair)

    patches.after_import(function.rpartition(".")[0], patch)


def _retrying_clip(repair: _retrying.Repair, inner: Function) -> Function:
    """Its bounds often come as keywords, and handing those on in a dict would add a sixth to each call."""
    general = _retrying.retrying(repair, inner)

    def clip(
        arr: object = None, /, min: object = None, max: object = None, *more: object, **others: object
    ) -> object:
        if not others and not more:
            return inner(arr, min, max)
        if more:
            return general(arr, min, max, *more, **others)
        bounds = {name: bound for name, bound in (("min", min), ("max", max)) if bound is not None}
        return general(*(() if arr is None else (arr,)), **bounds, **others)

    return clip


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
