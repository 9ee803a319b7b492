"""Find the day on which a project last ran, and the JAX release of that day."""

from __future__ import annotations

import datetime
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from jaxcompat._dating import choices, names
from jaxcompat._env import libraries
from jaxcompat._env.project.reading import Project
from jaxcompat._history import versions
from jaxcompat._history.versions import RELEASES, Version

# Work that goes on for this long after a pinned release still used the libraries of its own day.
_STILL_IN_USE = 183
# A project can hold an old pin, or a file that no longer runs, for about this long, while the rest moves on.
_LEFT_STALE = 365
_FEW_LINES = 30
_INSTRUCTIONS = re.compile(r"readme|\.(md|ipynb)$", re.IGNORECASE)
_CODE = ("*.py", "*.ipynb", ":!setup.py", ":!docs", ":!doc")


class Date(NamedTuple):
    day: str
    jax: str
    reason: str
    # Whether the project named this JAX, so that its libraries must be ones that allow it.
    is_pinned: bool = False


class _Limit(NamedTuple):
    """The project's JAX is one of these releases."""

    releases: list[Version]
    reason: str


def later(day: str, days: int) -> str:
    return str(datetime.date.fromisoformat(day[:10]) + datetime.timedelta(days))


def _last_day(release: Version) -> str:
    """The last day on which this release was the newest."""
    start = RELEASES[release]
    ends = [later(day, -1) for other, day in RELEASES.items() if other > release and day > start]
    return min(ends, default=str(datetime.date.today()))


def _on(day: str) -> Version:
    return max((release for release, start in RELEASES.items() if start <= day), default=versions.OLDEST)


def find(project: Project, as_of: str | None) -> Date:
    """Raises ValueError if nothing shows the project's age."""
    if as_of:
        return _given(as_of, "--as-of")
    if setting := choices.in_settings(str(project.folder)).get(choices.BARE):
        return _given(
            versions.show(min(setting.oldest, versions.NEWEST)), "as-of in pyproject.toml"
        )._replace(reason=setting.reason)

    releases, first, last = list(RELEASES), "", ""
    start, commit = _work(project)
    for limit in _limits(project, start, commit):
        if allowed := [release for release in releases if release in limit.releases]:
            first = limit.reason if allowed[0] > releases[0] else first
            last = limit.reason if allowed[-1] < releases[-1] else last
            releases = allowed
    is_pinned = any(each.specifier for each in project.platform if each.name == "jax")
    if commit and commit < RELEASES[releases[0]] and first:
        return Date(_last_day(releases[0]), versions.show(releases[0]), first, is_pinned)
    if commit and (
        not last or commit <= max(later(RELEASES[releases[-1]], _STILL_IN_USE), _last_day(releases[-1]))
    ):
        release = max((each for each in releases if RELEASES[each] <= commit), default=releases[0])
        reason = f"git shows that its code last changed on {commit}"
        if (project.folder / ".git" / "shallow").exists():
            reason += " (this clone is shallow, and `git fetch --unshallow` may show an earlier day)"
        if last and release == releases[-1]:
            return Date(commit, versions.show(release), f"{last}, and {reason}", is_pinned)
        return Date(commit, versions.show(release), reason)
    if last:
        return Date(_last_day(releases[-1]), versions.show(releases[-1]), last, is_pinned)
    raise ValueError(
        f"Nothing shows the date of {project.folder}: it pins neither JAX nor a library built on it, and git "
        "has no history of its code. Give the month in which it last ran, as in --as-of 2022-08, or its JAX, "
        "as in --as-of 0.3.17."
    )


def _given(text: str, origin: str) -> Date:
    text, today = text.strip(), str(datetime.date.today())
    release = versions.parse(today if text == "today" else text)
    if re.fullmatch(r"v?\d+(\.\d+)+", text):
        known = max(each for each in RELEASES if each <= release)
        return Date(_last_day(known), versions.show(release), f"{origin} says {text}", is_pinned=True)
    # A month or a year stands for its last day.
    days = (later(f"{text}-12-01"[:7] + "-01", count) for count in range(31)) if text != "today" else [today]
    day = max(each for each in days if each.startswith(text) or text == "today")
    return Date(min(day, today), versions.show(release), f"{origin} says {text}")


def _limits(project: Project, start: str, commit: str) -> list[_Limit]:
    """Strongest first. One that contradicts a stronger one is passed over."""
    limits = []
    for each in sorted(project.platform, key=lambda each: (each.name != "jax", not each.pin)):
        if libraries.is_jax(each.name) and each.specifier:
            reason = f"{each.origin} asks for {each.name}{each.specifier}"
            allowed = _allowed(each.name, each.specifier, each.pin)
            end = later(_last_day(allowed[-1]), _STILL_IN_USE) if allowed else ""
            # No installer reads a README, so its pin stays as it was while the work goes on.
            if not (_INSTRUCTIONS.search(each.origin) and start <= end < commit):
                limits.append(_Limit(allowed, reason))
    if any(limit.releases and limit.releases[-1] < versions.NEWEST for limit in limits):
        return limits
    return limits + [
        limit
        for limit in _hints(project)
        if limit.releases and (not commit or later(_last_day(limit.releases[-1]), _LEFT_STALE) < commit)
    ]


def _hints(project: Project) -> Iterator[_Limit]:
    """Evidence that is weaker than git's, unless git's is far later and so only the day of a copy."""
    if newest := _newest_pinned_library(project):
        day, reason = newest
        # People pin the library that is current, and keep it for some months.
        end = _on(later(day, _STILL_IN_USE // 2))
        yield _Limit([each for each in RELEASES if _on(day) <= each <= end], reason)
    for piece in names.evidence(names.limits(names.needed(project.trees))):
        yield _Limit(
            [each for each in RELEASES if piece.oldest <= each <= (piece.newest or each)], piece.reason
        )


def _allowed(name: str, specifier: str, pin: str) -> list[Version]:
    if name == "jaxlib" and versions.of(pin)[:2] == (0, 1):
        # Until 0.3.0 jaxlib had numbers of its own, and 0.1.60 to 0.1.76 span JAX 0.2.9 to 0.2.28.
        step = (*versions.of(pin), 0)[2] - 60
        return [versions.before((0, 2, 10 + round(step * 19 / 16)))]
    allows = SpecifierSet(specifier).contains
    allowed = [release for release in RELEASES if allows(versions.show(release))]
    if pin and (name == "jaxlib" or not allowed):
        # A release that was withdrawn, or is older than the history. A jaxlib serves the next few of JAX.
        nearest = versions.before((*versions.of(pin), 1))
        return [each for each in RELEASES if each >= nearest][: 3 if name == "jaxlib" else 1]
    return allowed


def _newest_pinned_library(project: Project) -> tuple[str, str] | None:
    pinned = [
        (day, f"{each.origin} asks for {each.name}=={each.pin}, which came out on {day}")
        for each in (*project.required, *project.constraints)
        if (day := libraries.release_dates(each.name).get(each.pin))
        # A pin of a library's last release says only that the project is no older.
        and max(libraries.release_dates(each.name).values()) > day
        and each.origin != "--with"
    ]
    return max(pinned, default=None)


def _work(project: Project) -> tuple[str, str]:
    """The first and last day of work on the code. A README, a pin or a few lines much later are none."""
    command = ["git", "log", "-n100", "--no-merges", "--no-show-signature", "--format=%at", "--numstat", "--"]
    try:
        done = subprocess.run([*command, *_CODE], cwd=project.folder, capture_output=True)
    except OSError:
        return "", ""
    # The author's date survives a rebase, and the order of the commits need not follow it.
    lines: Counter[str] = Counter()
    for time, files in re.findall(rb"^(\d+)\n\n((?:[\d-]+\t.*\n)*)", done.stdout, re.MULTILINE):
        day = str(datetime.datetime.fromtimestamp(int(time), datetime.timezone.utc).date())
        lines[day] += sum(map(int, re.findall(rb"^\d+", files, re.MULTILINE)))
    days = sorted(lines, reverse=True)
    end, written = next(iter(days), ""), 0
    for day, before in zip(days, days[1:]):
        written += lines[day]
        if written >= _FEW_LINES:
            break
        end = before if later(before, _STILL_IN_USE) < day else end
    return min(days, default=""), end
