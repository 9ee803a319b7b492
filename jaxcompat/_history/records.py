"""The kinds of record in changes/. They say what no comparison of JAX's releases can find out.

The release that removed a name is in the generated tables, so only a `Behaviour` states its own.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, Union

from jaxcompat._history import versions
from jaxcompat._history.versions import Version


class Rename(NamedTuple):
    """Names or keywords whose successor can stand wherever they stood.

    A keyword is spelt "jax.numpy.clip(a_min=)". Its successor is a keyword, or the digits of a position.
    """

    names: tuple[str, ...]
    to: str


class Removal(NamedTuple):
    """Names, modules or keywords that need more than a new name."""

    names: tuple[str, ...]
    # What to write today, in words that can follow "use".
    advice: str
    # "module.name" in legacy/restored/, or just "module" if each name is the same there. None if it is gone.
    adapter: str | None = None

    def adapter_of(self, name: str) -> str | None:
        is_module = self.adapter is not None and "." not in self.adapter
        return f"{self.adapter}.{name.rpartition('.')[2]}" if is_module else self.adapter


class SplitModule(NamedTuple):
    """Removed modules whose names have records of their own."""

    names: tuple[str, ...]
    advice: str


class SettledOption(NamedTuple):
    """Removed options of `jax.config`."""

    names: tuple[str, ...]
    # The value that JAX now always behaves as.
    value: object
    # False if the option only chose between implementations, so that any value may be set.
    changes_results: bool = False


class Behaviour(NamedTuple):
    """Something that JAX used to do differently."""

    # "module.function": also where its adapter is in legacy/behaviours/.
    id: str
    # The first release that no longer did it.
    release: str
    # "refused": today's JAX raises an error. "silent": it gives another result.
    kind: Literal["refused", "silent"]
    # What happened before that release.
    old: str
    # What to write today, in words that can follow "use".
    advice: str
    # An expression that shows it. scripts/record_behaviours.py runs it on real releases for the tests.
    probe: str
    # The public functions whose calls it changes. A method of arrays is spelt "jax.Array.take".
    functions: tuple[str, ...] = ()
    # True if a repair could hide a mistake, so that code of unknown date does not get it.
    needs_date: bool = False
    # True if it belongs to the whole process, as random streams do, and so follows the program's date.
    follows_program: bool = False
    # The commit or page that describes it, where the release's changelog does not.
    source: str = ""

    @property
    def changed(self) -> Version:
        return versions.of(self.release)

    @property
    def link(self) -> str:
        return self.source or versions.changelog(self.changed)


Record = Union[Rename, Removal, SplitModule, SettledOption, Behaviour]
