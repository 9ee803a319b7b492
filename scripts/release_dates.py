"""Write the table of the days on which the libraries that use JAX published their releases.

    python -m scripts.release_dates [DISTRIBUTION ...]

It asks the package index about the named distributions, and adds or replaces their rows. With no name it
does so for every distribution in the table, with one request each.
"""

import sys
from pathlib import Path

from packaging.version import InvalidVersion, Version
from pypi_simple import PyPISimple

from jaxcompat._dating.distributions import normalise
from jaxcompat._history import tables

HEADER = "# Written by scripts/release_dates.py. Columns: distribution, version, day (or month)\n"


def releases(index, name):
    """The day of each version's first file."""
    days = {}
    for package in index.get_project_page(name).packages:
        try:
            version = str(Version(package.version or ""))
        except InvalidVersion:
            continue
        day = package.upload_time.date().isoformat()
        days[version] = min(day, days.get(version, day))
    return [(name, version, day) for version, day in days.items()]


def write(rows):
    lines = sorted("\t".join(row) + "\n" for row in rows)
    Path(tables.path("distributions")).write_text(HEADER + "".join(lines), encoding="utf-8")


def main(arguments):
    rows = tables.rows("distributions")
    names = set(map(normalise, arguments)) or {row[0] for row in rows}
    with PyPISimple() as index:
        fresh = [row for name in sorted(names) for row in releases(index, name)]
    write([*(row for row in rows if row[0] not in names), *fresh])


if __name__ == "__main__":
    main(sys.argv[1:])
