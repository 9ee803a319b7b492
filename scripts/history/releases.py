"""Find JAX's releases in the package index, and read their source without running it."""

import tarfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version
from pypi_simple import DistributionPackage, PyPISimple

SINCE = "2021-01-01"
_NOT_API = {"tests", "examples", "internal_test_util", "g3doc"}


class Release(NamedTuple):
    version: str
    date: str
    package: DistributionPackage


def published():
    """Every final release since 2021 that was not withdrawn, oldest first."""
    found = {}
    with PyPISimple() as index:
        for package in index.get_project_page("jax").packages:
            date = package.upload_time.date().isoformat()
            if date >= SINCE and not package.is_yanked and not Version(package.version).is_prerelease:
                found.setdefault(package.version, Release(package.version, date, package))
    return sorted(found.values(), key=lambda release: Version(release.version))


def sources(release, cache: Path):
    """Yields each module's name, whether it is a package, and its source."""
    archive = cache / release.package.filename
    if not archive.exists():
        with PyPISimple() as index:
            index.download_package(release.package, archive)
    for path, source in _python_files(archive):
        parts = path.removesuffix(".py").split("/")
        if parts[0] == "jax" and not _NOT_API.intersection(parts):
            is_package = parts[-1] == "__init__"
            yield ".".join(parts[:-1] if is_package else parts), is_package, source


def _python_files(archive):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist() if name.endswith(".py"))
    else:
        with tarfile.open(archive) as sdist:
            for member in sdist:
                if member.name.endswith(".py") and member.isfile():
                    yield member.name.partition("/")[2], sdist.extractfile(member).read()
