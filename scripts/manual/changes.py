"""Each recorded change of JAX, with what the compatibility layer and the linter do about it."""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Iterator
from pathlib import Path

from jaxcompat._history import additions, catalogue, changes, versions
from jaxcompat._history.catalogue import Entry
from jaxcompat._history.records import Behaviour, Move, Record, Rename, SettledOption, SplitModule
from jaxcompat.lint.rules import behaviours
from scripts.manual import markdown

_INTRODUCTION = """\
The compatibility layer, the linter and this page read the same records. Each release links to JAX's changelog
as it stood then, or to the commit. A name or keyword that only moved needs no record, and is not listed: both
tools find it in tables that are generated from JAX's releases {oldest} to {newest}. A change of NumPy or
SciPy is listed under the JAX release of its time.

| Column | Entry | Meaning |
|---|---|---|
| Layer | Old | Restored for each package that is [dated](../dates.md) before the release |
| | Old, undated | Also restored for packages without a date |
| | Old program | Restored in the whole process if the program is dated before the release |
| Linter | Source | Found in the source |
| | Source, trace | Found in the source where that shows it, and otherwise in a trace |
| | Trace | Found in the trace of a run, from `jaxcompat run --trace` |
| | Fix | `--fix` or `--unsafe-fixes` can rewrite it, at least in its usual form |"""
_MOST_FUNCTIONS = 4


def _release(version: versions.Version, link: str = "") -> str:
    return f"[{versions.show(version)}]({link or versions.changelog(version)})"


def _names(names: list[str], most: int) -> str:
    short = [re.sub(r"^jax\.numpy\.", "jnp.", name) for name in names]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in short[:most]) + rest


def _advice(words: str) -> str:
    """Advice is a piece of code or a phrase."""
    is_code = re.fullmatch(r"[^ ]+|[\w.]+[(\[].*[)\]]", words) and not re.search(" (or|and|with) ", words)
    return f"`{words.removeprefix('builtins.')}`" if is_code else markdown.text(words)


@functools.cache
def _named_by_rules() -> set[str]:
    """The changes that have a rule of their own, which reads the source and has a fix."""
    sources = (path.read_text(encoding="utf-8") for path in Path(behaviours.__file__).parent.glob("*.py"))
    return {name for source in sources for name in re.findall(r'"(\w+\.\w+)"', source)}


def _behaviour(change: Behaviour) -> tuple[str, ...]:
    is_repair = change.kind == "refused" and not change.needs_date
    layer = "Old program" if change.follows_program else "Old, undated" if is_repair else "Old"
    has_rule = change.id in _named_by_rules()
    seen = "Source, trace" if change.shown_by or has_rule else "Trace"
    has_fix = change.rewrite or has_rule
    functions = f" In {_names(list(change.functions), _MOST_FUNCTIONS)}." * bool(change.functions)
    return (
        _release(change.changed, change.link),
        f"{markdown.text(change.old)}.{functions} (`{change.id}`)",
        _advice(change.advice),
        layer,
        ("Source" if behaviours.is_shown_by_source(change) else seen) + "; fix" * bool(has_fix),
    )


def _behaviours(kind: str) -> str:
    found = [each for each in changes.BEHAVIOURS.values() if each.kind == kind]
    rows = map(_behaviour, sorted(found, key=lambda each: (each.changed, each.id)))
    return markdown.table(("JAX", "Before that release", "Use today", "Layer", "Linter"), rows)


def _entry(name: str) -> Entry | None:
    if keyword := re.fullmatch(r"(.+)\((\w+)=\)", name):
        return catalogue.keywords(keyword[1]).get(keyword[2])
    return catalogue.lookup(name) or catalogue.option(name)


def _treatment(record: Record, name: str) -> tuple[str, str, str]:
    """The advice, what the layer does, and what the linter does."""
    entry = _entry(name)
    if isinstance(record, SettledOption):
        accepted = f"Accepts `{record.value!r}`" if record.changes_results else "Accepts any value"
        return "no setting", accepted, "Fix"
    if isinstance(record, SplitModule):
        return _advice(record.advice), "Name by name", "Name by name"
    if isinstance(record, Rename):
        advice = "a positional argument" if record.to.isdigit() else record.to + "=" * name.endswith("=)")
        return _advice(advice), "Restored", "Nothing: the name is back" if record.is_back else "Fix"
    is_restored = additions.is_restored(entry) if entry else isinstance(record, Move) or record.adapter
    has_fix = record.rewrite or record.subclass or (entry and entry.moved_to)
    return _advice(record.advice), "Restored" if is_restored else "Gone", "Fix" if has_fix else "Finding"


def _removals(of_jax: bool) -> str:
    """One row for the names of a record that fare alike."""
    rows = collections.defaultdict(list)
    for index, record in enumerate(changes.RECORDS):
        for name in () if isinstance(record, Behaviour) else record.names:
            if name.startswith("jax") == of_jax:
                removed = (entry := _entry(name)) and entry.removed
                rows[index, _release(removed) if removed else "", _treatment(record, name)].append(name)
    cells = [
        (_names(names, len(names)), *[release] * of_jax, *treatment)
        for (_, release, treatment), names in rows.items()
    ]
    return markdown.table(("Name", *["Removed in"] * of_jax, "Use today", "Layer", "Linter"), sorted(cells))


def _blocks() -> Iterator[str]:
    yield _INTRODUCTION.format(oldest=versions.show(versions.OLDEST), newest=versions.show(versions.NEWEST))
    yield "## Results that changed silently"
    yield "The name in brackets is the one that the linter's messages and traces use."
    yield _behaviours("silent")
    yield from ("## Calls that JAX now refuses", _behaviours("refused"))
    yield "## Names, keywords and options that JAX removed"
    yield "The linter finds these in the source. See also [What stays gone](../legacy.md#what-stays-gone)."
    yield _removals(of_jax=True)
    yield "## Names that Python and other libraries removed"
    yield "Today's JAX needs a recent Python, NumPy and SciPy, so old code meets their changes too."
    yield _removals(of_jax=False)


def page() -> str:
    return markdown.page("Changes of JAX", "the records in jaxcompat/_history/changes/", _blocks())
