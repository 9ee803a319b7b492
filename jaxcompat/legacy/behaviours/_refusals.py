"""Decide whether to overrule an error that JAX is raising."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable

from jaxcompat._base.callers import user_frame
from jaxcompat._history.behaviours import BEHAVIOURS
from jaxcompat._patching.ledger import Patches
from jaxcompat.legacy import _age, _guards, _retrying, _warning
from jaxcompat.legacy._retrying import Arguments, Function, Keywords


def overrules(id: str, error: type[BaseException] | None = None) -> bool:
    """Whether to do the old thing, in which case this warns. `error` defaults to the one being handled.

    Code that handles the error runs on stock JAX, so it still gets it, unless it is known to be older.
    """
    frame, changed = user_frame(), BEHAVIOURS[id].changed
    is_older = _age.is_chosen_before(changed) or _age.predates(frame, changed)
    if not is_older and _guards.catches(frame, error or sys.exc_info()[0] or Exception):
        return False
    _warning.relied_on(id)
    return True


def _if_overruled(id: str, repair: _retrying.Repair) -> _retrying.Repair:
    def guarded(function: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
        again = repair(function, args, kwargs)
        return again if again is not None and overrules(id) else None

    return guarded


def retry(patches: Patches, id: str, functions: Iterable[str], repair: _retrying.Repair) -> None:
    """Give each function's refused calls a second try, if `repair` finds one."""
    for function in functions:
        _retrying.retry(patches, function, _if_overruled(id, repair))


def retry_method(patches: Patches, id: str, owner: type, name: str, repair: _retrying.Repair) -> None:
    _retrying.retry_method(patches, owner, name, _if_overruled(id, repair))
