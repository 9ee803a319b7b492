"""What the adapter of an old behaviour works with."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import NamedTuple

from jaxcompat._base import events
from jaxcompat._dating.dates import Package
from jaxcompat._history.changes import BEHAVIOURS
from jaxcompat._history.records import Behaviour
from jaxcompat._patching.ledger import Depth, Patches, unpatched
from jaxcompat.legacy import _callers, _tracebacks, _warning, _wrapping
from jaxcompat.legacy._wrapping import Arguments, Function, Keywords, Repair

# Given the arguments of a call, says whether the old behaviour could make a difference to it.
Condition = Callable[..., object]
_ARRAY_METHOD = "jax.Array."


class Feature(NamedTuple):
    """Patches that are in place only while some loaded package needs them."""

    is_needed_by: Callable[[Package], bool]
    apply: Callable[[Patches], None]
    changes_results: bool = False


def gets(change: Behaviour, package: Package) -> bool:
    """Whether a package sees this change undone."""
    if change.follows_program:
        package = _callers.program()
    if _callers.is_current(package) and (change.is_gradual or change.changed <= package.last):
        return False
    if change.kind == "silent" or change.needs_date:
        return _callers.predates(package, change.changed)
    return _callers.may_predate(package, change.changed)


class Restorer:
    """Undoes one change for the packages that are older than it, and for no others."""

    def __init__(self, change: Behaviour, patches: Patches) -> None:
        self.change, self.patches = change, patches

    def __reduce__(self) -> tuple[Callable[[str], Restorer], tuple[str]]:
        """A user's function may hold an adapter, and be sent to another process."""
        return _for_reports, (self.change.id,)

    def applies(self) -> bool:
        """Whether the calling package, which is the first one outside JAX, gets the old behaviour."""
        return gets(self.change, _callers.caller(sys._getframe(1)))

    def report(self) -> None:
        """Say that the old behaviour was used: to the trace, and once for each package in a warning."""
        _warning.relied_on(self.change)

    def overrules(self) -> bool:
        """`applies`, and `report` if so. For an adapter that is handling one of JAX's errors."""
        if applies := self.applies():
            self.report()
        return applies

    def replace(
        self, adapter: Function, *functions: str, when: Condition | None = None, reports: bool = True
    ) -> None:
        """Old code's calls go to `adapter(today, *args, **kwargs)`, where `today` is JAX's function.

        `functions` default to those of the record. With `when`, other calls go straight to `today`.
        With `reports=False` the adapter calls `report` itself, when it has made a difference.
        """
        for function in functions or self.change.functions:
            if function.startswith(_ARRAY_METHOD):
                self.replace_array_method(
                    function.removeprefix(_ARRAY_METHOD), adapter, when=when, reports=reports
                )
            else:
                _wrapping.replace(
                    self.patches, function, self._dispatching(adapter, when, reports, is_method=False)
                )

    def replace_method(
        self, owner: object, name: str, adapter: Function, when: Condition | None = None, reports: bool = True
    ) -> None:
        """Like `replace`. JAX's own calls of the method stay as they are."""
        _wrapping.replace_method(
            self.patches, owner, name, self._dispatching(adapter, when, reports, is_method=True)
        )

    def replace_array_method(
        self, name: str, adapter: Function, when: Condition | None = None, reports: bool = True
    ) -> None:
        _wrapping.replace_array_method(
            self.patches, name, self._dispatching(adapter, when, reports, is_method=True)
        )

    def replace_exported(
        self,
        private: ModuleType,
        public: str,
        name: str,
        adapter: Function,
        when: Condition | None = None,
        reports: bool = True,
    ) -> None:
        """Like `replace_method`, in a private module and, once that is imported, in its public one."""

        def replace_in(module: ModuleType) -> None:
            if name in vars(module):
                self.replace_method(module, name, adapter, when, reports)

        def replace_public() -> None:
            module = sys.modules[public]
            # If it was imported just now, it took the private module's wrapper for the function.
            if name in vars(module) and vars(module)[name] is vars(private).get(name):
                setattr(module, name, unpatched(private, name))
            replace_in(module)

        replace_in(private)
        self.patches.after_import(public, replace_public)

    def retry(self, repair: Repair, *functions: str) -> None:
        """Give a call that JAX refused a second try, if `repair` finds one.

        Not for a function that may have called one of the user's before it refuses.
        """
        for function in functions or self.change.functions:
            _wrapping.replace(self.patches, function, self._retrying(repair))

    def retry_method(self, owner: object, name: str, repair: Repair) -> None:
        _wrapping.replace_method(self.patches, owner, name, self._retrying(repair))

    def _dispatching(
        self, adapter: Function, when: Condition | None, reports: bool, is_method: bool
    ) -> _wrapping.Wrap:
        find_caller = _callers.user_of if is_method else _callers.caller
        is_loud, frame = self.change.kind == "refused", sys._getframe
        # For each calling module. It is emptied when the dates change.
        known = _callers.new_memo()

        def is_old(caller: FrameType) -> bool:
            # Where two changes touch one function, the outer wrapper's caller is usually known.
            outer = caller.f_back if caller.f_globals is globals() else None
            if outer is not None and (answer := known.get(outer.f_globals.get("__name__"))) is not None:
                return bool(answer)
            answer = gets(self.change, package := find_caller(caller))
            if package is _callers.of_globals(caller.f_globals):
                known[caller.f_globals.get("__name__")] = answer
            return answer

        def wrap(today: Function) -> Function:
            def call(*args: object, **kwargs: object) -> object:
                old = known.get(frame(1).f_globals.get("__name__"))
                try:
                    if not (is_old(frame(1)) if old is None else old) or (when and not when(*args, **kwargs)):
                        return today(*args, **kwargs)
                    if reports and (is_loud or events.listeners):
                        self.report()
                    return adapter(today, *args, **kwargs)
                except Exception as error:
                    _tracebacks.drop_wrappers(error)
                    raise

            return call

        return wrap

    def _retrying(self, repair: Repair) -> _wrapping.Wrap:
        def if_old(today: Function, args: Arguments, kwargs: Keywords) -> Callable[[], object] | None:
            again = repair(today, args, kwargs) if self.applies() else None
            if again is not None:
                self.report()
            return again

        return functools.partial(_wrapping.retrying, if_old)


def _for_reports(id: str) -> Restorer:
    return Restorer(BEHAVIOURS[id], Patches(Depth.LEGACY, lambda patches: None))
