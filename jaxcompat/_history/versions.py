"""JAX's releases since January 2021, by version and by date."""

from __future__ import annotations

import datetime
import functools
import re
from typing import Optional

from jaxcompat._history import tables

Version = tuple[int, ...]


@functools.cache
def of(text: str) -> Version:
    """The numbers that a version starts with: (0, 4, 30) for "0.4.30" or "0.4.30.dev1"."""
    numbers = re.match(r"\d+(\.\d+)*", text)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


Spans = tuple[tuple[Version, Optional[Version]], ...]


@functools.cache
def spans(text: str) -> Spans:
    """From a table's "0.2.8-0.3.2 0.4.1-". A span has its first release, and the first after it."""
    pairs = (span.split("-") for span in text.split())
    return tuple((of(start), of(end) or None) for start, end in pairs)


def is_within(version: Version, releases: Spans) -> bool:
    return any(start <= version and (end is None or version < end) for start, end in releases)


def show(version: Version) -> str:
    return ".".join(map(str, version))


RELEASES: dict[Version, str] = dict(sorted((of(text), date) for text, date in tables.rows("releases")))
OLDEST, NEWEST = min(RELEASES), max(RELEASES)


def before(version: Version) -> Version:
    """The release that came before `version`."""
    return max((release for release in RELEASES if release < version), default=OLDEST)


def parse(text: object) -> Version:
    """The release that a user means by a version or a date.

    "0.4" is the last 0.4 release. A date gives the newest release on that day, and "2022-08" or "2022" the
    newest at the end of that month or year. Anything else raises ValueError.
    """
    wanted = text.strip().removeprefix("v") if isinstance(text, str) else ""
    found: list[Version] = []
    if re.fullmatch(r"\d{4}(-\d\d){0,2}", wanted) and _is_date(wanted):
        found = [on(wanted)] if RELEASES[OLDEST][: len(wanted)] <= wanted else []
    elif re.fullmatch(r"\d+(\.\d+){1,3}", wanted):
        found = _releases_named(of(wanted))
    if not found:
        raise ValueError(
            f"{text!r} is not a JAX release or a date that jaxcompat knows. Give a version from "
            f"{show(OLDEST)} to {show(NEWEST)}, or a date from {RELEASES[OLDEST]} on, such as '2022-08'."
        )
    return max(found)


def _releases_named(version: Version) -> list[Version]:
    if len(version) == 2:
        return [release for release in RELEASES if release[:2] == version]
    # A gap in the numbers is a release that was withdrawn, which people may still have used.
    was_withdrawn = len(version) == 3 and version > OLDEST and (*version[:2], version[2] + 1) in RELEASES
    return [version] if version in RELEASES or was_withdrawn else []


def _is_date(text: str) -> bool:
    try:
        datetime.date.fromisoformat(f"{text}-01-01"[:10])
    except ValueError:
        return False
    return True


def on(date: str) -> Version:
    """The newest release at the end of a day, month or year, or the oldest one known if that is later."""
    return max((version for version, day in RELEASES.items() if day[: len(date)] <= date), default=OLDEST)


def is_long_before(version: Version, later: Version) -> bool:
    """Whether more than a year lies between two releases."""
    days = (RELEASES.get(each) or RELEASES[before(each)] for each in (version, later))
    then, now = map(datetime.date.fromisoformat, days)
    return now - then > datetime.timedelta(days=365)


def changelog(version: Version) -> str:
    return f"https://github.com/jax-ml/jax/blob/jax-v{show(version)}/CHANGELOG.md"
