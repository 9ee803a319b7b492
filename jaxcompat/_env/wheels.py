"""Write the wheels that no index has: this very jaxcompat, and an empty one that stands for an old JAX."""

from __future__ import annotations

import base64
import functools
import hashlib
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import cast

import jaxcompat
from jaxcompat._base.atomic import replacing
from jaxcompat._dating.pins import parse_toml, read_text

_PACKAGE = Path(jaxcompat.__file__).parent


def write(folder: Path, name: str, version: str, needs: Iterable[str], files: dict[str, bytes]) -> Path:
    """A path in `files` that starts with "/" is in the wheel's metadata folder."""
    stem = f"{name.replace('-', '_')}-{version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        **files,
        "/METADATA": "\n".join([*fields, *(f"Requires-Dist: {each}" for each in needs), ""]).encode(),
        "/WHEEL": b"Wheel-Version: 1.0\nGenerator: jaxcompat\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    path, record = folder / f"{stem}-py3-none-any.whl", ""
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for member, data in files.items():
            member = f"{stem}.dist-info" * member.startswith("/") + member
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{member},sha256={digest},{len(data)}\n"
            archive.writestr(member, data)
        archive.writestr(f"{stem}.dist-info/RECORD", f"{record}{stem}.dist-info/RECORD,,\n")
    return path


@functools.cache
def _own_files() -> list[str]:
    return sorted(
        os.path.join(folder, name)
        for folder, _, names in os.walk(_PACKAGE)
        if not folder.endswith("__pycache__")
        for name in names
    )


@functools.cache
def fingerprint() -> str:
    """Changes whenever one of jaxcompat's files does, as they do in a checkout between releases."""
    stamps = [(path, (status := os.stat(path)).st_mtime_ns, status.st_size) for path in _own_files()]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]


def _own_requirements() -> list[str]:
    if (checkout := _PACKAGE.parent / "pyproject.toml").is_file():
        project = cast("dict[str, object]", parse_toml(read_text(str(checkout))).get("project", {}))
        if project.get("name") == "jaxcompat":
            return cast("list[str]", project["dependencies"])
    from importlib import metadata

    return [line for line in metadata.requires("jaxcompat") or [] if "extra ==" not in line]


def of_jaxcompat(cache: Path) -> Path:
    """The running jaxcompat, with a .pth file that turns the compatibility layer on in every process."""
    folder = cache / f"jaxcompat-{fingerprint()}"
    if built := next(folder.glob("*.whl"), None):
        return built
    files = {
        Path(path).relative_to(_PACKAGE.parent).as_posix(): Path(path).read_bytes() for path in _own_files()
    }
    files["jaxcompat.pth"] = b"import jaxcompat.auto\n"
    files["/entry_points.txt"] = b"[console_scripts]\njaxcompat = jaxcompat.cli:main\n"
    return write(folder, "jaxcompat", jaxcompat.__version__, _own_requirements(), files)
