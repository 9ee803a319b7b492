"""What an installed distribution's metadata, release date and source say about its JAX."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jaxcompat._dating import names, pins
from jaxcompat._dating.cache import cached
from jaxcompat._dating.evidence import TODAY, Evidence
from jaxcompat._history import tables, versions

_IMPORTS_JAX = re.compile(rb"(?:import|from) +jax\b")
_NOT_RUN = re.compile(r"(^|/)(tests?|examples?|docs?|benchmarks?)/|(^|/)test_[^/]*$|_test\.py$|conftest\.py$")


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def in_folder(folder: str) -> dict[str, list[Distribution]]:
    """The distributions that were installed into a folder, by the top-level names that they provide."""

    def compute() -> tuple[dict[str, list[str]], list[str]]:
        owners: dict[str, list[str]] = {}
        for record in sorted(Path(folder).glob("*.dist-info/RECORD")):
            paths = _python_files(str(record))
            for top in {path.partition("/")[0].removesuffix(".py") for path in paths}:
                owners.setdefault(top, []).append(record.parent.name)
        return owners, [folder]

    with suppress(OSError):
        if any(name.endswith(".dist-info") for name in os.listdir(folder)):
            found = cached(("folder", folder), compute)
            return {top: [Distribution(folder, info, top) for info in found[top]] for top in found}
    return {}


def _python_files(record: str) -> list[str]:
    return re.findall(r"^(\w[^,\n]*\.py),", pins.read_text(record), re.MULTILINE)


class Distribution(NamedTuple):
    """One top-level package of an installed distribution."""

    folder: str
    # Such as "dm_haiku-0.0.5.dist-info".
    info: str
    package: str

    @property
    def name(self) -> str:
        return normalise(self.info.removesuffix(".dist-info").rpartition("-")[0])

    @property
    def version(self) -> str:
        return self.info.removesuffix(".dist-info").rpartition("-")[2]

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, self.info, name)

    def sources(self, word: bytes) -> Iterator[bytes]:
        """The source of each module that holds `word`, without tests and examples."""
        for path in _python_files(self._path("RECORD")):
            if path.partition("/")[0].removesuffix(".py") == self.package and not _NOT_RUN.search(path):
                with suppress(OSError):
                    if word in (source := Path(self.folder, path).read_bytes()):
                        yield source

    def _inputs(self) -> list[str]:
        # Installed files change by being installed again, which writes these.
        return [self._path("RECORD"), self._path("METADATA")]

    def uses_jax(self) -> bool:
        def compute() -> tuple[bool, list[str]]:
            is_declared = os.path.isfile(self._path("METADATA")) and re.search(
                r"^Requires-Dist: *jax(?![\w.-])(?!.*extra)", pins.read_text(self._path("METADATA")), re.M
            )
            return bool(is_declared) or any(map(_IMPORTS_JAX.search, self.sources(b"jax"))), self._inputs()

        return cached(("uses jax", self), compute)

    def needed_names(self, word: str) -> set[str]:
        """The names that it cannot run without, among those that hold `word`."""

        def compute() -> tuple[list[str], list[str]]:
            found = names.needed(map(names.parse, self.sources(word.encode())))
            return sorted(name for name in found if word in name), self._inputs()

        return set(cached(("needs", self, word), compute))

    def requirements(self) -> set[str]:
        """The names of the distributions that it always needs."""
        text = pins.read_text(self._path("METADATA")) if os.path.isfile(self._path("METADATA")) else ""
        return set(map(normalise, re.findall(r"^Requires-Dist: *([\w.-]+)(?!.*extra)", text, re.M)))

    def day_if_superseded(self) -> str | None:
        """The day of its release, if the table has both that and a later release."""
        return None if self.is_latest() else dict(self._releases()).get(versions.of(self.version))

    def _releases(self) -> list[tuple[versions.Version, str]]:
        return sorted((versions.of(row[1]), row[2]) for row in tables.rows("distributions", f"{self.name}\t"))

    def is_latest(self) -> bool:
        """Whether anyone who installs it today gets this release, as far as the table knows."""
        releases = self._releases()
        return bool(releases) and releases[-1][0] <= versions.of(self.version)

    def evidence(self, running: versions.Version) -> Iterator[Evidence]:
        title, version = f"{self.name} {self.version}", versions.of(self.version)
        for piece in pins.evidence(pins.read([self._path("METADATA")])):
            yield piece._replace(reason=piece.reason.replace("METADATA", title))
        if releases := self._releases():
            # A release that the table lacks is no later than the next one that it has.
            listed, date = next((row for row in releases if row[0] >= version), ((), ""))
            if not date:
                yield Evidence(f"{title} is newer than the table of releases", newest=TODAY, is_final=True)
            elif self.is_latest() and not versions.is_long_before(versions.on(date), running):
                # People use this release with today's JAX, so it gets no more than the names that it needs.
                yield Evidence(f"{title} is its latest release, of {date}", versions.on(date), is_final=True)
            elif listed == version:
                yield Evidence.exactly(f"{title} is of {date}", versions.on(date))
            else:
                yield Evidence(f"{title} is no later than {date}", newest=versions.on(date))

        def compute() -> tuple[list[list[str]], list[str]]:
            return names.limits(names.needed(map(names.parse, self.sources(b"jax")))), self._inputs()

        yield from names.evidence(cached(("names", self), compute))
