"""What the user has asked for since the layer was switched on, and how workers come to know it."""

from __future__ import annotations

import os
from collections.abc import Callable

from jaxcompat._base import startup
from jaxcompat._dating import choices
from jaxcompat._dating.choices import VARIABLE, Choices


class Request:
    """Made at the first `install()`, which may be before JAX is imported and the program changes folder."""

    def __init__(self) -> None:
        self._working_folder = os.getcwd()
        self._inherited = choices.of_command([])
        # The dates of each `install(as_of=)` that is in force, the latest last.
        self._given: dict[object, Choices] = {}
        self._inferred: Choices = {}
        self._variables_before: dict[str, str | None] = {}
        self.on_change: Callable[[], None] = lambda: None

    def dates(self) -> Choices:
        return choices.merge(self._inherited, *self._given.values())

    def date_packages(self) -> None:
        """From now on `_callers` answers by these dates."""
        from jaxcompat._dating.dates import Dates
        from jaxcompat._dating.program import Program
        from jaxcompat.legacy import _callers

        program = Program.running(self._working_folder)
        chosen = choices.merge(choices.in_files(program.folder), self.dates())
        _callers.use(Dates(_callers.RUNNING, program, chosen))

    def add(self, dates: Choices) -> Callable[[], None]:
        """Returns a function that takes these dates back, whichever others have come or gone since."""
        token = object()

        def withdraw() -> None:
            if self._given.pop(token, None) is not None:
                self._changed()

        self._given[token] = dates
        self._changed()
        return withdraw

    def share(self, inferred: Choices) -> None:
        """A worker may not find the evidence that its parent found, and must draw the same numbers."""
        self._inferred = inferred
        self._export()

    def close(self) -> None:
        self.on_change = lambda: None
        self._given.clear()
        self.share({})

    def _changed(self) -> None:
        self._export()
        self.on_change()

    def _export(self) -> None:
        _set_variables(self._variables_before)
        variables = {}
        if self._given or self._inferred:
            variables[VARIABLE] = choices.show(choices.merge(self._inferred, self.dates()))
        if self._given and "JAXCOMPAT_RUN" not in os.environ:
            # A spawned worker does not run the line that called `install`.
            variables.update(startup.variables())
        self._variables_before = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)


def _set_variables(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
