"""Look up when a module, name, keyword or option of JAX came and went, and where it went.

The catalogue lists every public name, and the private names that the newest JAX no longer has.
"""

from __future__ import annotations

import functools
from collections.abc import Container, Iterator
from typing import NamedTuple

from jaxcompat._history import changes, outside_source, tables, versions
from jaxcompat._history.versions import Version


class Entry(NamedTuple):
    # A dotted name; or "function(keyword=)"; or an option, such as "jax_array".
    name: str
    # "module", "class", "function", "value", "keyword" or "option".
    kind: str
    # The releases that added it and removed it. A few names came back, so there may be several pairs.
    spans: versions.Spans
    # Its name in the first release that lacked it.
    successor: str | None = None
    # Its name in the newest JAX, a public one if there is any. A keyword has a keyword here, or the
    # digits of its position if it must now be passed by position.
    moved_to: str | None = None

    @property
    def is_module(self) -> bool:
        return self.kind == "module"

    @property
    def added(self) -> Version:
        return self.spans[0][0]

    @property
    def removed(self) -> Version | None:
        """None if the newest JAX has it."""
        return self.spans[-1][1]

    def exists_in(self, version: Version) -> bool:
        return versions.is_within(version, self.spans)

    def removed_by(self, version: Version) -> Version | None:
        """The release that removed it, if that had happened by `version`."""
        ends = [end for _, end in self.spans if end is not None and end <= version]
        return None if self.exists_in(version) or not ends else ends[-1]


def _name(name: str, kind: str, spans: str, successor: str = "", today: str = "") -> Entry:
    # Until JAX 0.4.33 these modules were jaxlib's own, so JAX's source shows their names only from then on.
    if name.startswith("jax.lib.xla_"):
        spans = spans.replace("0.4.33-", f"{versions.show(versions.OLDEST)}-")
    return Entry(name, kind, versions.spans(spans), successor or None, today or None)


def listed(name: str) -> Entry | None:
    """Like `lookup`, but without the renames that are kept by hand."""
    rows = [outside_source.NAMES[name]] if name in outside_source.NAMES else tables.rows("names", f"{name}\t")
    return _name(*rows[0]) if rows else None


def lineage(name: str) -> list[str]:
    """The name, and each name that the same thing has had since."""
    names = [name]
    while (entry := listed(names[-1])) and entry.successor and entry.successor not in names:
        names.append(entry.successor)
    return names


@functools.cache
def _renames() -> dict[str, str]:
    """A rename holds for every other name of the same thing too."""
    own = {name: today for name, today in changes.RENAMES.items() if name.startswith("jax")}
    return {**{last: own[name] for name in own if is_lost(last := lineage(name)[-1])}, **own}


def is_lost(name: str) -> bool:
    """Whether the newest JAX has nothing that the comparison of releases could match with the name."""
    entry = listed(name)
    return entry is not None and entry.removed is not None and entry.moved_to is None


def _keyword(function: str, keyword: str, spans: str, today: str = "") -> Entry:
    today = changes.RENAMES.get(f"{function}({keyword}=)", today)
    return Entry(f"{function}({keyword}=)", "keyword", versions.spans(spans), None, today or None)


@functools.lru_cache(maxsize=4096)
def lookup(name: str) -> Entry | None:
    """A module or a name. An attribute of arrays is spelt "jax.Array.to_py"."""
    entry = listed(name)
    if entry is None or entry.removed is None:
        return entry
    today = _renames().get(name) or _renames().get(lineage(name)[-1])
    return entry._replace(moved_to=today or entry.moved_to)


def members(module: str) -> list[Entry]:
    """Every name that a module has held."""
    names = {row[0] for row in tables.rows("names", f"{module}.")}.union(outside_source.NAMES)
    return [entry for name in sorted(names) if name.rpartition(".")[0] == module and (entry := lookup(name))]


def keywords(function: str) -> dict[str, Entry]:
    """A public function's keywords that came later than it did, or went sooner."""
    rows = [*tables.rows("keywords", f"{function}\t"), *outside_source.KEYWORDS]
    return {row[1]: _keyword(*row) for row in rows if row[0] == function}


def removed_keywords(version: Version, adapted: Container[str]) -> Iterator[tuple[str, str, Entry]]:
    """Each function, keyword and entry that `version` has lost, if it is respelt or in `adapted`."""
    for row in (*tables.rows("keywords"), *outside_source.KEYWORDS):
        name = "" if row[2].endswith("-") else f"{row[0]}({row[1]}=)"
        is_wanted = name and (len(row) > 3 or name in changes.RENAMES or name in adapted)
        if is_wanted and (entry := _keyword(*row)).removed_by(version):
            yield row[0], row[1], entry


def option(name: str) -> Entry | None:
    """An option of `jax.config.update`."""
    rows = tables.rows("options", f"{name}\t")
    releases = rows[0][1] if rows else outside_source.OPTIONS.get(name)
    return Entry(name, "option", versions.spans(releases)) if releases else None
