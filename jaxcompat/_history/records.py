"""The kinds of record in changes/. They say what no comparison of JAX's releases can find out.

The release that removed a name is in the generated tables, so only a `Behaviour` states its own.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, Union

from jaxcompat._history import versions
from jaxcompat._history.versions import Version

# What a condition sees: the source text of each argument by its parameter, or else by its position.
# Other keys can be looked up, though `in` does not find them: "call", "function", "x", "left" and "right", as
# in a template; "statement"; "used_as", which may be "with", "decorator" or "statement"; and "under", the
# transformations that are seen to trace the call, such as "jit vmap".
Given = Mapping[str, str]


def always(given: Given) -> bool:
    return True


def names_in(module: str, names: str) -> tuple[str, ...]:
    """The full names of a module's members, which are given with spaces between them."""
    return tuple(f"{module}.{name}" for name in names.split())


class Rewrite(NamedTuple):
    """The linter's fix. A record may have several, and the first whose condition holds is used."""

    # Python with full dotted names, which the fix spells as the file does. The holes are:
    #   {name}      the argument of one of the record's `parameters`; {value} for a removed keyword
    #   {rest}      the arguments that no hole names; {keywords} passes the same by keyword
    #   {call}      the whole expression, and {function} its callee
    #   {x}         the object before the dot; {left} and {right} for the operands of an operator
    template: str
    # False if it behaves differently in some programs, which makes the fix unsafe.
    is_exact: bool = True
    # The first JAX on which it works, where the names in it do not show that.
    since: Version = ()
    when: Callable[[Given], bool] | None = None
    # It is only for code from before this release. Where the age is unknown, the next one is unsafe.
    written_before: Version | None = None
    # The source of the functions that the template calls. They are added to the file once.
    helper: str = ""
    # What it replaces: a call, the name itself, or a statement such as `name[key] = value`.
    form: Literal["call", "name", "assignment"] = "call"
    # With form="name", attributes that must follow the name, and are replaced with it.
    members: str = ""
    # The parameters whose arguments it may drop.
    ignores: tuple[str, ...] = ()


Rewrites = Union[Rewrite, tuple[Rewrite, ...]]


class Subclass(NamedTuple):
    """For a class whose instances now belong to a wider one."""

    of: str
    # The condition on {x} that tells them from the other instances.
    test: Rewrite
    # What stands for the class outside `isinstance` and annotations, if anything can.
    today: str | None = None


class Move(NamedTuple):
    """Names that the compatibility layer needs no record for, but whose fix does."""

    names: tuple[str, ...]
    advice: str
    parameters: str = ""
    rewrite: Rewrites = ()
    subclass: Subclass | None = None
    # For another library's names, which the tables lack: the module that has them today.
    module: str = ""


class Rename(NamedTuple):
    """Names or keywords whose successor can stand wherever they stood.

    A keyword is spelt "jax.numpy.clip(a_min=)". Its successor is a keyword, or the digits of a position.
    """

    names: tuple[str, ...]
    to: str
    # False if the successor differs in some programs, which makes the fix unsafe.
    is_exact: bool = True
    # True if a later release has the name again, so that the linter has nothing to report.
    is_back: bool = False
    # As for a `Removal`. A rewrite takes the place of the plain new name.
    parameters: str = ""
    rewrite: Rewrites = ()
    subclass: Subclass | None = None


class Removal(NamedTuple):
    """Names, modules or keywords that need more than a new name."""

    names: tuple[str, ...]
    # What to write today, in words that can follow "use".
    advice: str
    # "module.name" in legacy/restored/, or just "module" if each name is the same there. None if it is gone.
    adapter: str | None = None
    # The old signature, as far as the rewrite needs it, such as "a, axis=0".
    parameters: str = ""
    rewrite: Rewrites = ()
    subclass: Subclass | None = None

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
    # True if it can show on a JAX before `release`: its functions changed in different releases, of which
    # that is the last, or it comes with a SciPy that earlier releases also run with.
    is_gradual: bool = False
    # The commit or page that describes it, where the release's changelog does not.
    source: str = ""
    # The old signature, or one for each function.
    parameters: str | Mapping[str, str] = ""
    # Whether the source of a call shows the change. Without it, only a trace does.
    shown_by: Callable[[Given], bool] | None = None
    rewrite: Rewrites = ()

    @property
    def changed(self) -> Version:
        return versions.of(self.release)

    @property
    def link(self) -> str:
        return self.source or versions.changelog(self.changed)


Record = Union[Move, Rename, Removal, SplitModule, SettledOption, Behaviour]
